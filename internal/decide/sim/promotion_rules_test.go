package sim_test

import (
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// This file has the rules that a promotion meets: prod may get approval and a window, and the canary may repair drift.

// meetOtherRule turns one of these rules on or off, or does what it answers to.
func (f *fleet) meetOtherRule() {
	canary, prod := f.waves[1], f.waves[2]
	switch f.IntN(5) {
	case 0:
		prod.stack.Spec.Approval = []v1.ApprovalPolicy{"", v1.ApprovalManual}[f.IntN(2)]
		prod.stack.Generation++
	case 1:
		until := f.now.Add(2 * fleetSoak).Format(time.RFC3339)
		prod.stack.Spec.Windows = []v1.Window{{Kind: v1.WindowDeny, From: epoch.Format(time.RFC3339), Until: until}}
		prod.stack.Generation++
	case 2:
		canary.stack.Spec.DriftCheckInterval, canary.stack.Spec.OnDrift = "5m", v1.DriftRepair
		canary.stack.Generation++
	case 3:
		canary.drifted = true
	default:
		prod.approve()
	}
}

// approve approves the plan that waits, if there is one.
func (w *wave) approve() (moved bool) {
	plan := w.stack.Status.PendingPlan
	if plan == nil || w.stack.Annotations[v1.AnnotationApprove] == plan.ID {
		return false
	}
	w.stack.Annotations[v1.AnnotationApprove], w.approved, w.woken = plan.ID, plan.Revision, true
	return true
}

// resultOf ends a run. Only an update can fail.
func (w *wave) resultOf(run *v1.CurrentUpdate, succeeds bool) *protocol.Result {
	result := &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, Inspected: true}
	switch {
	case run.Purpose == v1.PurposePlan:
		result.Operation, result.PlanDigest, result.PlanParts = v1.OperationPreview, run.Name, 1
		result.Changes = map[string]int32{"update": 1}
	case run.Purpose == v1.PurposeDriftCheck && w.drifted:
		result.Drifted, result.Changes = []string{"disk"}, map[string]int32{"update": 1}
	case run.Purpose == v1.PurposeDriftCheck:
	case succeeds:
		result.Touched, w.drifted = true, w.drifted && !run.Repairs
	default:
		result.Touched, result.Outcome, result.Reason, result.Message = true, v1.OutcomeFailed, v1.ReasonUpdateFailed, "It broke."
	}
	return result
}

// checkOtherRules looks at an update that begins. Neither a gate that opens nor a commit that is let through stands in for another rule.
func (f *fleet) checkOtherRules(w *wave, run *v1.CurrentUpdate) {
	spec := w.stack.Spec
	if run.Generation != w.stack.Generation {
		return
	}
	if spec.Approval == v1.ApprovalManual {
		require(run.Commit == w.approved, decidedOnce, "%s applies %s, and the approval is for %s", w.stack.Name, run.Commit, w.approved)
		f.reached["a promotion under approval"]++
	}
	for _, window := range spec.Windows {
		require(f.now.Format(time.RFC3339) >= window.Until, noUnaskedWrite, "%s applies %s in a freeze", w.stack.Name, run.Commit)
	}
	if run.Trigger == "drift" {
		require(run.Commit == w.ran, noUnaskedWrite, "the repair of %s applies %s in place of %s", w.stack.Name, run.Commit, w.ran)
		f.reached["a repair in a follower"]++
	}
}

// gateTookBack reports whether the wave before this one has withdrawn a commit, and no person has overruled that.
func (w *wave) gateTookBack(commit string) bool {
	if w.gate == nil || w.gate.stack.Status.TrackRecord == nil || w.stack.Annotations[v1.AnnotationPromote] == commit {
		return false
	}
	return slices.Contains(w.gate.stack.Status.TrackRecord.Withdrawn, commit)
}
