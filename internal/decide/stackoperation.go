package decide

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A Stack carries out its StackOperations one at a time, oldest first, and before its updates and destroys.
// status.operation names the current StackOperation until that object's status shows that it has ended, so that none runs
// twice. Only this file writes status.operation.

// stackOpPhase is how far the StackOperation in status.operation has come.
type stackOpPhase int

const (
	// noStackOp says that status.operation is empty, or that its StackOperation has been deleted.
	noStackOp stackOpPhase = iota
	// stackOpOpen is a StackOperation that waits for something, or runs.
	stackOpOpen
	// stackOpEnded is a StackOperation whose outcome is in the Stack's status.operation, but not yet in the StackOperation's status.
	stackOpEnded
	// stackOpFinished is a StackOperation whose status shows its outcome. The next StackOperation can then start.
	stackOpFinished
)

func (f facts) stackOpPhase() stackOpPhase {
	switch stackOp := f.currentStackOp(); {
	case stackOp == nil:
		return noStackOp
	case stackOp.Status.Finished():
		return stackOpFinished
	case f.Status.Operation.Outcome != "":
		return stackOpEnded
	}
	return stackOpOpen
}

// StackOperationOf returns the StackOperation that status.operation names, unless it has been deleted.
func StackOperationOf(status *v1.StackStatus, stackOps []opv1.StackOperation) *opv1.StackOperation {
	for i := range stackOps {
		if status.Operation != nil && status.Operation.UID == stackOps[i].UID {
			return &stackOps[i]
		}
	}
	return nil
}

func (f facts) currentStackOp() *opv1.StackOperation {
	return StackOperationOf(&f.Status, f.StackOperations)
}

// oldestOpenStackOp returns the oldest StackOperation that has not ended, whether or not status.operation names it yet.
func (f facts) oldestOpenStackOp() *opv1.StackOperation {
	for i := range f.StackOperations {
		stackOp := &f.StackOperations[i]
		ended := stackOp == f.currentStackOp() && f.stackOpPhase() == stackOpEnded
		if !ended && !stackOp.Status.Finished() {
			return stackOp
		}
	}
	return nil
}

func isForStackOp(run *v1.CurrentUpdate) bool {
	return protocol.KindOf(run).For == protocol.ForStackOperation
}

// takeUpStackOp puts the next StackOperation into status.operation, once the previous one has finished or has been deleted. It first ends
// the current StackOperation if its plan has been rejected. If the next one already names a run, as after a restore, it is ended as failed,
// so that it does not run twice.
func (d *draft) takeUpStackOp() {
	if plan := d.Status.StackOpPlan(); d.stackOpPhase() == stackOpOpen && d.rejectionOf(plan) != nil {
		d.endStackOp(v1.OutcomeRejected, v1.ReasonRejected, d.describeRejection(plan))
	}
	if phase := d.stackOpPhase(); phase == stackOpOpen || phase == stackOpEnded {
		return
	}
	d.forgetStackOp()
	stackOp := d.oldestOpenStackOp()
	if stackOp == nil {
		return
	}
	d.Status.Operation = &v1.OperationRecord{Name: stackOp.Name, UID: stackOp.UID, Run: stackOp.Status.Run}
	if stackOp.Status.Run != "" {
		d.endStackOp(v1.OutcomeFailed, v1.ReasonOutcomeUnknown, fmt.Sprintf(
			"The Stack's status has lost track of run %s, as after a restore. "+
				"The operation is not repeated. That run's ConfigMap has its result, if it began.", stackOp.Status.Run))
	} else if d.mayBeReplay(stackOp) {
		d.endStackOp(v1.OutcomeFailed, v1.ReasonOperationInvalid, describeReplay(stackOp))
	}
}

// advanceStackOp takes the current StackOperation one stage further. If that occupies the Stack, as when the StackOperation's run starts,
// next is the Stack's ruling. Otherwise next is nil and the Stack is free to update or destroy. In that case waits says what the
// StackOperation is waiting for, if anything.
func (d *draft) advanceStackOp() (next, waits *ruling) {
	d.takeUpStackOp()
	if d.stackOpPhase() == noStackOp {
		return nil, nil
	}
	run := d.runFor(d.currentStackOp())
	if why := d.reasonToRefuse(run); why != "" {
		d.endStackOp(v1.OutcomeFailed, v1.ReasonOperationInvalid, why)
	}
	if d.stackOpPhase() == stackOpEnded {
		return awaitNextStackOp(d.facts), nil
	}
	if waits := awaitStackOpInputs(d.facts, run); waits != nil {
		return nil, waits
	}
	d.Status.Operation.Plan = d.planFor(run) // this drops a plan whose input has changed
	run = d.underApproval(run)
	if waits := awaitWindow(d.facts, run); waits != nil {
		return nil, waits
	}
	next = start(d.facts, run)
	if next.start != nil {
		d.Status.Operation.Run = next.start.Name
	}
	return reportStackOpRun(d.facts, &run, next), nil
}

