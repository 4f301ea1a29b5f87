package view

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
)

// DestroyHolds says what is known to hold up the destroy of a Stack if it is deleted now, or what holds it up if it has been. Each entry
// is the rest of a sentence that begins with the Stack's name. The entries follow the rules in decide's destroyNewest.
func DestroyHolds(stack *v1.Stack) []string {
	if !awaitsDestroy(stack) {
		return nil
	}
	var holds []string
	if stack.Suspended() {
		holds = append(holds, "is suspended, so its destroy starts only when it is resumed")
	}
	if operation := stack.Status.Operation; operation != nil && operation.Outcome == "" {
		holds = append(holds, "has the open operation "+Line(operation.Name)+", which comes before its destroy")
	}
	if hold := approvalHold(stack); hold != "" {
		holds = append(holds, hold)
	}
	if len(stack.Spec.Windows) > 0 {
		holds = append(holds, "has windows, so its destroy starts only while one is open")
	}
	if hold := stallHold(stack); hold != "" {
		holds = append(holds, hold)
	}
	return holds
}

// awaitsDestroy reports whether a deletion of the Stack needs a destroy that has not started yet.
func awaitsDestroy(stack *v1.Stack) bool {
	if !stack.Spec.Destroys() || stack.Abandoned() {
		return false
	}
	if run := stack.Status.CurrentUpdate; run != nil {
		return run.Purpose != v1.PurposeFinalize
	}
	return len(stack.Status.States) > 0
}

func approvalHold(stack *v1.Stack) string {
	plan := stack.Status.PendingPlan
	isDecided := stack.Deleting() && plan != nil && plan.IsFor(stack) && !stack.AwaitsApproval(plan)
	order := gitops.PruneOrderOf(stack)
	switch {
	case isDecided:
		return ""
	case stack.Spec.RequiresApproval():
		return "needs an approval for the plan of its destroy"
	case order == gitops.NoOptions || order == gitops.OtherOptions:
		return "needs an approval for the plan of its destroy, since Argo CD tracks it without " + gitops.PruneLast
	}
	return ""
}

// stallHold leaves out a wait for prerequisites and the rejection of an update, which mean nothing to a destroy.
func stallHold(stack *v1.Stack) string {
	stall := TrueCondition(stack, v1.ConditionStalled)
	switch {
	case len(stack.Status.PendingCreates()) > 0:
		return "has an interrupted create, which has to be imported or discarded before its destroy"
	case stall == nil, stall.Reason == v1.ReasonPrerequisite:
		return ""
	case stack.Deleting():
		return "is stalled with " + Line(stall.Reason)
	case stall.Reason == v1.ReasonRejected:
		return ""
	}
	return "is stalled with " + Line(stall.Reason) + ", which may stop its destroy too"
}

// DestroyIsSuspended reports whether the Stack has been deleted, and the operator says that its destroy waits for it to be resumed.
func DestroyIsSuspended(stack *v1.Stack) bool {
	return stack.Deleting() && SituationOf(stack).Reason == v1.ReasonSuspended
}

// SuspendedVerdict is the verdict on a Stack for which DestroyIsSuspended.
func SuspendedVerdict(stack *v1.Stack) Verdict {
	return Verdict{
		Namespace: stack.Namespace, Stack: stack.Name, Outcome: OutcomeSuspended, Reason: v1.ReasonSuspended,
		Generation: stack.Generation, Request: stack.Request(), Suggestions: Suggestions(stack),
	}
}
