package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// RunPhase says whether a run is still going on, or how it has ended.
type RunPhase string

// A run counts as running until its logbook has a result that can be read.
const (
	RunRunning   RunPhase = protocol.StateRunning
	RunSucceeded          = RunPhase(v1.OutcomeSucceeded)
	RunFailed             = RunPhase(v1.OutcomeFailed)
	// RunCalledOff is a run that ended before it had changed anything, because it was withdrawn, its pod was stopped, or its approved plan
	// no longer matched what Pulumi would do. It is not shown as a failure.
	RunCalledOff RunPhase = "called-off"
)

// Run is what a run's logbook says about the run.
type Run struct {
	Name        string           `json:"name"`
	Operation   v1.Operation     `json:"operation"`
	Purpose     v1.Purpose       `json:"purpose,omitempty"`
	Generation  int64            `json:"generation,omitempty"`
	Request     string           `json:"request,omitempty"`
	Revision    string           `json:"revision,omitempty"`
	RequestedBy string           `json:"requestedBy,omitempty"`
	ApprovedBy  string           `json:"approvedBy,omitempty"`
	Created     time.Time        `json:"created"`
	Phase       RunPhase         `json:"state"`
	Result      *protocol.Result `json:"result,omitempty"`
	// Plan says what became of the plan that the run made. The logbook does not know that, so it is nil until AddPlan is called.
	Plan *Plan `json:"plan,omitempty"`
	// Holdup says why the run is getting nowhere. The logbook does not know that either, so the package cluster sets it.
	Holdup *Holdup       `json:"holdup,omitempty"`
	Kind   protocol.Kind `json:"-"`
	// Pod names the pod that has claimed the run. It is empty until a pod has done so.
	Pod string `json:"-"`

	// data is the logbook's data. The larger documents in it are parsed only when a caller asks for them.
	data map[string]string
}

// RunOf reads a run's logbook. A part that cannot be read is left empty.
func RunOf(cm *corev1.ConfigMap) Run {
	logbook := protocol.ReadLogbook(cm)
	kind := protocol.KindByLabels(cm.Labels)
	r := Run{
		Name:        cm.Name,
		Operation:   v1.Operation(cm.Labels[v1.LabelOperation]),
		Purpose:     kind.Purpose,
		Request:     cm.Labels[v1.LabelRequest],
		Revision:    cm.Labels[v1.LabelRevision],
		RequestedBy: cm.Annotations[v1.AnnotationRequestedBy],
		ApprovedBy:  cm.Annotations[v1.AnnotationApprovedBy],
		Created:     cm.CreationTimestamp.Time,
		Phase:       RunRunning,
		Result:      logbook.Result,
		Kind:        kind,
		data:        cm.Data,
	}
	if generation, err := strconv.ParseInt(cm.Labels[v1.LabelGeneration], 10, 64); err == nil {
		r.Generation = generation
	}
	if logbook.Claim != nil {
		r.Pod = logbook.Claim.Pod
	}
	if r.Ended() {
		r.Phase = RunPhase(r.Result.Outcome)
		if r.Result.CalledOff() {
			r.Phase = RunCalledOff
		}
		r.Revision = cmp.Or(r.Result.Revision, r.Revision)
	}
	return r
}

// CurrentRun returns what the Stack's status says of its run in progress, or nil if it has none. It is for a run without a logbook, as when
// the API server refuses to create that.
func CurrentRun(stack *v1.Stack) *Run {
	current := stack.Status.CurrentUpdate
	if current == nil {
		return nil
	}
	kind := protocol.KindOf(current)
	return &Run{
		Name: current.Name, Operation: kind.Label(current.Type), Purpose: kind.Purpose, Revision: current.Commit,
		Created: current.StartTime.Time, Phase: RunRunning, Kind: kind,
	}
}

// IsCurrentOf reports whether this is the Stack's run in progress. The run and the Stack may be nil.
func (r *Run) IsCurrentOf(stack *v1.Stack) bool {
	if r == nil || r.Ended() || stack == nil || stack.Status.CurrentUpdate == nil {
		return false
	}
	return stack.Status.CurrentUpdate.Name == r.Name
}

