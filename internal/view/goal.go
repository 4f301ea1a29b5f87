package view

import (
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Outcome says how a wait for a Stack has ended. OutcomeOvertaken means that the Stack was deleted during the wait, or that a newer change
// has superseded Goal.Request. OutcomePinned means that the Stack is ready, but is pinned at a commit and does not follow its source.
// OutcomeExpired means that its resources have been destroyed under spec.expireAfter.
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

// Goal says what a person waits for. The zero value waits until nothing more will happen without a person: the Stack is ready, has failed,
// has expired or is gone, or its plan awaits approval or was rejected. It goes on while a commit awaits promotion.
type Goal struct {
	// Request, if set, is the value of the request annotation whose outcome the person wants. The wait ends with OutcomeOvertaken if the
	// annotation has another value, or if the spec changes.
	Request string
	// Deleted waits until the Stack is gone, and ignores its status until its deletion has begun. The wait still ends early if, for
	// example, the destroy keeps failing or its plan awaits approval.
	Deleted bool
	// ThroughApproval keeps waiting while a plan awaits approval.
	ThroughApproval bool
	// NewRun ignores the Stack's status until another run has started.
	NewRun bool
	// Pin is the commit that the person has just rolled back to. If the Stack is ready and pinned at this commit,
	// the outcome is OutcomeSucceeded and not OutcomePinned.
	Pin string
	// Revision is the commit that the person's decision is about. If the Stack is ready at this commit, the wait ends although a newer
	// commit awaits promotion.
	Revision string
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
	case phase == PhaseReady && g.awaitsPromotion(stack):
		return OutcomeOpen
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

// awaitsPromotion reports whether a ready Stack has succeeded only for an earlier commit than the one that the person may be waiting for.
func (g Goal) awaitsPromotion(stack *v1.Stack) bool {
	isAtGoal := g.Revision != "" && stack.Status.Settled.Revision == g.Revision
	return holdsCommitBack(stack) && !isAtGoal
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

// Overtakes reports whether the generation or the request annotation differs between two versions of a Stack, which means that a newer
// change has superseded the one that the earlier version asked for.
func Overtakes(now, before *v1.Stack) bool {
	return now.Generation != before.Generation || now.Request() != before.Request()
}