// awaitNextStackOp keeps an update or a destroy from starting between two StackOperations, while the outcome of the first
// is still being written to its status.
func awaitNextStackOp(f facts) *ruling {
	if f.oldestOpenStackOp() == nil {
		return nil
	}
	return progress(v1.ReasonProcessing, "The next operation is about to start.")
}

// stackOpComesFirst reports whether an unclaimed run that is not for a StackOperation has to be withdrawn in favour of a StackOperation. An
// update is not withdrawn while the StackOperation itself waits, as for an approval or a window. A destroy is always withdrawn, since a
// `forget` may be meant to save a resource from it.
func (f facts) stackOpComesFirst(own *v1.CurrentUpdate) bool {
	stackOp := f.oldestOpenStackOp()
	if stackOp == nil || isForStackOp(own) {
		return false
	}
	if own.StateID != "" || stackOp != f.currentStackOp() {
		return true
	}
	run := f.runFor(stackOp)
	if f.reasonToRefuse(run) != "" {
		return true
	}
	return awaitStackOpInputs(f, run) == nil && awaitWindow(f, f.underApproval(run)) == nil
}

// awaitStackOps delays a destroy while a StackOperation waits.
func awaitStackOps(f facts) *ruling {
	stackOp := f.oldestOpenStackOp()
	if stackOp == nil {
		return nil
	}
	return progress(v1.ReasonAwaitingOperation, fmt.Sprintf(
		"The destroy comes after the operation %s, whose status says what it waits for. To withdraw it: %s",
		stackOp.Name, f.kubectl("delete", "stackoperation", stackOp.Name)))
}

// runFor returns the run that carries out a StackOperation. The run usually works on the state that the spec names. If the Stack is deleted
// or its source is unavailable, a run that does not need the source works on the newest entry of status.states instead.
func (f facts) runFor(stackOp *opv1.StackOperation) v1.CurrentUpdate {
	run := v1.CurrentUpdate{Trigger: "the operation " + stackOp.Name, Commit: f.Source.Revision, SourceID: f.Source.ID}
	if stackOp.Spec.RequestedBy != "" {
		run.Trigger += " of " + protocol.Line(stackOp.Spec.RequestedBy, 200)
	}
	run.Purpose, run.Type = protocol.RunFor(stackOp.Spec.Verb)
	withoutSource := f.Stack.Deleting() || f.Source.Unavailable()
	if state := newestState(&f.Status); state != nil && withoutSource && protocol.KindOf(&run).Needs != protocol.NeedsSource {
		run.StateID, run.Commit = state.ID, state.Revision
		run.SourceID = ""
	}
	return run
}

// reasonToRefuse says why the run of a StackOperation can never start, or is empty if it can.
func (f facts) reasonToRefuse(run v1.CurrentUpdate) string {
	switch {
	case f.Stack.Deleting() && (!f.Stack.Spec.Destroys() || len(f.Status.States) == 0):
		return "The Stack is being deleted, and has nothing to destroy."
	case f.Stack.Deleting() && run.StateID == "":
		return "The Stack is being deleted, so its program is no longer run. Its state can still be listed, refreshed and edited."
	case f.Stack.Spec.Operation() == v1.OperationPreview && protocol.KindOf(&run).ChangesState():
		return "The Stack only previews (spec.preview), and never changes its state. Ask the Stack that updates it."
	}
	return ""
}

// awaitStackOpInputs delays the run of a StackOperation while the spec is invalid or refers to something missing, while its plan waits for
// approval, or while it needs the source's latest revision and that is not available.
func awaitStackOpInputs(f facts, run v1.CurrentUpdate) *ruling {
	if problem := f.Inputs.problem(); problem != "" {
		return progress(v1.ReasonSpecInvalid, problem)
	}
	if unapproved := awaitApproval(f, run); unapproved != nil {
		return unapproved
	}
	if run.StateID != "" {
		return nil
	}
	return awaitSource(f)
}

// mendedBy maps the reason of a failed update or destroy to the operations that remove its cause, such as unprotect for a protected
// resource. After a StackOperation has succeeded with one of them, the Stack retries the run that failed.
var mendedBy = map[string][]v1.Operation{
	v1.ReasonProtectedResource: {v1.OperationUnprotect, v1.OperationForget},
	v1.ReasonUpdateConflict:    {v1.OperationUnlock},
}

