package view

import v1 "github.com/stackjob/stackjob/apis/v1"

// Attention says why a Stack needs a person.
type Attention string

// The web page lists a Stack under "Needs attention" if it has any of these values other than AttentionNone.
const (
	AttentionNone     Attention = ""
	AttentionApproval Attention = "awaiting-approval"
	AttentionStalled  Attention = "stalled"
	AttentionFailed   Attention = "failed"
	AttentionDrifted  Attention = "drifted"
	// AttentionSuspended is a deleted Stack whose destroy waits for it to be resumed. Any other suspension is what a person has asked for.
	AttentionSuspended Attention = "suspended"
	// AttentionHeldUp is a Stack that is stalled or has failed only because of a prerequisite.
	AttentionHeldUp Attention = "held-up"
)

// AttentionOrder is the order of the list "Needs attention", in which the Stacks that await approval come first.
var AttentionOrder = []Attention{
	AttentionApproval, AttentionSuspended, AttentionStalled, AttentionFailed, AttentionDrifted, AttentionHeldUp,
}

// AttentionOf says why a Stack needs a person, if it does.
func AttentionOf(stack *v1.Stack) Attention {
	// The failure of a pull request's preview is reported on the pull request, where its author deals with it.
	if stack.PreviewOf() != "" {
		return AttentionNone
	}
	phase := PhaseOf(stack)
	switch {
	case phase == PhaseAwaitingApproval || UnapprovedStackOpPlan(stack) != nil:
		return AttentionApproval
	case DestroyIsSuspended(stack):
		return AttentionSuspended
	case (phase == PhaseStalled || phase == PhaseFailed) && StalledBy(stack, v1.ReasonPrerequisite):
		return AttentionHeldUp
	case phase == PhaseStalled || phase == PhaseRejected:
		return AttentionStalled
	case phase == PhaseFailed:
		return AttentionFailed
	case TrueCondition(stack, v1.ConditionDrifted) != nil:
		return AttentionDrifted
	}
	return AttentionNone
}

// UnapprovedStackOpPlan returns the plan of the Stack's current StackOperation if that plan awaits approval, and otherwise nil.
func UnapprovedStackOpPlan(stack *v1.Stack) *v1.Plan {
	if plan := stack.Status.StackOpPlan(); stack.AwaitsApproval(plan) {
		return plan
	}
	return nil
}
