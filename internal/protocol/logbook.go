package protocol

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Keys of a run's ConfigMap.
const (
	KeyState   = "state"
	KeyClaim   = "claim.json"
	KeyResult  = "result.json"
	KeyOutputs = "outputs.json"
	KeySummary = "summary.md"
	KeyChanges = "changes.json"
	KeyLog     = "log.txt"
	// KeyResources is there after a run that lists the resources.
	KeyResources = "resources.json"
	// KeyUnread holds Logbook.Unread while the run is in progress. It is removed when the result is written.
	KeyUnread = "unread.json"
)

// StateRunning is the value of KeyState until the run has an outcome.
const StateRunning = "running"

// Annotations of a run's ConfigMap, by which operator and runner ask each other for things.
const (
	// AnnotationStop holds the reason for which the operator wants the run cancelled.
	AnnotationStop = "stackjob.io/stop"
	// AnnotationPlanParts holds the number of Secrets that the runner needs to store a plan or a copy of the state.
	AnnotationPlanParts = "stackjob.io/plan-parts"
	// AnnotationPlansFirst is "true" for a run of the kind KindPlanAndUpdate, whose labels change while it runs.
	AnnotationPlansFirst = "stackjob.io/plans-first"
	// AnnotationEnded holds the outcome and the end time, for a reader that has only the metadata.
	AnnotationEnded = "stackjob.io/ended"
	// AnnotationUnchanged is "true" after an edit that succeeded with nothing to change, and so kept no copy of the state.
	AnnotationUnchanged = "stackjob.io/unchanged"
)

// SecretMask stands in for a secret value.
const SecretMask = "[secret]"

// Claim is written by the one pod that may carry out a run.
type Claim struct {
	Header
	v1.Claim
}

// Logbook is what a run's ConfigMap says.
type Logbook struct {
	// Claim is nil until a pod has claimed the run. If the stored claim cannot be read, Claim is empty but not nil.
	Claim *v1.Claim
	// Result is nil until the ConfigMap has a result that can be read.
	Result *Result
	// Unread has the pending operations that the run has taken out of Pulumi's state in order to refresh their resources.
	// If the run is killed before that refresh, this is the only trace of them.
	Unread []v1.PendingOperation
	// StillPlanning says that a run of the kind KindPlanAndUpdate has not gone on to its update. The runner relabels the
	// ConfigMap before it does.
	StillPlanning bool
	// Progress is nil unless an update is under way, or its runner has died.
	Progress *Progress
	// Outputs holds as many of the outputs as fit within the limit for a Stack's status.
	Outputs   map[string]apiextensionsv1.JSON
	Stop      string
	PlanParts int32
}

// Open reports whether a pod may still claim the run.
func (r Logbook) Open() bool { return r.Claim == nil && r.Result == nil }

// ReadLogbook reads a run's ConfigMap. It never fails: whatever cannot be read is left out.
func ReadLogbook(cm *corev1.ConfigMap) Logbook {
	logbook := Logbook{Stop: Line(cm.Annotations[AnnotationStop], 64)}
	if text, claimed := cm.Data[KeyClaim]; claimed {
		logbook.Claim = &v1.Claim{}
		if claim, err := decode[Claim](strings.NewReader(text)); err == nil {
			c := &claim.Claim
			c.State = v1.State{ID: c.State.ID, Backend: c.State.Backend, Project: c.State.Project, Stack: c.State.Stack}
			bound(&c.Pod, &c.Node, &c.Hostname, &c.State.ID, &c.State.Backend, &c.State.Project, &c.State.Stack)
			c.Since = boundTime(c.Since)
			logbook.Claim = c
		}
	}
	if result, err := ParseResult(cm.Data[KeyResult]); err == nil {
		logbook.Result, logbook.Outputs = result, readOutputs(cm.Data[KeyOutputs])
	}
	if unread, err := ParseResult(cm.Data[KeyUnread]); err == nil {
		logbook.Unread = unread.PendingOperations
	}
	logbook.StillPlanning = cm.Labels[v1.LabelPurpose] == string(v1.PurposePlanAndApply)
	logbook.Progress = readProgress(cm.Data[KeyProgress])
	if parts, err := strconv.ParseInt(cm.Annotations[AnnotationPlanParts], 10, 32); err == nil {
		logbook.PlanParts = int32(min(max(parts, 0), MaxPlanParts))
	}
	return logbook
}

// A Stack is read and written often, so only a limited amount of the outputs goes into its status.
const (
	maxStatusOutputBytes = 64 << 10
	// maxOutputDepth keeps a deeply nested value from making the API server refuse the status.
	maxOutputDepth = 64
)

func readOutputs(text string) map[string]apiextensionsv1.JSON {
	var all map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &all) != nil {
		return nil
	}
	var outputs map[string]apiextensionsv1.JSON
	room := maxStatusOutputBytes
	for _, name := range slices.Sorted(maps.Keys(all)) {
		value, ok := storable(all[name])
		quoted, _ := json.Marshal(name) // a string always encodes, to up to six times its length
		if size := len(quoted) + len(value); ok && size <= room {
			if outputs == nil {
				outputs = map[string]apiextensionsv1.JSON{}
			}
			outputs[name], room = apiextensionsv1.JSON{Raw: value}, room-size
		}
	}
	return outputs
}

// storable returns a value as the API server would store it. It reports false for a value that is too large for a status, or that
// the API server would refuse or drop.
func storable(raw json.RawMessage) (json.RawMessage, bool) {
	var value any
	if len(raw) > maxStatusOutputBytes || kjson.Unmarshal(raw, &value) != nil || value == nil || depth(value) > maxOutputDepth {
		return nil, false
	}
	stored, err := json.Marshal(value)
	return stored, err == nil
}

