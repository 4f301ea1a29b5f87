package protocol

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Result is how a run ended. The user's program could overwrite it in the logbook, so ParseResult trusts none of it.
type Result struct {
	Header
	Operation  v1.Operation `json:"operation"`
	Generation int64        `json:"generation"`
	Revision   string       `json:"revision,omitempty"`
	Outcome    v1.Outcome   `json:"outcome"`
	Reason     string       `json:"reason,omitempty"`
	Message    string       `json:"message,omitempty"`
	// Blockers names what stood in the way: the URNs of protected resources, or the holder of a lock.
	Blockers []string `json:"blockers,omitempty"`
	// Final says that a retry with the same input cannot succeed.
	Final bool `json:"final,omitempty"`

	StartTime metav1.Time `json:"startTime,omitzero"`
	EndTime   metav1.Time `json:"endTime,omitzero"`
	// Phases is the time spent in each part of the run, in seconds.
	Phases map[string]float64 `json:"phases,omitempty"`
	// UncachedSeconds is how long the run took to install packages, if that was long and the run had no cache.
	UncachedSeconds int32 `json:"uncachedSeconds,omitempty"`
	// PeakMemory is the peak resident memory of the runner's process, in bytes.
	PeakMemory int64 `json:"peakMemory,omitempty"`

	// Changes counts the resources by what happened to them, or in a preview by what would happen, such as create, delete or same.
	Changes map[string]int32 `json:"changes,omitempty"`
	// Unfinished counts the steps that a failed run has not done, by their state, such as half-done. They are not in Changes.
	Unfinished map[StepState]int32 `json:"unfinished,omitempty"`
	Permalink  string              `json:"permalink,omitempty"`
	Project    v1.ProjectInfo      `json:"project,omitzero"`
	// Drifted has one line of text for each resource that a drift check found changed or gone, such as "logs (aws:s3:Bucket, gone)".
	Drifted []string `json:"drifted,omitempty"`
	// Violations has what the policy packs objected to.
	Violations []Violation `json:"violations,omitempty"`
	// PlanDigest is a digest of the changes in the plan that a preview made, and PlanParts is how many Secrets that plan is stored in.
	PlanDigest string `json:"planDigest,omitempty"`
	PlanParts  int32  `json:"planParts,omitempty"`
	// PlanOf is the operation that a plan is for, such as "destroy". The Operation of a plan is always "preview".
	PlanOf v1.Operation `json:"planOf,omitempty"`
	// ByMerge says that the run has applied its own plan, because a merged pull request had shown the same plan and so approved it.
	ByMerge bool `json:"byMerge,omitempty"`
	// OtherValues is set if the run did not apply its plan because the values differ from those that a merged pull request showed, although
	// the steps are the same. It describes the difference.
	OtherValues string `json:"otherValues,omitempty"`

	// Touched says that resources or Pulumi's state may have changed, because the run began its update, its destroy or its edit of the
	// state. It can be true of a run that then failed.
	Touched bool `json:"touched,omitempty"`
	// Unclean says that the Pulumi CLI was killed, so that its lock on the state may remain.
	Unclean bool `json:"unclean,omitempty"`
	// Inspected says that the run has read Pulumi's state, and that PendingOperations is complete. Only then does an empty list mean that
	// nothing is pending.
	Inspected         bool                  `json:"inspected,omitempty"`
	PendingOperations []v1.PendingOperation `json:"pendingOperations,omitempty"`

	// Before is the state as the run found it in the backend, and After is the state as the run left it.
	Before *SeenState `json:"before,omitempty"`
	After  *SeenState `json:"after,omitempty"`

	// OutputsProblem says why the outputs Secret is incomplete, such as v1.ReasonNameTaken. It is empty if the Secret is complete.
	OutputsProblem string `json:"outputsProblem,omitempty"`
	// Cut names the keys of the ConfigMap whose content was shortened or omitted because it did not fit.
	Cut []string `json:"cut,omitempty"`
}

// Violation is a resource that breaks the rule of a policy pack.
type Violation struct {
	URN     string `json:"urn,omitempty"`
	Pack    string `json:"pack"`
	Rule    string `json:"rule"`
	Message string `json:"message,omitempty"`
	// Mandatory says that the violation stops the run. Otherwise it is only advice.
	Mandatory bool `json:"mandatory,omitempty"`
}

