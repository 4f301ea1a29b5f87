package view

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// outcomesByWeight has the outcome that matters most first. A plan that awaits approval comes after every other outcome that is not a
// success, so that a pipeline which goes on to an approval knows that nothing else is amiss.
var outcomesByWeight = []Outcome{
	OutcomeFailed, OutcomeRejected, OutcomeTimedOut, OutcomeOvertaken, OutcomeExpired, OutcomePinned, OutcomeAwaitingApproval,
	OutcomeSucceeded, OutcomeDeleted,
}

// OverallOutcome returns the one outcome of a wait for many Stacks. There must be at least one verdict.
func OverallOutcome(verdicts []Verdict) Outcome {
	weightiest := slices.MinFunc(verdicts, func(a, b Verdict) int {
		return cmp.Compare(slices.Index(outcomesByWeight, a.Outcome), slices.Index(outcomesByWeight, b.Outcome))
	})
	return weightiest.Outcome
}

// Summary returns the verdict on one line, without the Stack's name.
func (v Verdict) Summary(timeout time.Duration) string {
	message, _, _ := strings.Cut(v.Message, "\n")
	return Line(strings.TrimSpace(v.describeOutcome(timeout) + ". " + message))
}

// Name returns the name of the Stack that the verdict is about.
func (v Verdict) Name() StackName { return StackName{Namespace: v.Namespace, Stack: v.Stack} }
