package decide

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Outline is what other Stacks need to know of a Stack. The operator keeps it of every Stack, and
// reads a whole Stack only for that Stack's own pass.
type Outline struct {
	Prerequisites []string
	// Behind says why the Stack does not satisfy its dependents. It is empty if it does.
	Behind string
	// FailedForGood says that the Stack has settled as failed, or has expired. Expired says the latter.
	FailedForGood, Expired bool
	// LastRun and LastRunEnd are those of status.lastUpdate.
	LastRun    string
	LastRunEnd time.Time
}

// OutlineOf returns the outline of a Stack.
func OutlineOf(stack *v1.Stack) Outline {
	verdict := stack.Verdict()
	outline := Outline{Behind: behind(stack), Expired: verdict != nil && verdict.Outcome == v1.OutcomeExpired}
	outline.FailedForGood = outline.Expired || (verdict != nil && verdict.Outcome == v1.OutcomeFailed)
	for _, prerequisite := range stack.Spec.Prerequisites {
		outline.Prerequisites = append(outline.Prerequisites, prerequisite.Name)
	}
	if last := stack.Status.LastUpdate; last != nil {
		outline.LastRun, outline.LastRunEnd = last.Name, last.LastResyncTime.Time
	}
	return outline
}

func behind(stack *v1.Stack) string {
	switch last := stack.Status.LastUpdate; {
	case stack.Deleting():
		return "is being deleted"
	case last == nil:
		return "has not finished a run"
	case !last.IsFor(stack):
		return "has a change to apply"
	case stack.Status.Expiry != nil && stack.Status.Expiry.Expired:
		return "has expired"
	case last.State != v1.OutcomeSucceeded:
		return "has failed"
	case !meta.IsStatusConditionTrue(stack.Status.Conditions, v1.ConditionReady):
		return "is not Ready"
	}
	return ""
}
