package controllers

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
	// fairShare is how many Stacks of a namespace may wait for a pass before its others stand back.
	fairShare = 8
	// Both priorities are above that of the check that follows a start.
	usual, crowded = 0, -1
	// soon tells the timers of a run from those of a Stack at rest.
	soon = 10 * time.Second
)

// agenda is the queue of the Stacks that wait for a pass. A commit can wake a thousand of one namespace
// at once, and those of the other namespaces do not wait behind them.
type agenda struct {
	priorityqueue.PriorityQueue[reconcile.Request]

	mu      sync.Mutex
	waiting map[string]sets.Set[string]
}

func newAgenda(name string) *agenda {
	return &agenda{waiting: map[string]sets.Set[string]{}, PriorityQueue: priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) {
		o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second)
	})}
}

func (a *agenda) wake(key types.NamespacedName) { a.Add(reconcile.Request{NamespacedName: key}) }

func (a *agenda) wakeAfter(key types.NamespacedName, delay time.Duration) {
	a.AddWithOpts(priorityqueue.AddOpts{After: delay}, reconcile.Request{NamespacedName: key})
}

func (a *agenda) Add(request reconcile.Request) { a.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (a *agenda) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, request := range requests {
		own := options
		own.Priority = new(a.priority(options, request))
		a.PriorityQueue.AddWithOpts(own, request)
	}
}

func (a *agenda) priority(options priorityqueue.AddOpts, request reconcile.Request) int {
	switch {
	case options.After > soon: // a waiting Stack's priority can only rise, and this one may yet be woken with a crowd
		return crowded
	case options.After > 0 || options.RateLimited: // whatever the priority of the pass before
		return usual
	case options.Priority != nil: // the check that follows a start
		return *options.Priority
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting[request.Namespace] == nil {
		a.waiting[request.Namespace] = sets.Set[string]{}
	}
	if a.waiting[request.Namespace].Insert(request.Name).Len() > fairShare {
		return crowded
	}
	return usual
}

func (a *agenda) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	request, priority, shutdown = a.PriorityQueue.GetWithPriority()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting[request.Namespace].Delete(request.Name).Len() == 0 {
		delete(a.waiting, request.Namespace)
	}
	return request, priority, shutdown
}
