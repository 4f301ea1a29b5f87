package decide

import (
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A person can reject a plan until a run has begun to apply it. The Stack's own plan then stays in status.pendingPlan, so that
// the Stack does not plan the same input again. The plan of a StackOperation ends that StackOperation.

// maxNameBytes bounds the name of a person in the status.
const maxNameBytes = 200

// rejectionOf returns the rejection of a plan, with its text made fit for the status, or nil if the plan has none.
func (f facts) rejectionOf(plan *v1.Plan) *v1.Rejection {
	rejection := f.current().RejectionOf(plan)
	if rejection == nil {
		return nil
	}
	return &v1.Rejection{By: protocol.Line(rejection.By, maxNameBytes), Reason: protocol.Line(rejection.Reason, v1.MaxRejectionReason)}
}

// followsRejectedPlan reports whether a run is held to a plan that has been rejected since the run started.
func (f facts) followsRejectedPlan(run *v1.CurrentUpdate) bool {
	return f.rejectionOf(f.Status.PlanToFollow(run.PlanID)) != nil
}

// stallOnRejection shows the rejection of the Stack's own plan. A deleted Stack keeps its finalizer, since its resources remain.
func stallOnRejection(f facts, plan *v1.Plan) *ruling {
	message := f.describeRejection(plan) + "\n"
	switch {
	case f.Stack.Deleting():
		message += "The Stack and its resources stay. To plan the destroy again: " + f.askAgain(plan.Run) + f.orAbandon()
	case f.expiring():
		message += "The resources stay. To put the expiry off, set the annotation " + v1.AnnotationExpireAt + " to a later time. " +
			"To update the Stack and restart the clock: " + f.askAgain(plan.Run)
	default:
		message += "A new revision or an edit makes a new plan, and so does: " + f.askAgain(plan.Run)
	}
	return stall(v1.ReasonRejected, message).settle(v1.OutcomeRejected, plan.Run, plan.Revision)
}

func (f facts) describeRejection(plan *v1.Plan) string {
	return fmt.Sprintf("The plan %s of the %s (%s) was %s",
		plan.ID, plan.Operation, protocol.DescribeChanges(plan.Changes), f.rejectionOf(plan).Describe())
}
