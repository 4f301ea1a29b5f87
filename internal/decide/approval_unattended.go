package decide

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// An update that will probably need no person's approval is planned and applied by one run, of the kind KindPlanAndUpdate. The runner
// applies the plan if it is harmless under `approval: Destructive`, or is what a merged pull request showed. Otherwise the run stops after
// the plan, which then waits for approval.

// mayPlanAndApply reports whether a run that needs a plan may go on to apply it.
func (f facts) mayPlanAndApply(run v1.CurrentUpdate) bool {
	switch {
	case run.Purpose != v1.PurposeApply || run.Type != v1.OperationUp:
		return false
	case awaitWindow(f, run) != nil: // a plan can be made and read while the window is closed
		return false
	case len(f.Status.PendingOperations) > 0: // their cleanup changes the state, so it has to be in a plan first
		return false
	case f.noteFor(f.input(), run.Commit) != "": // the last attempt could not follow its plan, so this one is planned apart
		return false
	}
	return f.Stack.Spec.Approval == v1.ApprovalDestructive || f.latestMergedPlan(run.Commit) != nil
}

// awaitMerges delays a plan until the forge has said what was merged, because a merge may let the same run apply that plan.
func awaitMerges(f facts, run v1.CurrentUpdate) *ruling {
	phase, _ := f.approvalOf(run)
	if phase != planNeeded || !f.Stack.Spec.ApprovesOnMerge() || f.Forge.UpToDate {
		return nil
	}
	return progress(v1.ReasonProcessing, "Asking the forge whether a merged pull request has shown the plan.")
}

// asItTurnedOut returns an ended run in the form in which it is recorded. For a plan-and-apply run that is a copy with the purpose apply if
// the run went on to its update, and plan if it did not. Any other run is returned as it is.
func asItTurnedOut(run *v1.CurrentUpdate, result *protocol.Result) *v1.CurrentUpdate {
	if run.Purpose != v1.PurposePlanAndApply {
		return run
	}
	ended := *run
	// A run that is resumed after a restore has its type from the label, which says "preview".
	ended.Purpose, ended.Type = protocol.TurnedOutAs(result.Operation), v1.OperationUp
	if result.Touched {
		ended.Purpose = v1.PurposeApply
	}
	return &ended
}
