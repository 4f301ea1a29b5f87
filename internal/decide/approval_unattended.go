package decide

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// An update that may well need no person is planned and applied by one run, of the kind KindPlanAndUpdate. The runner decides
// whether its plan is harmless or is what a merge has shown. If it is neither, the run ends as a plan.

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

// asItTurnedOut returns a run that has ended. If it could have been a plan or an update, it gets the purpose that it has had.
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
