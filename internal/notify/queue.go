package notify

import (
	"k8s.io/apimachinery/pkg/types"
)

// A queue has the messages for one Stack name and one address, the oldest first. It is protected by Sender.mu.
type queue struct {
	// ofGoneStacks has the messages of Stacks that have been deleted. No status can record their delivery, so each is dropped as
	// soon as its delivery is over.
	ofGoneStacks []message
	// inStatus has the messages of the Stack that has this name now.
	// Each stays in the queue for as long as the Stack's status lists it as due.
	inStatus []message
	// current is the delivery of the first message.
	current *delivery
}

// setInStatus replaces the messages of the present Stack. If the queue has messages of an earlier Stack of the same name, those are
// kept and go first.
func (q *queue) setInStatus(stack types.UID, due []message) {
	if len(q.inStatus) > 0 && q.inStatus[0].id.stack != stack {
		q.stackHasGone()
	}
	// A new notice should not have to wait for the long backoff of an old notice, so the old notice is tried again now.
	if len(due) > len(q.inStatus) && q.current != nil {
		q.current.hurry()
	}
	q.inStatus = due
}

func (q *queue) stackHasGone() {
	q.ofGoneStacks = append(q.ofGoneStacks, q.inStatus...)
	q.inStatus = nil
}

// dropFinished drops the first message if its Stack has gone and its delivery is over.
func (q *queue) dropFinished() {
	for len(q.ofGoneStacks) > 0 && q.current.id == q.ofGoneStacks[0].id && q.current.outcome != trying {
		q.ofGoneStacks = q.ofGoneStacks[1:]
	}
}

func (q *queue) first() (m message, found bool) {
	switch {
	case len(q.ofGoneStacks) > 0:
		return q.ofGoneStacks[0], true
	case len(q.inStatus) > 0:
		return q.inStatus[0], true
	}
	return message{}, false
}

// hasDelivered reports whether the receiver has accepted this message, and the Stack's status does not show that yet.
func (q *queue) hasDelivered(id messageID) bool {
	return q.current.id == id && q.current.outcome == taken
}
