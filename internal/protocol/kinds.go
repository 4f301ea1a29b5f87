package protocol

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Kind says how one kind of run is treated. Code that treats some runs differently should test one of
// these fields, and not compare purposes.
type Kind struct {
	Name KindName
	// Purpose and Operations say which runs are of this kind. A kind without Operations takes every run of
	// its purpose that no other kind lists.
	Purpose    v1.Purpose
	Operations []v1.Operation

	For    Audience
	Access Access
	Needs  Needs
	// CreatesStack says that the run may create the stack if the backend has none.
	CreatesStack bool

	Stop   StopRule
	Queue  Priority
	Yields Yield
	Keep   Retention
}

// KindName names a kind of run. The names are not stored, so they may change.
type KindName string

// The kinds of run that a Stack starts without a StackOperation.
const (
	KindUpdate        KindName = "update"
	KindPreview       KindName = "preview"
	KindPlan          KindName = "plan"
	KindPlanAndUpdate KindName = "plan that is applied if it needs no person"
	KindFinalize      KindName = "destroy of a deleted Stack"
	KindExpiry        KindName = "destroy of an expired Stack"
	KindPullRequest   KindName = "preview of a pull request"
	KindPersonal      KindName = "preview of a ref or a working tree"
	KindDriftCheck    KindName = "drift check"
	KindRecovery      KindName = "recovery"
)

// The kinds of the runs for a StackOperation.
const (
	KindOperationList     KindName = "list of resources"
	KindOperationPreview  KindName = "preview on request"
	KindOperationUpdate   KindName = "partial update or import"
	KindOperationRefresh  KindName = "refresh"
	KindOperationEdit     KindName = "edit of the state"
	KindOperationPlan     KindName = "plan of a StackOperation"
	KindOperationEditPlan KindName = "plan of an edit"
)

// Kinds is the table of run kinds. A field that a row leaves out has its zero value, such as StopOnRequest or KeepInHistory.
var Kinds = []Kind{
	{
		Name: KindUpdate, Purpose: v1.PurposeApply, Yields: YieldsUpdate, Queue: Urgent,
		For: ForStack, Access: OwnsState, Needs: NeedsSource, CreatesStack: true,
	},
	{
		Name: KindPreview, Purpose: v1.PurposeApply, Operations: []v1.Operation{v1.OperationPreview}, Yields: YieldsUpdate, Queue: Urgent,
		For: ForStack, Access: ReadsState, Needs: NeedsSource, CreatesStack: true, Stop: StopWithPod,
	},
	{
		Name: KindPlan, Purpose: v1.PurposePlan, Yields: YieldsPlan, Queue: Urgent,
		For: ForStack, Access: ReadsState, Needs: NeedsConfig, CreatesStack: true, Stop: StopWithPod,
	},
	{
		// Once this run has ended, it is recorded and labelled as an update or as a plan: see TurnedOutAs.
		Name: KindPlanAndUpdate, Purpose: v1.PurposePlanAndApply, Yields: YieldsUpdate, Queue: Urgent,
		For: ForStack, Access: OwnsState, Needs: NeedsSource, CreatesStack: true,
	},
	{
		Name: KindFinalize, Purpose: v1.PurposeFinalize, Yields: YieldsEmptyState, Queue: Urgent,
		For: ForStack, Access: WritesState, Needs: NeedsConfig, Keep: KeepBeyondStack,
	},
	{
		Name: KindExpiry, Purpose: v1.PurposeExpire, Yields: YieldsEmptyState, Queue: Urgent,
		For: ForStack, Access: WritesState, Needs: NeedsConfig,
	},
	{
		Name: KindPullRequest, Purpose: v1.PurposePullRequest, Yields: YieldsPullRequestPlan, Queue: Routine,
		For: ForStack, Access: ReadsState, Needs: NeedsSource, Stop: StopForNewInput,
	},
	{
		Name: KindPersonal, Purpose: v1.PurposePersonal, Yields: YieldsUpdate, Queue: Urgent,
		For: ForStack, Access: ReadsState, Needs: NeedsSource, Stop: StopForNewInput,
	},
	{
		Name: KindDriftCheck, Purpose: v1.PurposeDriftCheck, Yields: YieldsDrift, Queue: Routine,
		For: ForUpkeep, Access: ReadsState, Needs: NeedsSource, Stop: StopForNewInput, Keep: KeepLatest,
	},
	{
		Name: KindRecovery, Purpose: v1.PurposeRecover, Yields: YieldsCleanup, Queue: Routine,
		For: ForUpkeep, Access: WritesState, Needs: NeedsSource,
	},
	{
		Name: KindOperationList, Purpose: v1.PurposeInspect, Yields: YieldsOutcome, Queue: Urgent,
		For: ForStackOperation, Access: ReadsState, Needs: NeedsOnlyState, Stop: StopWithPod, Keep: KeepOfPurpose,
	},
	{
		Name: KindOperationPreview, Purpose: v1.PurposeInspect, Operations: []v1.Operation{v1.OperationPreview},
		Yields: YieldsOutcome, Queue: Urgent,
		For: ForStackOperation, Access: ReadsState, Needs: NeedsSource, CreatesStack: true, Stop: StopWithPod, Keep: KeepOfPurpose,
	},
	{
		Name: KindOperationUpdate, Purpose: v1.PurposeOperate, Yields: YieldsOutcome, Queue: Urgent,
		For: ForStackOperation, Access: OwnsState, Needs: NeedsSource, CreatesStack: true, Keep: KeepOfPurpose,
	},
	{
		Name: KindOperationRefresh, Purpose: v1.PurposeOperate, Operations: []v1.Operation{v1.OperationRefresh},
		Yields: YieldsOutcome, Queue: Urgent,
		For: ForStackOperation, Access: WritesState, Needs: NeedsConfig, Keep: KeepOfPurpose,
	},
	{
		Name: KindOperationEdit, Purpose: v1.PurposeEdit, Yields: YieldsOutcome, Queue: Urgent,
		For: ForStackOperation, Access: EditsState, Needs: NeedsOnlyState, Keep: KeepOfPurpose,
	},
	{
		Name: KindOperationPlan, Purpose: v1.PurposeOperationPlan, Yields: YieldsPlan, Queue: Urgent,
		For: ForStackOperation, Access: ReadsState, Needs: NeedsConfig, CreatesStack: true, Stop: StopWithPod, Keep: KeepOfPurpose,
	},
	{
		// This plan may take Pulumi's lock for a moment, so unlike other plans it is not stopped with its pod.
		Name: KindOperationEditPlan, Purpose: v1.PurposeOperationPlan, Operations: edits, Yields: YieldsPlan, Queue: Urgent,
		For: ForStackOperation, Access: ReadsState, Needs: NeedsOnlyState, Keep: KeepOfPurpose,
	},
}

