package decide

import (
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// atOnce is the delay to use when a pass needs another pass to follow immediately. A delay of zero would mean never.
const atOnce = 10 * time.Millisecond

// draft is the Stack's next status while a pass works on it.
type draft struct {
	facts
	events []Event
	// ended is the result of the run whose end this pass has put into the status.
	ended *protocol.Result
	// promotionChanges is when status.promotion may change by itself, or zero.
	promotionChanges time.Time
}

// complete writes the ruling of this pass into the status, and returns the decision.
func (d *draft) complete(next *ruling) Decision {
	d.events = append(d.events, next.events...)
	if next.planIsObsolete {
		d.dropPlan()
	}
	d.rememberPastPlans()
	if next.start != nil {
		d.Status.Sequence++
		d.Status.CurrentUpdate = next.start
	}
	d.notePrerequisitesAsked(next)
	d.warnOfStuckDeletion(next)
	d.show(next)
	d.showNote(v1.ConditionPrerequisiteWaiting, next.prerequisiteWaits.Reason, next.prerequisiteWaits.message())
	d.Status.Settled = next.settled
	if settled := d.Status.Settled; settled != nil {
		settled.Generation, settled.Request = d.Stack.Generation, d.Stack.Request()
	}
	d.Status.ObservedGeneration = d.Stack.Generation
	d.Status.ObservedReconcileRequest = d.Stack.Request()
	d.Status.Window = next.window
	d.noteExports(next)
	removeLeftPreview(d.facts, next)
	next.wakeAt(d.nextExpiryChange())
	d.updateNotices(next)
	for i := range d.Status.Conditions {
		d.Status.Conditions[i].ObservedGeneration = d.Stack.Generation
	}
	d.listNeeds()
	return Decision{
		Status: d.Status, StackOperations: d.stackOpStatuses(next), Events: d.events, Ended: d.ended,
		Action: next.action, Result: next.result, Steps: next.steps,
		WantsSlot: next.wantsSlot, Requests: next.requests, Wake: next.wakeAfter(d.now),
	}
}

func (d *draft) inform(reason, message string) {
	d.events = append(d.events, Event{Reason: reason, Message: message})
}

func (d *draft) warn(reason, message string) {
	d.events = append(d.events, Event{Warning: true, Reason: reason, Message: message})
}