// Standing is the run's phase, or the kind of its holdup if it has one.
func (r Run) Standing() string {
	if r.Holdup != nil {
		return string(r.Holdup.Kind)
	}
	return string(r.Phase)
}

// Outline returns the run without its log and its changes, which take most of its memory. It keeps a list of the resources.
func (r Run) Outline() Run {
	r.data = map[string]string{protocol.KeyResources: r.data[protocol.KeyResources]}
	return r
}

// SavedCopyOfState reports whether the run has edited the state, and so has saved a copy that `stackjob restore` can bring back.
// It may be called on nil.
func (r *Run) SavedCopyOfState() bool {
	return r.Ended() && r.Result.Succeeded() && r.Result.Touched && r.Kind.Stores(r.Operation) == v1.ComponentBackup
}

// Ended reports whether the run has a result. It may be called on nil, which stands for a run without a logbook.
func (r *Run) Ended() bool { return r != nil && r.Result != nil }

// Number returns the number at the end of the run's name.
func (r Run) Number() int64 { return v1.RunSequence(r.Name) }

// Activity names the run's operation, and adds the run's purpose if the operation alone does not make it clear, as in "preview (plan)".
func (r Run) Activity() string {
	if r.Plan != nil && r.Plan.Operation == v1.OperationDestroy {
		return planOfDestroy
	}
	return activity(r.Kind, r.Operation)
}

const planOfDestroy = "preview (plan of a destroy)"

// CurrentActivity names the operation of the run in a Stack's status.currentUpdate. It adds the run's purpose if the operation alone does
// not make it clear, as in "preview (plan)".
func CurrentActivity(current *v1.CurrentUpdate) string {
	kind := protocol.KindOf(current)
	if kind.Yields == protocol.YieldsPlan && current.Type == v1.OperationDestroy {
		return planOfDestroy
	}
	return activity(kind, kind.Label(current.Type))
}

func activity(kind protocol.Kind, operation v1.Operation) string {
	if name := kind.Describe(operation); name != string(operation) {
		return Line(fmt.Sprintf("%s (%s)", operation, name))
	}
	return Line(string(operation))
}

// ShortResult counts the changes of a run that succeeded, as in "create 2", or gives the reason of a run that did not. It is "the
// resources" for a run that has listed them. While the run goes on, it is empty or the reason of its holdup.
func (r Run) ShortResult() string {
	switch {
	case r.Holdup != nil:
		return r.Holdup.Reason
	case r.Phase == RunFailed || r.Phase == RunCalledOff:
		return r.Result.Reason
	case r.Phase != RunSucceeded:
		return ""
	case r.Operation == v1.OperationList:
		return "the resources"
	}
	return r.Result.DescribeChanges()
}

// CountsSuffix returns the counts of the run's changes for the end of a sentence, as in ": create 2".
// It is empty if the run is nil or has not ended.
func (r *Run) CountsSuffix() string {
	if !r.Ended() {
		return ""
	}
	return ": " + r.Result.DescribeChanges()
}

// DecidedBy names who asked for the run and who approved it, as far as that is known.
func (r Run) DecidedBy() string {
	if r.RequestedBy == "" || r.ApprovedBy == "" || r.RequestedBy == r.ApprovedBy {
		return cmp.Or(r.RequestedBy, r.ApprovedBy)
	}
	return r.RequestedBy + ", approved by " + r.ApprovedBy
}

// Took says how long the run took, to the second. It is empty if the result lacks the times.
func (r *Run) Took() string {
	if !r.Ended() || r.Result.StartTime.IsZero() || r.Result.EndTime.Before(&r.Result.StartTime) {
		return ""
	}
	return r.Result.EndTime.Sub(r.Result.StartTime.Time).Round(time.Second).String()
}

// Log returns the end of Pulumi's output, which the logbook keeps once the run has ended.
func (r *Run) Log() string { return strings.TrimRight(protocol.Plain(r.data[protocol.KeyLog]), "\n") }

// Resources returns the resources that were in the state. Only a run of `stackjob resources` has this list.
func (r *Run) Resources() (*protocol.Resources, error) {
	return protocol.ParseResources(r.data[protocol.KeyResources])
}
