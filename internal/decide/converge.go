package decide

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// converge decides for a Stack that has no run in progress and is not being deleted.
func (d *decider) converge() bool {
	d.reportSource()
	if d.Inputs.Invalid != "" {
		return d.giveUp(v1.ReasonSpecInvalid, d.Inputs.Invalid, "")
	}
	trigger := d.due()
	if trigger == "" {
		d.Status.PendingPlan = nil
		return firstOf(d.awaitReferences, d.recoverAtRest, d.restAfterFailure, d.restAfterSuccess)
	}
	run := &v1.CurrentUpdate{
		Purpose: v1.PurposeApply, Type: d.Stack.Spec.Operation(), Trigger: trigger,
		Commit: d.Source.Revision, SourceID: d.Source.ID,
	}
	return firstOf(d.holdSuspended, d.awaitPrerequisites, d.awaitReferences, d.awaitSource, d.letNeighboursCatchUp,
		func() bool { return d.awaitApproval(run) },
		func() bool { return d.start(run) })
}

// reportSource shows an outage of the source without touching Ready.
func (d *decider) reportSource() {
	switch d.Source.State {
	case SourceKnown:
		d.unset(v1.ConditionSourceUnavailable)
	case SourceAwaited:
		d.set(v1.ConditionSourceUnavailable, metav1.ConditionTrue, v1.ReasonWaitingForSource, d.Source.Message)
	case SourceFailed:
		d.set(v1.ConditionSourceUnavailable, metav1.ConditionTrue, v1.ReasonSourceUnavailable, d.Source.Message)
	case SourceResolving: // nothing new is known, and a restart should write nothing
	}
}

func (d *decider) holdSuspended() bool {
	return d.Stack.Suspended() && d.progress(v1.ReasonSuspended,
		"A run is due, but the Stack is suspended. To resume, clear spec.suspend and the annotation "+v1.AnnotationSuspend+".")
}

func (d *decider) awaitReferences() bool {
	return d.Inputs.Missing != "" && d.stallPatiently(v1.ReasonSpecInvalid, d.Inputs.Missing)
}

func (d *decider) awaitSource() bool {
	switch d.Source.State {
	case SourceKnown:
		return false
	case SourceFailed:
		return d.stallPatiently(v1.ReasonSourceUnavailable, d.Source.Message)
	default:
		return d.progress(v1.ReasonWaitingForSource, d.Source.Message)
	}
}

// restAfterSuccess makes the Stack Ready, and starts a drift check if one is due.
func (d *decider) restAfterSuccess() bool {
	d.showReady()
	if d.driftCheckDue() && d.canRunAside() {
		d.startAside(v1.PurposeDriftCheck, "a drift check")
	}
	return true
}

func (d *decider) showReady() {
	last := d.Status.LastUpdate
	d.settle(v1.OutcomeSucceeded, last.Name, last.LastAttemptedCommit)
	d.ready(fmt.Sprintf("The last %s succeeded (run %s).", last.Type, last.Name))
}
