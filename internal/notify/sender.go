// Package notify sends notifications to the receivers in a Stack's spec.notify. The operator first records each notification as
// a notice in the Stack's status, so that it survives a restart. This package delivers the notices, and says which have arrived.
package notify

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/view"
)

// Sender delivers notices in the background, so that a slow receiver never delays a Stack.
//
// Each address gets a Stack's notices one at a time, the oldest first. The next notice is sent only when the Stack's status shows that
// the receiver has accepted the previous notice. After a restart, the operator may therefore repeat the latest notice,
// but never an older one.
type Sender struct {
	lifetime     context.Context //nolint:containedctx // A delivery outlives the reconcile that starts it.
	allowedHosts []string
	page         view.Page
	// noticeLife is how long the Sender keeps trying to deliver a notice, counted from when the notice was recorded.
	noticeLife time.Duration
	wake       func(types.NamespacedName)
	http       *http.Client

	mu sync.Mutex
	// queues has a queue for each Stack name and receiver address. A queue is removed as soon as it is empty.
	queues map[types.NamespacedName]map[string]*queue
}

// NewSender returns a Sender that delivers only to the allowed hosts, and only to addresses that the egress rule permits.
// The Sender calls wake with a Stack's name when a receiver has accepted a notice or has a new problem,
// so that the operator updates the Stack's status.
func NewSender(
	ctx context.Context, rule egress.Rule, allowedHosts []string, page view.Page, noticeLife time.Duration, wake func(types.NamespacedName),
) *Sender {
	return &Sender{
		lifetime:     ctx,
		allowedHosts: allowedHosts,
		page:         page,
		noticeLife:   noticeLife,
		wake:         wake,
		http:         newClient(rule),
		queues:       map[types.NamespacedName]map[string]*queue{},
	}
}

// Progress says how far a Stack's pending notices have come. The caller has to write it into the Stack's status and then call
// Offer again, or no further notice is sent.
type Progress struct {
	// Done has the IDs of the notices that every receiver has accepted, or does not want.
	Done []string
	// TakenBy maps the ID of each notice that is not done to the receivers that have accepted it so far.
	TakenBy map[string][]string
	// Problem says what is wrong with a receiver. It never has any part of the receiver's URL, since that URL is a secret.
	Problem string
}

// Offer starts delivering the pending notices in a Stack's status, and stops delivering any notice that is no longer there.
// It returns at once.
func (c *Sender) Offer(stack *v1.Stack, receivers []Receiver) Progress {
	key := types.NamespacedName{Namespace: stack.Namespace, Name: stack.Name}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enqueue(key, stack, receivers)

	pending := pendingNotices(stack)
	progress := Progress{TakenBy: map[string][]string{}, Problem: c.firstProblem(key, receivers)}
	for i, notice := range pending {
		takenBy := slices.Clone(notice.TakenBy)
		done := true
		for _, to := range receivers {
			switch {
			case slices.Contains(takenBy, to.name()):
			case c.hasDeliveredAny(key, stack, pending[i:], to):
				// The notice also counts as taken if the receiver has accepted a later notice.
				// It would now arrive out of order, so it is skipped.
				takenBy = append(takenBy, to.name())
			case to.Wants(notice.Occasion):
				done = false
			}
		}
		if done {
			progress.Done = append(progress.Done, notice.ID)
		} else {
			progress.TakenBy[notice.ID] = takenBy
		}
	}
	return progress
}

func (c *Sender) hasDeliveredAny(key types.NamespacedName, stack *v1.Stack, notices []v1.Notice, to Receiver) bool {
	q := c.queues[key][to.URL]
	return q != nil && slices.ContainsFunc(notices, func(notice v1.Notice) bool { return q.hasDelivered(idOf(stack, notice, to)) })
}

// Forget is called when a Stack has gone. Its remaining notices are still delivered in order, until they expire.
func (c *Sender) Forget(key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for address, q := range c.queues[key] {
		q.stackHasGone()
		c.advance(key, address)
	}
}

// HandOver stops delivering a Stack's notices. It is called when the Stack has moved to another shard, whose operator takes over.
func (c *Sender) HandOver(key types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for address, q := range c.queues[key] {
		q.inStatus = nil
		c.advance(key, address)
	}
}

func pendingNotices(stack *v1.Stack) []v1.Notice {
	if stack.Status.Notices == nil {
		return nil
	}
	return stack.Status.Notices.Pending
}

// enqueue makes the Stack's queues hold exactly the notices that its status says are still to be delivered.
func (c *Sender) enqueue(key types.NamespacedName, stack *v1.Stack, receivers []Receiver) {
	dueByAddress := map[string][]message{}
	for _, notice := range pendingNotices(stack) {
		for _, to := range receivers {
			isDue := to.Wants(notice.Occasion) && !slices.Contains(notice.TakenBy, to.name())
			if isDue && to.addressProblem(c.allowedHosts) == "" {
				dueByAddress[to.URL] = append(dueByAddress[to.URL], c.newMessage(stack, notice, to))
			}
		}
	}
	for address := range dueByAddress {
		if c.queues[key] == nil {
			c.queues[key] = map[string]*queue{}
		}
		if c.queues[key][address] == nil {
			c.queues[key][address] = &queue{}
		}
	}
	for address, q := range c.queues[key] {
		q.setInStatus(stack.UID, dueByAddress[address])
		c.advance(key, address)
	}
}

// firstProblem says what is wrong with the first receiver that has a problem. It is empty if none has.
func (c *Sender) firstProblem(key types.NamespacedName, receivers []Receiver) string {
	for _, to := range receivers {
		problem := to.addressProblem(c.allowedHosts)
		if q := c.queues[key][to.URL]; q != nil && problem == "" {
			problem = q.current.problem
		}
		if problem != "" {
			return fmt.Sprintf("The receiver in the Secret %s %s.", to.SecretName, problem)
		}
	}
	return ""
}

// advance makes sure that the first message of a queue is being delivered, and removes the queue if it is empty.
// The caller holds the lock.
func (c *Sender) advance(key types.NamespacedName, address string) {
	q := c.queues[key][address]
	q.dropFinished()
	next, found := q.first()
	if found && q.current != nil && q.current.id == next.id {
		return
	}
	if q.current != nil {
		q.current.cancel()
	}
	if found {
		q.current = c.startDelivery(key, address, next)
		return
	}
	delete(c.queues[key], address)
	if len(c.queues[key]) == 0 {
		delete(c.queues, key)
	}
}
