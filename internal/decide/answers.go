package decide

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A person answers a Stack's question with an annotation. Each annotation names the run or the plan that it is
// about, and those names are never used again, so an annotation that is left on the Stack does nothing later.

func cancels(stack *v1.Stack, run string) bool { return stack.Annotations[v1.AnnotationCancel] == run }

// confirmsDead reports whether a person has said that the pod of a lost run no longer runs.
func confirmsDead(stack *v1.Stack, run string) bool {
	return stack.Annotations[v1.AnnotationUnlock] == run
}

// acceptsState reports whether the annotation accept-state names this run. The run did not find the state that the Stack expected, and with
// that annotation a person says that the Stack should go on with whatever the backend has now.
func acceptsState(stack *v1.Stack, run string) bool {
	return stack.Annotations[v1.AnnotationAcceptState] == run
}

func approves(stack *v1.Stack, plan string) bool {
	return stack.Annotations[v1.AnnotationApprove] == plan
}

// Answered reports whether the Stack's status still shows a wait that a person has since ended, for example by approving or rejecting the
// plan, resuming the Stack or abandoning it. The next pass will then change the status. Such answers are annotations, which do not change
// the generation, so nothing else shows that the status is out of date.
func Answered(stack *v1.Stack) bool {
	status := &stack.Status
	switch {
	case showsReason(status, v1.ConditionReconciling, v1.ReasonSuspended) && !stack.Suspended():
		return true
	case stack.Deleting() && stack.Abandoned():
		return true
	case promotesWaitingCommit(stack):
		return true
	case status.Settled != nil && status.Settled.Outcome == v1.OutcomeAwaitingApproval:
		plan := status.PendingPlan
		return plan != nil && (approves(stack, plan.ID) || stack.RejectionOf(plan) != nil)
	case showsReason(status, v1.ConditionStalled, v1.ReasonRunLost):
		return status.CurrentUpdate != nil && confirmsDead(stack, status.CurrentUpdate.Name)
	case showsReason(status, v1.ConditionStalled, v1.ReasonStateMissing):
		return status.LastUpdate != nil && acceptsState(stack, status.LastUpdate.Name)
	case showsReason(status, v1.ConditionStalled, v1.ReasonPendingOperations):
		resolution, _ := stack.Resolution() // an invalid answer counts as no answer
		return resolution != nil && status.Sequence <= v1.RunSequence(resolution.Run)
	}
	return false
}

func showsReason(status *v1.StackStatus, conditionType, reason string) bool {
	condition := meta.FindStatusCondition(status.Conditions, conditionType)
	return condition != nil && condition.Status == metav1.ConditionTrue && condition.Reason == reason
}
