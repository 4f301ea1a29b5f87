package protocol

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Kind says how one kind of run is treated. The operator, the runner and the CLI ask a run's Kind,
// and never compare its purpose. What the run does is its step in the runner.
type Kind struct {
	// Purpose names the kind in the status, in labels and in the request.
	Purpose v1.Purpose
	// OwnsState says that the state which the run touches becomes the Stack's: status.states
	// lists it, its settings are retained, and its outputs are published. The claim of the run
	// itself, by one pod, is the same for every kind.
	OwnsState bool
	// WritesState says that the run takes Pulumi's lock and may change the state. Such a run first
	// recovers from the killed runs before it.
	WritesState bool
	// EditsState says that the run changes the state or its lock with one command, and without Pulumi's engine.
	// It recovers from nothing first, since an edit may be what makes a recovery possible.
	EditsState bool
	// StateOnly says that the run needs neither an install nor the configuration.
	StateOnly bool
	// Asked says that the run is for a StackOperation. It goes on while the Stack is suspended.
	Asked bool
	// CreatesStack says that the run may create the stack if the backend has none.
	CreatesStack bool
	// NeedsSource says that the run fails without the source. A kind without it may be aimed at an
	// entry of status.states. It then still tries to fetch, and falls back on that state's retained files.
	NeedsSource bool
	// CountsAsFailure says that a failed run becomes status.lastUpdate, and is retried with backoff.
	CountsAsFailure bool
	// Settles says that the conditions follow the run, and that pipelines wait for it. Other runs
	// go on in the background, and leave the conditions as the last run that settled did.
	Settles bool

	Stop   StopRule
	Queue  Priority
	Yields Yield
	Keep   Retention
}

// The table of run kinds. A column that a row leaves out is false, or the first of its values.
var (
	KindUpdate = Kind{Purpose: v1.PurposeApply, Yields: YieldsUpdate, Queue: Urgent,
		OwnsState: true, WritesState: true, CreatesStack: true, NeedsSource: true, CountsAsFailure: true, Settles: true}
	KindPreview = Kind{Purpose: v1.PurposeApply, Yields: YieldsUpdate, Queue: Urgent, Stop: StopWithPod,
		CreatesStack: true, NeedsSource: true, CountsAsFailure: true, Settles: true}
	KindPlan = Kind{Purpose: v1.PurposePlan, Yields: YieldsPlan, Queue: Urgent, Stop: StopWithPod,
		CreatesStack: true, NeedsSource: true, CountsAsFailure: true, Settles: true}
	KindTeardown = Kind{Purpose: v1.PurposeFinalize, Yields: YieldsEmptyState, Queue: Urgent, Keep: KeepBeyondStack,
		WritesState: true, CountsAsFailure: true, Settles: true}
	KindTeardownPlan = Kind{Purpose: v1.PurposePlan, Yields: YieldsPlan, Queue: Urgent, Stop: StopWithPod,
		CountsAsFailure: true, Settles: true}
	KindExpiry = Kind{Purpose: v1.PurposeExpire, Yields: YieldsEmptyState, Queue: Urgent,
		WritesState: true, CountsAsFailure: true, Settles: true}
	KindReview = Kind{Purpose: v1.PurposeReview, Yields: YieldsReview, Queue: Routine, Stop: StopForNewInput,
		NeedsSource: true, CountsAsFailure: true, Settles: true}
	KindDriftCheck = Kind{Purpose: v1.PurposeDriftCheck, Yields: YieldsDrift, Queue: Routine, Stop: StopForNewInput, Keep: KeepLatest,
		NeedsSource: true}
	KindRecovery = Kind{Purpose: v1.PurposeRecover, Yields: YieldsCleanup, Queue: Routine,
		WritesState: true, NeedsSource: true}

	KindTaskList = Kind{Purpose: v1.PurposeInspect, Yields: YieldsOutcome, Queue: Urgent, Stop: StopWithPod, Keep: KeepOfPurpose,
		Asked: true, StateOnly: true}
	KindTaskPreview = Kind{Purpose: v1.PurposeInspect, Yields: YieldsOutcome, Queue: Urgent, Stop: StopWithPod, Keep: KeepOfPurpose,
		Asked: true, CreatesStack: true, NeedsSource: true}
	KindTaskUpdate = Kind{Purpose: v1.PurposeOperate, Yields: YieldsOutcome, Queue: Urgent, Keep: KeepOfPurpose,
		Asked: true, OwnsState: true, WritesState: true, CreatesStack: true, NeedsSource: true}
	KindTaskRefresh = Kind{Purpose: v1.PurposeOperate, Yields: YieldsOutcome, Queue: Urgent, Keep: KeepOfPurpose,
		Asked: true, WritesState: true}
	KindTaskEdit = Kind{Purpose: v1.PurposeEdit, Yields: YieldsOutcome, Queue: Urgent, Keep: KeepOfPurpose,
		Asked: true, EditsState: true, StateOnly: true}
	KindTaskPlan = Kind{Purpose: v1.PurposeOperationPlan, Yields: YieldsPlan, Queue: Urgent, Stop: StopWithPod, Keep: KeepOfPurpose,
		Asked: true, CreatesStack: true}
	// It may take the lock for a moment, so it is not stopped with its pod.
	KindTaskEditPlan = Kind{Purpose: v1.PurposeOperationPlan, Yields: YieldsPlan, Queue: Urgent, Keep: KeepOfPurpose,
		Asked: true, StateOnly: true}
)

