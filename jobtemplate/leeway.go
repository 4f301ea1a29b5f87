package jobtemplate

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// planOf returns the plan that a run has to follow, or that lets it go ahead. It is nil if there is none.
func planOf(stack *v1.Stack, run *v1.CurrentUpdate) *v1.Plan {
	if run.Merged != nil {
		return &run.Merged.Plan
	}
	return stack.Status.PlanToFollow(run.PlanID)
}

// leewayOf says how far a run may depart from its plan.
func leewayOf(stack *v1.Stack, run *v1.CurrentUpdate) protocol.Leeway {
	if !stack.Spec.RequiresApproval() {
		return protocol.Leeway{}
	}
	byPerson := run.PlanID != "" && stack.Annotations[v1.AnnotationApprove] == run.PlanID
	byMerge := run.Merged != nil || stack.Status.Merge.Approves(run.PlanID)
	bySteps := stack.Spec.PlanMatch == v1.PlanMatchSteps || (byPerson && stack.Annotations[v1.AnnotationApproveSteps] == run.PlanID)
	harmlessIsAllowed := stack.Spec.Approval == v1.ApprovalDestructive

	leeway := protocol.Leeway{
		// Nobody has seen the values of a plan that needed no approval.
		AnyValues:  bySteps || (harmlessIsAllowed && !byPerson && !byMerge),
		Unforeseen: bySteps || harmlessIsAllowed,
		Harmless:   harmlessIsAllowed,
	}
	if run.Merged != nil {
		leeway.Merge = v1.TheMergeOf(run.Merged.PullRequest)
	}
	return leeway
}
