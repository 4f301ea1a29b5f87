// Package queue shares a limited number of slots for runs among Stacks. Urgent work goes first,
// and within a priority the namespaces take turns.
package queue

import (
	"container/list"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Queue is safe for concurrent use. Its state is only a summary of the cluster's: whoever
// creates one tells it of the runs that exist, with Report, before asking it for a slot.
type Queue struct {
	limit int
	// offer tells a waiting Stack that a slot is kept for it.
	offer func(types.NamespacedName)

	mu      sync.Mutex
	used    int
	busy    map[types.NamespacedName]int
	offered map[types.NamespacedName]time.Time
	waiting map[types.NamespacedName]*waiter
	// lanes has the urgent Stacks, then the others.
	lanes [2]lane
}

type waiter struct {
	key     types.NamespacedName
	since   time.Time
	lane    *lane
	element *list.Element
}

// A lane is a ring of namespaces, each with its Stacks in order of arrival.
type lane struct {
	turns      list.List
	namespaces map[string]*namespace
}

type namespace struct {
	waiters list.List
	turn    *list.Element
}

// New returns a queue with the given number of slots; zero means no limit. It calls offer
// without blocking on it being acted on.
func New(limit int, offer func(types.NamespacedName)) *Queue {
	q := &Queue{
		limit: limit, offer: offer, busy: map[types.NamespacedName]int{},
		offered: map[types.NamespacedName]time.Time{}, waiting: map[types.NamespacedName]*waiter{},
	}
	for i := range q.lanes {
		q.lanes[i].namespaces = map[string]*namespace{}
	}
	return q
}

// Acquire keeps a slot for the Stack and says how long it has waited, or else puts it in line.
// Asking again gets the same slot, until Report says whether a run has come of it.
func (q *Queue) Acquire(key types.NamespacedName, urgent bool, now time.Time) (waited time.Duration, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if since, kept := q.offered[key]; kept {
		return now.Sub(since), true
	}
	if len(q.waiting) == 0 && q.free() {
		q.offered[key] = now
		q.used++
		return 0, true
	}
	lane, since := &q.lanes[1], now
	if urgent {
		lane = &q.lanes[0]
	}
	if old := q.waiting[key]; old != nil {
		if old.lane == lane {
			return 0, false
		}
		since = old.since
		q.remove(old)
	}
	q.add(&waiter{key: key, since: since, lane: lane})
	return 0, false
}

// Report says how many slots a Stack's runs take up, and whether it still wants another.
func (q *Queue) Report(key types.NamespacedName, busy int, waiting bool) {
	q.mu.Lock()
	q.used += busy - q.busy[key]
	if q.busy[key] = busy; busy == 0 {
		delete(q.busy, key)
	}
	if !waiting {
		if old := q.waiting[key]; old != nil {
			q.remove(old)
		}
		if _, kept := q.offered[key]; kept {
			delete(q.offered, key)
			q.used--
		}
	}
	var chosen []types.NamespacedName
	for len(q.waiting) > 0 && q.free() {
		next := q.next()
		q.offered[next.key] = next.since
		q.used++
		chosen = append(chosen, next.key)
	}
	q.mu.Unlock()
	for _, key := range chosen {
		q.offer(key)
	}
}

// Leave gives up the Stack's place in line, or the slot that is kept for it.
func (q *Queue) Leave(key types.NamespacedName) {
	q.mu.Lock()
	busy := q.busy[key]
	q.mu.Unlock()
	q.Report(key, busy, false)
}

// Counts returns the slots in use and the Stacks in line.
func (q *Queue) Counts() (active, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.used - len(q.offered), len(q.waiting) + len(q.offered)
}

func (q *Queue) free() bool { return q.limit <= 0 || q.used < q.limit }

func (q *Queue) add(w *waiter) {
	ns := w.lane.namespaces[w.key.Namespace]
	if ns == nil {
		ns = &namespace{}
		ns.turn = w.lane.turns.PushBack(ns)
		w.lane.namespaces[w.key.Namespace] = ns
	}
	w.element = ns.waiters.PushBack(w)
	q.waiting[w.key] = w
}

func (q *Queue) remove(w *waiter) {
	ns := w.lane.namespaces[w.key.Namespace]
	if ns.waiters.Remove(w.element); ns.waiters.Len() == 0 {
		w.lane.turns.Remove(ns.turn)
		delete(w.lane.namespaces, w.key.Namespace)
	}
	delete(q.waiting, w.key)
}

// next takes the first Stack of the namespace whose turn it is. Someone must be waiting.
func (q *Queue) next() *waiter {
	lane := &q.lanes[0]
	if lane.turns.Len() == 0 {
		lane = &q.lanes[1]
	}
	ns := lane.turns.Front().Value.(*namespace)
	lane.turns.MoveToBack(ns.turn)
	first := ns.waiters.Front().Value.(*waiter)
	q.remove(first)
	return first
}