// Kinds lists every row of the table. Of rows with one purpose, the usual one comes first.
var Kinds = []Kind{KindUpdate, KindPreview, KindPlan, KindTeardown, KindTeardownPlan, KindExpiry, KindReview, KindDriftCheck, KindRecovery,
	KindTaskList, KindTaskPreview, KindTaskUpdate, KindTaskRefresh, KindTaskEdit, KindTaskPlan, KindTaskEditPlan}

// StopRule says what may end a run that a pod has claimed. Each rule includes those before it.
type StopRule int

// The stop rules.
const (
	StopOnRequest   StopRule = iota // a person, or a deadline
	StopWithPod                     // whatever tells the pod to stop
	StopForNewInput                 // the Stack having something new to apply
)

// Priority orders the Stacks that wait for a slot.
type Priority int

// The priorities, most urgent last.
const (
	NotWaiting Priority = iota
	Routine
	Urgent
)

// Yield is what the operator takes from the result of a run.
type Yield int

// The yields.
const (
	YieldsUpdate     Yield = iota // status.lastUpdate
	YieldsEmptyState              // the same, and one entry less in status.states
	YieldsPlan                    // status.pendingPlan
	YieldsReview                  // status.lastUpdate and status.pendingPlan, for the preview of a pull request
	YieldsDrift                   // the condition Drifted
	YieldsCleanup                 // the entries of status.deadRuns count as visited
	YieldsOutcome                 // the end of the StackOperation in status.operation
)

// Retention says how long the Job and the ConfigMap of a finished run stay.
type Retention int

// The retentions.
const (
	KeepInHistory   Retention = iota // up to spec.historyLimit
	KeepLatest                       // while the status names it, so that frequent runs leave the history to others
	KeepBeyondStack                  // also for an hour after the Stack has gone, if it was the last run
	KeepOfPurpose                    // the last KeptOfPurpose runs of its purpose, whatever spec.historyLimit says
)

// KeptOfPurpose is how many runs KeepOfPurpose keeps.
const KeptOfPurpose = 5

// KindOf returns the kind of a run in a Stack's status.
func KindOf(run *v1.CurrentUpdate) Kind { return kindFor(run.Purpose, run.Type, run.StateID != "") }

// Kind returns the kind of the run that is requested.
func (r *Request) Kind() Kind { return kindFor(r.Purpose, r.Operation, r.Teardown != nil) }

// KindByLabels returns the kind of the run that a Job or a ConfigMap belongs to. Labels do not
// tell the plan of a teardown from any other plan.
func KindByLabels(labels map[string]string) Kind {
	return kindFor(v1.Purpose(labels[v1.LabelPurpose]), v1.Operation(labels[v1.LabelOperation]), false)
}

var edits = []v1.Operation{v1.OperationProtect, v1.OperationUnprotect, v1.OperationForget, v1.OperationRename, v1.OperationRestore, v1.OperationUnlock}

func kindFor(purpose v1.Purpose, operation v1.Operation, teardown bool) Kind {
	switch {
	case purpose == v1.PurposeApply && operation == v1.OperationPreview:
		return KindPreview
	case purpose == v1.PurposePlan && teardown:
		return KindTeardownPlan
	case purpose == v1.PurposeInspect && operation == v1.OperationPreview:
		return KindTaskPreview
	case purpose == v1.PurposeOperate && operation == v1.OperationRefresh:
		return KindTaskRefresh
	case purpose == v1.PurposeOperationPlan && slices.Contains(edits, operation):
		return KindTaskEditPlan
	}
	for _, kind := range Kinds {
		if kind.Purpose == purpose {
			return kind
		}
	}
	// Another operator's update, or a later release's kind, is waited for and never stopped.
	return Kind{Purpose: purpose, WritesState: true, CountsAsFailure: true, Settles: true}
}

// Changes reports whether such a run may change the state, and so needs approval where the Stack asks for that.
func (k Kind) Changes() bool { return k.WritesState || k.EditsState }

// Shows reports whether someone waits for such a run, so that what holds it up is in the conditions.
func (k Kind) Shows() bool { return k.Settles || k.Asked }

func (k Kind) plans() bool { return k.Yields == YieldsPlan || k.Yields == YieldsReview }

// Stores returns the component of the Secrets in which such a run keeps a plan or a copy of the state, if it does.
func (k Kind) Stores(operation v1.Operation) string {
	switch {
	case k.plans() && operation == v1.OperationUp: // Pulumi has plan files only for updates
		return v1.ComponentPlan
	case k.EditsState && operation != v1.OperationUnlock:
		return v1.ComponentBackup
	}
	return ""
}

// Label is the operation as labels and results give it. A plan is a preview, whatever it plans.
func (k Kind) Label(operation v1.Operation) v1.Operation {
	if k.plans() {
		return v1.OperationPreview
	}
	return operation
}

// Name is what messages call such a run: its operation if that says all, and otherwise its purpose.
func (k Kind) Name(operation v1.Operation) string {
	if k.Purpose == v1.PurposeApply || k.Purpose == v1.PurposeFinalize || k.Purpose == "" || k.Yields == YieldsOutcome {
		return string(operation)
	}
	return string(k.Purpose)
}
