package view

import (
	"cmp"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// WaitingCommit returns the commit that has yet to pass the Stack's spec.promoteAfter, or "" if none waits.
func WaitingCommit(stack *v1.Stack) string {
	if stack.Status.Promotion == nil || stack.Deleting() {
		return ""
	}
	return stack.Status.Promotion.Waiting
}

// holdsCommitBack reports whether only spec.promoteAfter keeps the Stack from a newer commit. A pinned Stack would not take that anyway.
func holdsCommitBack(stack *v1.Stack) bool { return WaitingCommit(stack) != "" && stack.Pin() == "" }

// DescribeWaitingCommit returns a sentence that says which commit waits, for what and until when. A commit must be waiting.
func DescribeWaitingCommit(stack *v1.Stack) string {
	promotion := stack.Status.Promotion
	return Line("The commit " + ShortRevision(promotion.Waiting) + " awaits promotion: " + promotion.WaitsFor + ".")
}

func describePromotion(stack *v1.Stack) string {
	if WaitingCommit(stack) == "" {
		return "no commit waits"
	}
	return DescribeWaitingCommit(stack)
}

// lookAtGates suggests a look at each Stack in spec.promoteAfter. It leaves out those of other namespaces, which a Suggestion cannot name.
func lookAtGates(stack *v1.Stack) []Suggestion {
	var suggestions []Suggestion
	for _, gate := range gateStacks(stack) {
		if gate.Namespace == stack.Namespace {
			suggestions = append(suggestions, Suggestion{Verb: VerbStatus, Stack: gate.Stack, Why: "see how the commit fares there"})
		}
	}
	return suggestions
}

// gateStacks names the Stacks in spec.promoteAfter.
func gateStacks(stack *v1.Stack) (names []StackName) {
	for _, gate := range stack.Spec.PromoteAfter {
		if gate.Stack != "" {
			names = append(names, StackName{Namespace: cmp.Or(gate.Namespace, stack.Namespace), Stack: gate.Stack})
		}
	}
	return names
}
