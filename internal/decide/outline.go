package decide

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Outline is what other Stacks need to know of a Stack. The operator caches the outline of every Stack, so that a pass over one Stack does
// not have to read the others in full.
type Outline struct {
	Prerequisites []string
	// OutputsFrom names the Stacks whose outputs make this one run when they change.
	OutputsFrom []string
	// Takes lists the outputs of other Stacks that make this one run when they change, for telling a person which Stacks a plan affects. An
	// entry without a key stands for all outputs of its Stack. The list is empty for the Stack of a pull request's preview or a personal
	// preview, and for a deleted Stack, since those deploy nothing.
	Takes []v1.OutputRef
	// Behind says why Stacks that have this one as a prerequisite must wait, such as "has failed". It is empty if they may run.
	Behind string
	// NeedsPerson says that the Stack's dependents will go on waiting until a person acts.
	NeedsPerson bool
	// WaitsFor is AwaitingApproval or Suspended if the Stack waits for that reason, or waits for a prerequisite that does.
	WaitsFor string
	// Settled says that status.settled is about the present input, and Expired that its outcome is expired.
	Settled, Expired bool
	// LastRun and LastRunEnd are the name and the end time of the run in status.lastUpdate.
	LastRun    string
	LastRunEnd time.Time
	// Promotion is nil for a Stack that takes no part in a promotion.
	Promotion *PromotionOutline
}

// OutlineOf returns the outline of a Stack.
func OutlineOf(stack *v1.Stack) Outline {
	verdict := stack.CurrentSettled()
	outline := Outline{Behind: behind(stack), Settled: verdict != nil, Expired: verdict != nil && verdict.Outcome == v1.OutcomeExpired}
	// A Stack that is about to be destroyed waits for its dependents to go. If the dependents simply waited for it too, neither would ever
	// move, so NeedsPerson makes them stall.
	last := stack.Status.LastUpdate
	failedAndKept := keptForDependents(stack) && last != nil && last.State == v1.OutcomeFailed
	failed := verdict != nil && verdict.Outcome == v1.OutcomeFailed
	outline.NeedsPerson = stack.Deleting() || expiryBegun(stack) || failedAndKept || failed || hasRejectedPlan(stack)
	outline.WaitsFor = waitsFor(stack)
	outline.Promotion = promotionOutlineOf(stack)
	for _, prerequisite := range stack.Spec.Prerequisites {
		outline.Prerequisites = append(outline.Prerequisites, prerequisite.Name)
		if prerequisite.RerunOnChange {
			outline.OutputsFrom = append(outline.OutputsFrom, prerequisite.Name)
		}
	}
	for _, ref := range stack.Spec.OutputsRef {
		outline.OutputsFrom = append(outline.OutputsFrom, ref.Stack)
	}
	outline.OutputsFrom = append(outline.OutputsFrom, stack.Status.ExportsFrom...)
	outline.Takes = outputsTakenBy(stack)
	slices.Sort(outline.OutputsFrom)
	outline.OutputsFrom = slices.Compact(outline.OutputsFrom)
	if last != nil {
		outline.LastRun, outline.LastRunEnd = last.Name, last.LastResyncTime.Time
	}
	return outline
}

func waitsFor(stack *v1.Stack) string {
	if stack.Unobserved() {
		return ""
	}
	for _, reason := range []string{v1.ReasonAwaitingApproval, v1.ReasonSuspended} {
		status := &stack.Status
		if showsReason(status, v1.ConditionReconciling, reason) || showsReason(status, v1.ConditionPrerequisiteWaiting, reason) {
			return reason
		}
	}
	return ""
}

func outputsTakenBy(stack *v1.Stack) (taken []v1.OutputRef) {
	if stack.PreviewOf() != "" || stack.Deleting() {
		return nil
	}
	for _, prerequisite := range stack.Spec.Prerequisites {
		if prerequisite.RerunOnChange {
			taken = append(taken, v1.OutputRef{Stack: prerequisite.Name})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(stack.Spec.OutputsRef)) {
		taken = append(taken, stack.Spec.OutputsRef[key])
	}
	return taken
}

func behind(stack *v1.Stack) string {
	switch last := stack.Status.LastUpdate; {
	case stack.Deleting():
		return "is being deleted"
	case hasRejectedPlan(stack):
		return "has a plan that was rejected"
	case last == nil:
		return "has not finished a run"
	case !last.IsFor(stack):
		return "has a change to apply"
	case storedExpiryPhase(&stack.Status) == expired:
		return "has expired"
	case expiryBegun(stack):
		return "has expired, and is partly destroyed"
	case last.State != v1.OutcomeSucceeded:
		return "has failed"
	case !meta.IsStatusConditionTrue(stack.Status.Conditions, v1.ConditionReady) && !keptForDependents(stack):
		return "is not Ready"
	}
	return ""
}

func hasRejectedPlan(stack *v1.Stack) bool {
	verdict := stack.CurrentSettled()
	return verdict != nil && verdict.Outcome == v1.OutcomeRejected
}

// expiryBegun reports whether the last run was the destroy of an expired Stack, and neither the spec nor the
// request annotation has changed since.
func expiryBegun(stack *v1.Stack) bool {
	last := stack.Status.LastUpdate
	return last != nil && last.IsFor(stack) && storedExpiryPhase(&stack.Status) >= expiryFailed
}

// keptForDependents reports whether the Stack's destroy, as at its expiry, is waiting for the Stacks that depend on it to go. The Stack
// still has all its resources meanwhile, so its not being Ready is no reason for them to wait.
func keptForDependents(stack *v1.Stack) bool {
	return showsReason(&stack.Status, v1.ConditionReconciling, v1.ReasonDependentsRemain)
}