func depth(value any) int {
	deepest := 0
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			deepest = max(deepest, depth(child))
		}
	case []any:
		for _, child := range value {
			deepest = max(deepest, depth(child))
		}
	}
	return deepest + 1
}

// WriteClaim puts a claim into a run's ConfigMap.
func WriteClaim(cm *corev1.ConfigMap, claim v1.Claim) {
	put(cm, KeyClaim, indented(Claim{Header: Current, Claim: claim}))
}

// WriteUnread stores Logbook.Unread. It wraps the list in a Result, so that ParseResult can check it when it is read.
func WriteUnread(cm *corev1.ConfigMap, pending []v1.PendingOperation) {
	result := &Result{Header: Current, Outcome: v1.OutcomeFailed, Reason: v1.ReasonOutcomeUnknown, PendingOperations: slices.Clone(pending)}
	result.Bound()
	put(cm, KeyUnread, indented(result))
}

// Report is everything that a finished run puts into its ConfigMap.
type Report struct {
	Result *Result
	// Steps is nil if the changes are not known, and empty if there are none. A caller that has only some of the steps
	// must call Result.FlagCut(KeySummary).
	Steps []Step
	// Resources is set only by a run that lists the resources. Such a run has no Steps.
	Resources []Resource
	// Outputs is a JSON object.
	Outputs string
	// Summary is Markdown, and SummaryCut says that it lacks some steps.
	Summary    string
	SummaryCut bool
	Log        string
}

// WriteReport puts a report into a run's ConfigMap. The result that it stores also names the
// keys which WriteReport had to cut; the caller's result is left as it is.
func WriteReport(cm *corev1.ConfigMap, report Report) {
	result := *report.Result
	incomplete := slices.Contains(result.Cut, KeySummary)
	if report.SummaryCut {
		result.FlagCut(KeySummary)
	}
	if report.Outputs == "" {
		report.Outputs = "{}"
	}
	cm.Data, cm.BinaryData = map[string]string{KeyClaim: cm.Data[KeyClaim]}, nil
	if cm.Data[KeyClaim] == "" {
		delete(cm.Data, KeyClaim)
	}
	metav1.SetMetaDataAnnotation(&cm.ObjectMeta, AnnotationEnded,
		string(result.Outcome)+" "+result.EndTime.UTC().Format(time.RFC3339))
	LabelAs(cm, result.Operation)
	if KindByLabels(cm.Labels).Access == EditsState && result.Succeeded() && !result.Touched {
		cm.Annotations[AnnotationUnchanged] = "true"
	}
	put(cm, KeyState, string(result.Outcome))
	put(cm, KeyResult, indented(result))
	put(cm, KeyOutputs, report.Outputs)
	put(cm, KeySummary, report.Summary)
	put(cm, KeyLog, report.Log)
	// The lists come last, since they get the room that the other keys leave.
	room := MaxObjectBytes
	for _, value := range cm.Data {
		room -= len(value)
	}
	putList := func(key, text string, cut bool) {
		put(cm, key, text)
		if cut {
			result.FlagCut(key)
			put(cm, KeyResult, indented(result))
		}
	}
	switch {
	case report.Resources != nil:
		resources, cut := encodeResources(report.Resources, room)
		putList(KeyResources, resources, cut)
	case report.Steps != nil:
		changes, cut := encodeChanges(report.Steps, room)
		putList(KeyChanges, changes, cut || incomplete)
	}
}

// LabelAs labels the ConfigMap of a run of the kind KindPlanAndUpdate as what the run has turned out to be: an update if the operation
// is "up", and a plan if it is "preview". It leaves the ConfigMap of any other run as it is.
func LabelAs(cm *corev1.ConfigMap, operation v1.Operation) {
	if cm.Annotations[AnnotationPlansFirst] == "" {
		return
	}
	cm.Labels[v1.LabelPurpose] = string(TurnedOutAs(operation))
	cm.Labels[v1.LabelOperation] = string(operation)
}

// TurnedOutAs returns the purpose that a run of the kind KindPlanAndUpdate has had, given the operation in its result.
func TurnedOutAs(operation v1.Operation) v1.Purpose {
	if operation == v1.OperationPreview {
		return v1.PurposePlan
	}
	return v1.PurposeApply
}

// Ended reads from the metadata of a run's ConfigMap whether and when the run has ended.
func Ended(logbook *metav1.ObjectMeta) (succeeded bool, at time.Time, ended bool) {
	outcome, when, _ := strings.Cut(logbook.Annotations[AnnotationEnded], " ")
	at, err := time.Parse(time.RFC3339, when)
	return outcome == string(v1.OutcomeSucceeded), at, err == nil
}

// ChangedByEdit reads from the metadata of a run's ConfigMap whether the run was an edit that changed the state.
func ChangedByEdit(logbook *metav1.ObjectMeta) bool {
	succeeded, _, _ := Ended(logbook)
	keepsCopy := KindByLabels(logbook.Labels).Stores(v1.Operation(logbook.Labels[v1.LabelOperation])) == v1.ComponentBackup
	return keepsCopy && succeeded && logbook.Annotations[AnnotationUnchanged] == ""
}

// AskForPlanParts notes in a run's ConfigMap how many Secrets its plan needs.
func AskForPlanParts(cm *corev1.ConfigMap, parts int) {
	metav1.SetMetaDataAnnotation(&cm.ObjectMeta, AnnotationPlanParts, strconv.Itoa(parts))
}

func put(cm *corev1.ConfigMap, key, value string) {
	if cm.Data == nil {
		cm.Data = map[string]string{}
	}
	cm.Data[key] = value
}

func indented[D document](doc D) string {
	text, _ := json.MarshalIndent(doc, "", "  ") // these documents always encode
	return string(text) + "\n"
}
