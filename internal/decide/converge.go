package decide

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// converge decides for a Stack that has no run in progress and is not being deleted.
func (d *draft) converge() *ruling {
	d.showSource()
	d.spendDeployedMerges()
	if d.Inputs.Invalid != "" {
		return stallForGood(d.facts, v1.ReasonSpecInvalid, d.Inputs.Invalid)
	}
	if d.expiring() {
		return expire(d.facts)
	}
	if next := stallOnPromotionCycle(d.facts); next != nil {
		return next
	}
	trigger, later := d.due()
	if trigger != "" {
		d.countRerun()
		d.judgeMerge()
		return update(d.facts, trigger)
	}
	d.forgetReruns()
	next := d.firstRuling(awaitReferences, awaitSourceAfterUpgrade, recoverAtRest, restAfterFailure)
	if next == nil {
		d.scheduleDriftCheck()
		next = checkDrift(d.facts)
	}
	next.planIsObsolete = d.Stack.PreviewOf() == "" // a pull request's preview keeps its plan, which a merge may yet approve
	return next.wakeAt(later)
}

// update starts the run that is due. Each rule before startApproved can delay the run, and the Stack shows the first rule that does.
// startApproved may still wait for a window, for the end of the operator's pause, and for a slot.
func update(f facts, trigger string) *ruling {
	run := v1.CurrentUpdate{
		Purpose: v1.PurposeApply, Type: f.Stack.Spec.Operation(), Trigger: trigger, Commit: f.revisionToApply(), SourceID: f.Source.ID,
		Repairs: f.current().RepairIsDue(),
	}
	switch {
	case f.Stack.IsPersonalPreview():
		run.Purpose, run.Type = v1.PurposePersonal, v1.OperationPreview
	case f.Stack.PreviewOf() != "":
		run.Purpose, run.Type = v1.PurposePullRequest, v1.OperationUp
	}
	return f.firstRuling(
		awaitResume,
		stallOnReruns,
		awaitPromotion,
		forRun(run, awaitPrerequisites),
		awaitReferences,
		forRun(run, awaitApproval),
		failPersonalPreviewWithoutSource,
		awaitSource,
		forRun(run, awaitMerges),
		letPrerequisitesCatchUp,
		forRun(run, startApproved),
	)
}

// showSource sets the condition SourceUnavailable, which shows an outage of the source without touching Ready.
func (d *draft) showSource() {
	if d.nothingHasPassed() { // the source has answered, and the condition PromotionWaiting says the rest
		d.unset(v1.ConditionSourceUnavailable)
		return
	}
	switch d.Source.Availability {
	case SourceKnown:
		d.unset(v1.ConditionSourceUnavailable)
	case SourceAwaited:
		d.set(v1.ConditionSourceUnavailable, metav1.ConditionTrue, v1.ReasonWaitingForSource, d.Source.Message)
	case SourceFailed:
		d.set(v1.ConditionSourceUnavailable, metav1.ConditionTrue, d.Source.failureReason(), d.Source.Message)
	case SourceResolving: // the condition stays as it is, so that a restart of the operator writes nothing
	}
}

func awaitResume(f facts) *ruling {
	if !f.Stack.Suspended() {
		return nil
	}
	return progress(v1.ReasonSuspended,
		"A run is due, but the Stack is suspended. To resume, clear spec.suspend and the annotation "+v1.AnnotationSuspend+".")
}

func awaitReferences(f facts) *ruling {
	if f.Inputs.Missing == "" {
		return nil
	}
	return stallForNow(v1.ReasonSpecInvalid, f.Inputs.Missing)
}

func awaitSource(f facts) *ruling {
	switch f.Source.Availability {
	case SourceKnown:
		return nil
	case SourceFailed:
		return stallForNow(f.Source.failureReason(), f.Source.Message)
	}
	return progress(v1.ReasonWaitingForSource, f.Source.Message)
}

// rest returns the ruling for a Stack that has nothing to run now: Ready if the last update succeeded, and otherwise that update's failure.
// The status must have a lastUpdate.
func rest(f facts) *ruling {
	if failed := restAfterFailure(f); failed != nil {
		return failed
	}
	last := f.Status.LastUpdate
	next := &ruling{shows: ready, message: fmt.Sprintf("The last %s succeeded (run %s).", last.Type, last.Name)}
	outcome := v1.OutcomeSucceeded
	if pinned := f.condition(v1.ConditionPinned); pinned != nil {
		outcome = v1.OutcomePinned
		next.message += " " + pinned.Message
	}
	return next.settle(outcome, last.Name, last.LastAttemptedCommit)
}