// rememberStackOp records the end of a StackOperation's run.
func (d *draft) rememberStackOp(run *v1.CurrentUpdate, result *protocol.Result) {
	kind := protocol.KindOf(run)
	if kind.ChangesState() && result.Touched {
		d.dropPlan() // status.pendingPlan was made for the state as it was before this run
	}
	switch {
	case !result.Succeeded():
		d.endStackOp(v1.OutcomeFailed, result.Reason, fmt.Sprintf("Run %s failed: %s", run.Name, result.Message))
		// If the run may have left resources half changed, the failure is recorded for the Stack too. The Stack then retries, or
		// asks about the interrupted creates.
		halfway := result.Unclean || result.Reason == v1.ReasonPendingOperations || (result.Touched && run.Type == v1.OperationUp)
		if kind.TakesLock() && halfway {
			d.rememberUpdate(run, result)
		}
	case kind.Yields == protocol.YieldsPlan:
		d.rememberStackOpPlan(run, result)
	default:
		d.rememberStackOpSuccess(run, result)
	}
}

// rememberStackOpPlan stores the plan in status.operation. A program that writes to a Secret or ConfigMap which the Stack refers to
// makes each plan stale at once. To end that loop, the StackOperation fails after maxReruns stale plans in a row.
func (d *draft) rememberStackOpPlan(run *v1.CurrentUpdate, result *protocol.Result) {
	record := d.Status.Operation
	if record == nil {
		return
	}
	record.Plan = d.newPlan(run, result)
	if !differ(run.ConfigDigest, d.Inputs.ConfigDigest) {
		record.StalePlans = 0
		return
	}
	record.StalePlans++
	if record.StalePlans >= maxReruns {
		d.endStackOp(v1.OutcomeFailed, v1.ReasonInputKeepsChanging, fmt.Sprintf(
			"Nothing was changed. The configuration differed after each of %d plans. Look for what the program writes to one of these: %s.",
			record.StalePlans, strings.Join(slices.Sorted(maps.Keys(d.Inputs.Parts)), ", ")))
	}
}

func (d *draft) rememberStackOpSuccess(run *v1.CurrentUpdate, result *protocol.Result) {
	if addsResources(run) && result.Touched {
		d.rememberAddition(run, result)
	}
	if writesOutputs(run) {
		d.rememberOutputs(run, result)
	}
	d.noteStateEdit(run)
	if last := d.Status.LastUpdate; last != nil && last.State == v1.OutcomeFailed && slices.Contains(mendedBy[last.Reason], run.Type) {
		last.Final, last.Failures = false, 0
	}
	message := "Run " + run.Name + " succeeded"
	if protocol.KindOf(run).Needs == protocol.NeedsSource && run.Commit != "" {
		message += " at the revision " + run.Commit
	}
	if run.Type != v1.OperationList {
		message += ": " + protocol.DescribeChanges(result.Changes)
	}
	d.endStackOp(v1.OutcomeSucceeded, v1.ReasonSucceeded, message+".")
}

// rememberAddition updates the status after a StackOperation has put resources into the state. If those resources may differ from what the
// last update deployed, as after a partial update of an expired Stack, it makes a full update due.
func (d *draft) rememberAddition(run *v1.CurrentUpdate, result *protocol.Result) {
	ranProgram := protocol.KindOf(run).Access == protocol.OwnsState
	wasExpired := d.expiryPhase() == expired
	wasEmpty := result.Before != nil && result.Before.Contents != protocol.HasResources
	if last := d.Status.LastUpdate; last != nil && last.State == v1.OutcomeSucceeded {
		last.ResourcesAdded = last.ResourcesAdded || wasExpired || wasEmpty || (ranProgram && !d.repeats(run, last))
	}
	if wasExpired || ranProgram {
		d.restartExpiry()
	}
}

func (d *draft) endStackOp(outcome v1.Outcome, reason, message string) {
	record := d.Status.Operation
	if record == nil || record.Outcome != "" {
		return
	}
	record.Plan, record.Outcome = nil, outcome
	record.Reason, record.Message = reason, message
	text := fmt.Sprintf("The operation %s: %s", record.Name, message)
	switch outcome {
	case v1.OutcomeSucceeded:
		d.inform("OperationSucceeded", text)
	case v1.OutcomeRejected:
		d.warn("OperationRejected", text)
	default:
		d.warn("OperationFailed", text)
	}
}

func (d *draft) dropStackOpPlan() { d.Status.Operation.Plan = nil }

func (d *draft) forgetStackOp() { d.Status.Operation = nil }
