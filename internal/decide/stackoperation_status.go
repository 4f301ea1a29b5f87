package decide

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// stackOpReport is the reason and the message for the status of the current StackOperation, until it has ended.
type stackOpReport struct {
	reason, message string
	// aboutRun says that the StackOperation's run is starting or in progress. Otherwise the StackOperation is waiting.
	aboutRun bool
}

// reportStackOpRun copies the ruling about a StackOperation's run into that object's status.
// While such a run only reads, a Stack that has nothing else to do stays Ready.
func reportStackOpRun(f facts, run *v1.CurrentUpdate, next *ruling) *ruling {
	if !isForStackOp(run) {
		return next
	}
	next.stackOp = &stackOpReport{reason: next.reason, message: next.message, aboutRun: true}
	if next.shows == reconciling && !protocol.KindOf(run).ChangesState() && f.isUpToDate() {
		next.showAs(rest(f))
	}
	return next
}

// isUpToDate reports whether the last update succeeded, and nothing calls for another run.
func (f facts) isUpToDate() bool {
	trigger, _ := f.due()
	return trigger == "" && !f.headsForDestroy() && f.Status.LastUpdate.State == v1.OutcomeSucceeded && f.Inputs.problem() == ""
}

// withWaitingStackOp adds to the Stack's ruling the reason for which its StackOperation is waiting. If waits is nil, it adds nothing.
func (r *ruling) withWaitingStackOp(waits *ruling) *ruling {
	if waits == nil {
		return r
	}
	r.stackOp = &stackOpReport{reason: waits.reason, message: waits.message}
	if waits.window != nil {
		r.window = waits.window
		r.wakes = append(r.wakes, waits.wakes...)
	}
	return r
}

// stackOpStatuses returns the next status of each of the snapshot's StackOperations.
func (f facts) stackOpStatuses(next *ruling) (statuses []opv1.Status) {
	for i := range f.StackOperations {
		statuses = append(statuses, f.stackOpStatus(&f.StackOperations[i], next))
	}
	return statuses
}

func (f facts) stackOpStatus(stackOp *opv1.StackOperation, next *ruling) opv1.Status {
	if stackOp.Status.Finished() {
		return stackOp.Status
	}
	record, current := f.Status.Operation, f.currentStackOp()
	status := opv1.Status{Run: stackOp.Status.Run}
	reason, message := v1.ReasonQueued, "The operation waits for the Stack: "+next.message
	switch {
	case stackOp == current && f.stackOpPhase() == stackOpEnded:
		status.Run, status.Outcome = record.Run, record.Outcome
		reason, message = record.Reason, record.Message
	case stackOp == current && next.stackOp != nil:
		status.Run = record.Run
		reason, message = next.stackOp.reason, next.stackOp.message
		if reason == v1.ReasonAwaitingApproval {
			status.Outcome, status.Plan = v1.OutcomeAwaitingApproval, record.Plan.ID
		}
	case stackOp != current && current != nil:
		message = "The operation waits for the operation " + current.Name + ". Deleting that one withdraws it, unless it has begun."
	case next.shows == ready:
		message = "The operation waits for the Stack's run in progress."
	}
	return withConditions(stackOp, status, reason, message, f.now)
}

// StackOpsWithoutStack returns the next status of each StackOperation whose Stack does not exist. They all fail, so that none of them runs
// on a later Stack of that name. A new StackOperation waits a little first, since its Stack may be applied a moment later.
func StackOpsWithoutStack(stackOps []opv1.StackOperation, now time.Time) (statuses []opv1.Status, wake time.Duration) {
	for i := range stackOps {
		stackOp := &stackOps[i]
		if stackOp.Status.Finished() {
			statuses = append(statuses, stackOp.Status)
			continue
		}
		status := opv1.Status{Run: stackOp.Status.Run, Outcome: v1.OutcomeFailed}
		message := "There is no Stack " + stackOp.Spec.Stack + " in this namespace."
		left := stackOp.CreationTimestamp.Add(patience).Sub(now)
		if status.Run != "" {
			message = "The Stack has gone before the end of run " + status.Run + " was recorded."
		} else if left > 0 {
			status.Outcome = ""
			wake = max(wake, left)
		}
		statuses = append(statuses, withConditions(stackOp, status, v1.ReasonStackNotFound, message, now))
	}
	return statuses, wake
}

// withConditions adds the conditions to a StackOperation's status, in the form that kstatus, and so Flux, reads.
func withConditions(stackOp *opv1.StackOperation, status opv1.Status, reason, message string, now time.Time) opv1.Status {
	status.ObservedGeneration = stackOp.Generation
	status.Conditions = stackOp.Status.DeepCopy().Conditions
	set := func(conditionType string, holds bool) {
		condition := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: protocol.Clip(message, maxConditionBytes),
			ObservedGeneration: stackOp.Generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	set(v1.ConditionReady, status.Outcome == v1.OutcomeSucceeded)
	set(opv1.ConditionFinished, status.Finished())
	if status.Finished() {
		meta.RemoveStatusCondition(&status.Conditions, v1.ConditionReconciling)
	} else {
		set(v1.ConditionReconciling, true)
	}
	if status.Outcome == v1.OutcomeFailed || status.Outcome == v1.OutcomeRejected {
		set(v1.ConditionStalled, true)
	}
	return status
}
