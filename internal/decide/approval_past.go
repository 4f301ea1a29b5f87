package decide

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// When a plan leaves the status, status.pastPlans says what became of it. Only this file writes that list.

// maxPastPlans is more than the number of plans whose runs are kept under the default spec.historyLimit.
const maxPastPlans = 20

// rememberPastPlans adds the plans that this pass has taken out of the status.
func (d *draft) rememberPastPlans() {
	if d.Stack.PreviewOf() != "" { // the plan of a preview is never applied or rejected
		return
	}
	for _, plan := range d.Stack.Status.Plans() {
		if !slices.ContainsFunc(d.Status.Plans(), func(pending *v1.Plan) bool { return pending.ID == plan.ID }) {
			past := append(d.Status.PastPlans, d.pastPlan(plan))
			d.Status.PastPlans = past[max(len(past)-maxPastPlans, 0):]
		}
	}
}

func (d *draft) pastPlan(plan *v1.Plan) v1.PastPlan {
	past := v1.PastPlan{
		ID: plan.ID, Run: plan.Run, Operation: plan.Operation, Revision: plan.Revision, Trigger: plan.Trigger, ApprovedBy: plan.ApprovedBy,
	}
	run, result := d.Stack.Status.CurrentUpdate, d.ended
	hasRun := run != nil && run.PlanID == plan.ID && result != nil
	hadBegun := hasRun && (run.Claim != nil || d.Run.Logbook.Claim != nil) // a rejection has then come too late
	change := d.changeSince(plan.Input, revisionToCompare(plan.StateID, plan.Revision))
	switch rejection := d.rejectionOf(plan); {
	case hasRun && result.Succeeded():
		past.Outcome, past.UsedBy = v1.PlanApplied, run.Name
	case hasRun && !result.CalledOff():
		past.Outcome, past.UsedBy = v1.PlanFailed, run.Name
	case rejection != nil && !hadBegun:
		past.Outcome, past.Rejection = v1.PlanRejected, rejection
	case hasRun && result.Reason == v1.ReasonPlanChanged:
		past.Outcome, past.Cause = v1.PlanReplaced, "what run "+run.Name+" found"
	case change != "":
		past.Outcome, past.Cause = v1.PlanReplaced, change
	default:
		past.Outcome = v1.PlanDropped
	}
	return past
}