// Resource names the resource that breaks the rule.
func (v Violation) Resource() string {
	if resourceType, name := SplitURN(v.URN); resourceType != "" {
		return name + " (" + resourceType + ")"
	}
	return "the stack"
}

func (v Violation) String() string {
	return fmt.Sprintf("%s breaks the rule %s of %s: %s", v.Resource(), v.Rule, v.Pack, v.Message)
}

// Bounds on a result.
const (
	MaxMessageBytes = 4 << 10
	MaxPending      = 1000
	MaxViolations   = 40
	MaxDrifted      = 50
	maxNameBytes    = 1 << 10
	maxListed       = 20
	maxBlockers     = 5
	maxPendingBytes = 200 << 10
	// maxTerminationBytes limits the termination message. It is below the kubelet's limit for one message, because
	// all containers of a pod share 12 KiB.
	maxTerminationBytes = 2 << 10
)

// Succeeded reports whether the operation succeeded.
func (r *Result) Succeeded() bool { return r.Outcome == v1.OutcomeSucceeded }

// Void reports whether the run was called off through no fault of the Stack: the operator withdrew it, its pod was stopped, or its changes
// no longer matched the approved plan. Touched says whether it may have changed anything before that.
func (r *Result) Void() bool {
	return r.Reason == v1.ReasonReplaced || r.Reason == v1.ReasonPlanChanged
}

// CalledOff reports whether the run was withdrawn, stopped with its pod or found to differ from its approved plan, and had not changed
// anything by then. People are not told that such a run has failed.
func (r *Result) CalledOff() bool { return r.Void() && !r.Touched }

// FlagCut notes that the content of these keys of the ConfigMap is incomplete.
func (r *Result) FlagCut(keys ...string) {
	r.Cut = slices.Compact(slices.Sorted(slices.Values(append(r.Cut, keys...))))
}

// TerminationMessage returns as much of the result as fits into the container's termination message. The operator reads that message if the
// result did not reach the logbook. If it has to drop an interrupted create that is recorded nowhere else, it marks the returned result as
// Final, so that the run is not retried.
func (r *Result) TerminationMessage() []byte {
	short := *r
	short.Phases, short.Blockers = nil, nil
	short.Drifted = slices.Clone(r.Drifted[:min(len(r.Drifted), 3)])
	short.Message, short.Violations = Clip(r.Message, maxTerminationBytes/3), nil
	short.OtherValues = Clip(r.OtherValues, 200)
	short.Cut = nil
	short.FlagCut(KeyResult, KeyOutputs, KeySummary, KeyLog)
	for {
		text, _ := json.Marshal(short) // a Result always encodes
		switch {
		case len(text) <= maxTerminationBytes:
			return text
		case len(short.Message) > 200:
			short.Message = Clip(short.Message, len(short.Message)/2)
		case len(short.PendingOperations) > 0:
			last := len(short.PendingOperations) - 1
			if op := short.PendingOperations[last]; op.Unlisted && op.Type == v1.PendingCreate {
				// This create is about to be dropped and is recorded nowhere else, so a retry could make the resource twice. Final stops
				// the retries until a person has looked.
				short.Final = true
				short.Message = "Not all the interrupted creates could be reported. Check each failed create in the pod's log by hand."
			}
			short.PendingOperations = short.PendingOperations[:last]
		default:
			text, _ = json.Marshal(Result{Header: r.Header, Operation: r.Operation, Outcome: r.Outcome,
				Reason: r.Reason, Touched: r.Touched, Unclean: r.Unclean, Before: r.Before, After: r.After,
				OutputsProblem: r.OutputsProblem, Cut: short.Cut})
			return text
		}
	}
}

var operations = append([]v1.Operation{
	v1.OperationUp, v1.OperationPreview, v1.OperationRefresh, v1.OperationDestroy, v1.OperationList, v1.OperationImport,
}, edits...)

var reasonShape = regexp.MustCompile(`^[A-Z][A-Za-z]{0,63}$`)

