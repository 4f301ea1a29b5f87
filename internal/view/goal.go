package view

import (
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Outcome says how a wait for a Stack has ended.
type Outcome string

const (
	OutcomeSucceeded        Outcome = "succeeded"
	OutcomeDeleted          Outcome = "deleted"
	OutcomeFailed           Outcome = "failed"
	OutcomeAwaitingApproval Outcome = "awaiting-approval"
	OutcomeRejected         Outcome = "rejected"
	OutcomeTimedOut         Outcome = "timed-out"
	OutcomeOvertaken        Outcome = "overtaken"
	OutcomePinned           Outcome = "pinned"
	OutcomeExpired          Outcome = "expired"
	// OutcomeMissing means that the Stack did not exist when the wait began. The person gets an error for it, not a Verdict.
	OutcomeMissing Outcome = "missing"
	// OutcomeOpen means that the wait goes on.
	OutcomeOpen Outcome = ""
)

// Goal says what a person waits for. The zero value waits until the Stack has succeeded, has failed or awaits approval.
type Goal struct {
	// Request, if set, is a value of the request annotation. The wait ends with OutcomeOvertaken if the annotation gets another value,
	// or the spec changes.
	Request string
	// Deleted waits until the Stack is gone.
	Deleted bool
	// ThroughApproval keeps waiting while a plan awaits approval.
	ThroughApproval bool
	// NewRun ignores the Stack's status until another run has started.
	NewRun bool
	// Pin is the commit that the person has just rolled back to. If the Stack is ready and pinned at this commit,
	// the outcome is OutcomeSucceeded and not OutcomePinned.
	Pin string
}

// Judge decides whether a wait is over. The argument first is the Stack as it was when the wait began, and now is the Stack as
// it is now. Each is nil if the Stack did not exist at that time. Judge returns a message only if the Stack's own conditions
// do not explain the outcome.
func (g Goal) Judge(first, now *v1.Stack) (outcome Outcome, message string) {
	if now == nil || now.UID != first.UID {
		return g.judgeGone(first)
	}
	switch {
	case g.Deleted && !now.Deleting():
		return OutcomeOpen, ""
	case g.NewRun && now.Status.Sequence == first.Status.Sequence:
		return OutcomeOpen, ""
	case g.Request != "" && now.Request() != g.Request:
		return OutcomeOvertaken, fmt.Sprintf("Its request is %q, not %q.", Line(now.Request()), g.Request)
	case g.Request != "" && now.Generation != first.Generation:
		return OutcomeOvertaken, fmt.Sprintf("It went from generation %d to %d.", first.Generation, now.Generation)
	}
	return g.judgePhase(now), ""
}

func (g Goal) judgeGone(first *v1.Stack) (outcome Outcome, message string) {
	switch {
	case g.Deleted:
		return OutcomeDeleted, ""
	case first == nil:
		return OutcomeMissing, ""
	case first.Deleting():
		return OutcomeDeleted, ""
	}
	return OutcomeOvertaken, "It was deleted during the wait."
}

func (g Goal) judgePhase(stack *v1.Stack) Outcome {
	phase := PhaseOf(stack)
	switch {
	case phase == PhaseReady && stack.Pin() != "" && stack.Pin() != g.Pin:
		return OutcomePinned
	case phase == PhaseReady:
		return OutcomeSucceeded
	case phase == PhaseRejected:
		return OutcomeRejected
	case phase == PhaseExpired:
		return OutcomeExpired
	case phase == PhaseFailed, phase == PhaseStalled && destroyKeepsFailing(stack):
		return OutcomeFailed
	case phase == PhaseAwaitingApproval && !g.ThroughApproval:
		return OutcomeAwaitingApproval
	}
	return OutcomeOpen
}

// destroyKeepsFailing reports whether the destroy of a deleted or expiring Stack has stalled. The operator retries a destroy
// without end, so such a Stack never reaches PhaseFailed, and a wait would otherwise last until its timeout.
func destroyKeepsFailing(stack *v1.Stack) bool {
	last := stack.Status.LastUpdate
	if last == nil || last.State != v1.OutcomeFailed || !StalledBy(stack, last.Reason) {
		return false
	}
	expiry := stack.Status.Expiry
	return stack.Deleting() || (expiry != nil && expiry.FailedRun == last.Name)
}

// Overtakes reports whether the spec or the request annotation differs between two versions of a Stack.
func Overtakes(now, before *v1.Stack) bool {
	return now.Generation != before.Generation || now.Request() != before.Request()
}
