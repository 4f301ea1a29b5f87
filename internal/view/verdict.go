package view

import (
	"cmp"
	"fmt"
	"time"
)

// OutcomeSuspended ends a teardown at a Stack whose destroy waits for it to be resumed. Any other wait goes on through a suspension.
const OutcomeSuspended Outcome = "suspended"

// Verdict is the result of a wait for a Stack. `stackjob wait` prints it.
type Verdict struct {
	Namespace string  `json:"namespace"`
	Stack     string  `json:"stack"`
	Outcome   Outcome `json:"outcome"`
	Reason    string  `json:"reason,omitempty"`
	Message   string  `json:"message,omitempty"`
	// Generation and Request are the values that the Stack had when it was last seen.
	Generation int64  `json:"generation,omitempty"`
	Request    string `json:"request,omitempty"`
	// Overtaken says that the Stack's generation or its request annotation has changed during the wait, so that the outcome may be that of
	// a newer change. It is always true with OutcomeOvertaken, and never with Goal.Deleted.
	Overtaken   bool         `json:"overtaken"`
	Plan        string       `json:"plan,omitempty"`
	Run         *Run         `json:"run,omitempty"`
	Suggestions []Suggestion `json:"-"`
}

// Describe returns the verdict as text for a person, without its suggestions. The text names the timeout if the wait has timed out.
func (v Verdict) Describe(timeout time.Duration) string {
	text := "Stack " + v.Stack + " " + v.describeOutcome(timeout) + ".\n"
	if v.Message != "" {
		text += Indent(v.Message) + "\n"
	}
	if v.Run != nil && v.Run.Plan != nil {
		for _, note := range v.Run.Plan.Notes() {
			text += Indent(note) + "\n"
		}
	}
	return text
}

func (v Verdict) describeOutcome(timeout time.Duration) string {
	switch v.Outcome {
	case OutcomeSucceeded:
		return "succeeded" + v.Run.CountsSuffix()
	case OutcomeDeleted:
		return "is gone" + v.Run.CountsSuffix()
	case OutcomeFailed:
		return "failed: " + cmp.Or(v.Reason, "no reason given")
	case OutcomeAwaitingApproval:
		return "awaits approval of the plan " + v.Plan + v.Run.CountsSuffix()
	case OutcomeRejected:
		return "has a plan that was rejected"
	case OutcomeTimedOut:
		return fmt.Sprintf("has not settled after %s", timeout)
	case OutcomePinned:
		return "is pinned, so no newer revision was deployed"
	case OutcomeSuspended:
		return "is suspended, so its destroy does not start"
	case OutcomeExpired:
		return "has expired"
	case OutcomeOvertaken:
		return "was overtaken by a newer change"
	}
	return string(v.Outcome)
}
