package view

import v1 "github.com/stackjob/stackjob/apis/v1"

// FailedAnswer returns the Stack's last run if an answer about the pending creates has been given, and that run could not get past them, as
// after a mistyped ID. The Stack then retries with the same answer, so it is not stalled at first. The result is nil once a run or a plan has
// a newer answer.
func FailedAnswer(stack *v1.Stack) *v1.LastUpdate {
	answer, _ := stack.Resolution() // An invalid answer is never tried, and the Stack's message says so.
	last := stack.Status.LastUpdate
	if answer == nil || last == nil || last.Reason != v1.ReasonPendingOperations {
		return nil
	}
	if v1.RunSequence(last.Name) <= v1.RunSequence(answer.Run) {
		return nil // That run has only asked the question.
	}
	// The answer is a part of the credentials' digest.
	if current := stack.Status.CurrentUpdate; current != nil && current.CredentialsDigest != last.CredentialsDigest {
		return nil
	}
	plan := stack.Status.PendingPlan
	if plan != nil && v1.RunSequence(plan.Run) > v1.RunSequence(last.Name) && plan.CredentialsDigest != last.CredentialsDigest {
		return nil
	}
	return last
}

// asksAboutCreates reports whether the Stack has stalled with pending creates.
func asksAboutCreates(stack *v1.Stack) bool {
	return len(stack.Status.PendingCreates()) > 0 && TrueCondition(stack, v1.ConditionStalled) != nil
}