// edits are the operations that change the state or its lock without Pulumi's engine.
var edits = []v1.Operation{
	v1.OperationProtect, v1.OperationUnprotect, v1.OperationForget, v1.OperationRename, v1.OperationRestore, v1.OperationUnlock,
}

// KindFor finds a run's kind in the table. An unknown purpose means that another operator or a later release started the run. Such a run
// gets a kind without a name, so the operator waits for it and stops it only if a person cancels it.
func KindFor(purpose v1.Purpose, operation v1.Operation) Kind {
	found := Kind{Purpose: purpose, For: ForStack, Access: WritesState, Needs: NeedsConfig}
	for _, kind := range Kinds {
		if kind.Purpose != purpose {
			continue
		}
		if slices.Contains(kind.Operations, operation) {
			return kind
		}
		if len(kind.Operations) == 0 {
			found = kind
		}
	}
	return found
}

// KindOf returns the kind of a run in a Stack's status.
func KindOf(run *v1.CurrentUpdate) Kind { return KindFor(run.Purpose, run.Type) }

// KindByLabels returns the kind of the run that a Job or a ConfigMap belongs to, given that object's labels.
func KindByLabels(labels map[string]string) Kind {
	return KindFor(v1.Purpose(labels[v1.LabelPurpose]), v1.Operation(labels[v1.LabelOperation]))
}

// Kind returns the kind of the requested run.
func (r *Request) Kind() Kind { return KindFor(r.Purpose, r.Operation) }

// TakesLock reports whether a run of this kind takes Pulumi's lock and lets the engine change the state. Such a run first cleans up
// after any earlier runs that were killed.
func (k Kind) TakesLock() bool { return k.Access == WritesState || k.Access == OwnsState }

// ChangesState reports whether such a run may change the state. Under spec.approval it then needs a plan, unless it is a recovery.
func (k Kind) ChangesState() bool { return k.Access != ReadsState }

func (k Kind) makesPlan() bool {
	return k.Yields == YieldsPlan || k.Yields == YieldsPullRequestPlan || k.Name == KindPlanAndUpdate
}

// Stores says what a run of this kind saves in Secrets, as the value of their component label: v1.ComponentPlan for a plan,
// v1.ComponentBackup for a copy of the state, or "" for nothing.
func (k Kind) Stores(operation v1.Operation) string {
	switch {
	case k.makesPlan() && operation == v1.OperationUp: // Pulumi has plan files only for updates
		return v1.ComponentPlan
	case k.Access == EditsState && operation != v1.OperationUnlock:
		return v1.ComponentBackup
	}
	return ""
}

// Label returns the operation to show in a run's labels and result. For a plan it is always "preview", even for the plan of a destroy.
func (k Kind) Label(operation v1.Operation) v1.Operation {
	if k.makesPlan() {
		return v1.OperationPreview
	}
	return operation
}

// Describe returns the word that messages use for a run of this kind. That is its operation, such as "up", or its purpose, such as
// "drift-check", where the operation alone would mislead.
func (k Kind) Describe(operation v1.Operation) string {
	if k.Purpose == v1.PurposeApply || k.Purpose == v1.PurposeFinalize || k.Purpose == "" || k.Yields == YieldsOutcome {
		return string(operation)
	}
	return string(k.Purpose)
}
