package stack

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// fairShare is how many Stacks of one namespace may wait for a pass with the usual priority. Any more get a lower one.
	fairShare = 8
	// Both of these priorities are higher than the one that Stacks get for their first pass after the operator has started.
	usual, crowded = 0, -1
	// soon separates short timers, which follow a run in progress and get the usual priority, from long ones such as a resync.
	soon = 10 * time.Second
)

// fairQueue is the queue of the Stacks that wait for a pass. A commit can wake a thousand Stacks of one namespace at once, and this queue
// keeps the Stacks of other namespaces from waiting behind them.
type fairQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]

	mu      sync.Mutex
	waiting map[string]sets.Set[string]
}

func newFairQueue(name string) *fairQueue {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second)
	inner := priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = backoff })
	return &fairQueue{PriorityQueue: inner, waiting: map[string]sets.Set[string]{}}
}

func (q *fairQueue) wake(key types.NamespacedName) { q.Add(reconcile.Request{NamespacedName: key}) }

func (q *fairQueue) wakeAfter(key types.NamespacedName, delay time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: delay}, reconcile.Request{NamespacedName: key})
}

func (q *fairQueue) Add(request reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (q *fairQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, request := range requests {
		own := options
		own.Priority = new(q.priority(options, request))
		q.PriorityQueue.AddWithOpts(own, request)
	}
}

func (q *fairQueue) priority(options priorityqueue.AddOpts, request reconcile.Request) int {
	switch {
	case options.After > soon:
		// The queue never lowers the priority of a waiting Stack. With a high priority here, the Stack would jump the line
		// if a commit woke it before its timer.
		return crowded
	case options.After > 0 || options.RateLimited: // a run's timer or a retry, whatever priority the pass before had
		return usual
	case options.Priority != nil: // controller-runtime sets a low priority for the objects that it finds at the start
		return *options.Priority
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting[request.Namespace] == nil {
		q.waiting[request.Namespace] = sets.Set[string]{}
	}
	if q.waiting[request.Namespace].Insert(request.Name).Len() > fairShare {
		return crowded
	}
	return usual
}

func (q *fairQueue) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	request, priority, shutdown = q.PriorityQueue.GetWithPriority()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting[request.Namespace].Delete(request.Name).Len() == 0 {
		delete(q.waiting, request.Namespace)
	}
	return request, priority, shutdown
}