// ParseResult reads a result. It shortens long fields and lists, removes control characters, and replaces a malformed reason with
// UpdateFailed. It returns an error unless the outcome is succeeded or failed.
func ParseResult(text string) (*Result, error) {
	r, err := decode[Result](strings.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("the result cannot be read: %w", err)
	}
	switch {
	case r.Succeeded():
		r.Reason = ""
	case r.Outcome != v1.OutcomeFailed:
		return nil, fmt.Errorf("the result has the unknown outcome %q", Line(string(r.Outcome), 32))
	case !reasonShape.MatchString(r.Reason):
		r.Reason = v1.ReasonUpdateFailed
	}
	if !slices.Contains([]string{"", v1.ReasonNameTaken, v1.ReasonOutputsTooLarge}, r.OutputsProblem) {
		r.OutputsProblem = v1.ReasonNotReported
	}
	r.Bound()
	return r, nil
}

// Bound shortens the result's fields and lists to their limits, and removes control characters. It also clears the Run of each pending
// operation, and any invalid link, operation or time.
func (r *Result) Bound() {
	if len(r.Drifted) > MaxDrifted || len(r.Violations) > MaxViolations {
		r.FlagCut(KeyResult)
	}
	r.Violations = r.Violations[:min(len(r.Violations), MaxViolations)]
	for i, v := range r.Violations {
		r.Violations[i] = Violation{Line(v.URN, 400), Line(v.Pack, 100), Line(v.Rule, 100), Line(v.Message, 300), v.Mandatory}
	}
	if !strings.HasPrefix(r.Permalink, "https://") && !strings.HasPrefix(r.Permalink, "http://") {
		r.Permalink = ""
	}
	r.Message = Clip(Plain(r.Message), MaxMessageBytes)
	if !slices.Contains(operations, r.Operation) {
		r.Operation = ""
	}
	if !slices.Contains(operations, r.PlanOf) {
		r.PlanOf = ""
	}
	r.StartTime, r.EndTime = boundTime(r.StartTime), boundTime(r.EndTime)
	bound(&r.Revision, &r.Permalink, &r.Project.Name, &r.Project.Runtime, &r.PlanDigest, &r.OtherValues)
	for _, seen := range []*SeenState{r.Before, r.After} {
		if seen != nil {
			seen.Contents, seen.Identity = Contents(Line(string(seen.Contents), 32)), Line(seen.Identity, 64)
		}
	}
	r.PlanParts = min(max(r.PlanParts, 0), MaxPlanParts)
	r.Changes, r.Phases = boundMap(r.Changes), boundMap(r.Phases)
	r.Unfinished = boundMap(r.Unfinished)
	r.Drifted = boundList(r.Drifted, MaxDrifted)
	r.Cut = boundList(r.Cut, maxListed)
	r.Blockers = boundList(r.Blockers, maxBlockers)
	room := maxPendingBytes
	for i := range r.PendingOperations {
		op := &r.PendingOperations[i]
		op.Type, op.Run = Line(op.Type, 32), ""
		bound(&op.URN, &op.Parent, &op.Provider)
		encoded, _ := json.Marshal(op) // it always encodes, but escaping can make it six times as long
		room -= len(encoded) + 100
		if room < 0 || i == MaxPending {
			r.PendingOperations = r.PendingOperations[:i]
			r.FlagCut(KeyResult)
			break
		}
	}
}

func bound(fields ...*string) {
	for _, field := range fields {
		*field = Line(*field, maxNameBytes)
	}
}

// boundTime returns the zero time if the year in UTC is outside 1 to 9999. The API server would refuse a status with such a time.
func boundTime(t metav1.Time) metav1.Time {
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return metav1.Time{}
	}
	return t
}

func boundList(list []string, most int) []string {
	list = list[:min(len(list), most)]
	for i := range list {
		bound(&list[i])
	}
	return list
}

func boundMap[K ~string, V int32 | float64](values map[K]V) map[K]V {
	if len(values) == 0 {
		return nil
	}
	bounded := map[K]V{}
	for _, key := range slices.Sorted(maps.Keys(values))[:min(len(values), maxListed)] {
		bounded[K(Line(string(key), 32))] = values[key]
	}
	return bounded
}
