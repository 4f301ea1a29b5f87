// Package queue shares a limited number of slots for runs among Stacks. Urgent work goes first,
// and within a priority the namespaces take turns.
package queue

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Queue hands out the slots, and keeps the Stacks that wait for one in line. It is safe for concurrent use. It keeps nothing across a
// restart of the operator, so a new Queue must be told of the runs that exist, with Report, before it is asked for a slot.
type Queue struct {
	limit int
	offer func(types.NamespacedName)

	mu sync.Mutex
	// used counts the slots that runs take up, and those that are reserved for a Stack.
	used int
	// busy has the number of slots that each Stack's runs take up.
	busy map[types.NamespacedName]int
	// offered has the Stacks for which a slot is reserved, each with the time at which it began to wait.
	offered map[types.NamespacedName]time.Time
	waiting map[types.NamespacedName]waiter

	urgent, other lane
}

type waiter struct {
	since time.Time
	lane  *lane
}

// lane has the waiting Stacks of one priority.
type lane struct {
	// turns lists the namespaces that have waiting Stacks. The first is served next, and then goes to the end.
	turns []string
	// stacks has each namespace's Stacks in the order of their arrival.
	stacks map[string][]types.NamespacedName
}

// New returns a queue with the given number of slots; zero means no limit. The queue calls
// offer when it has reserved a slot for a waiting Stack, and does not wait for the Stack to take it.
func New(limit int, offer func(types.NamespacedName)) *Queue {
	return &Queue{
		limit:   limit,
		offer:   offer,
		busy:    map[types.NamespacedName]int{},
		offered: map[types.NamespacedName]time.Time{},
		waiting: map[types.NamespacedName]waiter{},
		urgent:  lane{stacks: map[string][]types.NamespacedName{}},
		other:   lane{stacks: map[string][]types.NamespacedName{}},
	}
}

// Acquire reserves a slot for the Stack, and says how long the Stack has waited for it. If no slot is free or other Stacks are
// waiting, it puts the Stack in line instead, and ok is false. A Stack that asks again gets the same slot, until Report says
// that it is no longer waiting.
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
	lane, since := &q.other, now
	if urgent {
		lane = &q.urgent
	}
	if old, inLine := q.waiting[key]; inLine {
		if old.lane == lane {
			return 0, false
		}
		since = old.since
		q.remove(key)
	}
	if len(lane.stacks[key.Namespace]) == 0 {
		lane.turns = append(lane.turns, key.Namespace)
	}
	lane.stacks[key.Namespace] = append(lane.stacks[key.Namespace], key)
	q.waiting[key] = waiter{since: since, lane: lane}
	return 0, false
}

// Report tells the queue how many slots a Stack's runs take up, and whether the Stack still wants another. If it does not, it
// loses its place in line and any slot that is reserved for it. Report then reserves the free slots for the next Stacks in line,
// and calls offer for each.
func (q *Queue) Report(key types.NamespacedName, busy int, waiting bool) {
	q.mu.Lock()
	q.used += busy - q.busy[key]
	q.busy[key] = busy
	if busy == 0 {
		delete(q.busy, key)
	}
	if !waiting {
		q.remove(key)
		if _, kept := q.offered[key]; kept {
			delete(q.offered, key)
			q.used--
		}
	}
	var chosen []types.NamespacedName
	for len(q.waiting) > 0 && q.free() {
		next := q.next()
		q.offered[next] = q.waiting[next].since
		q.remove(next)
		q.used++
		chosen = append(chosen, next)
	}
	q.mu.Unlock()
	for _, key := range chosen {
		q.offer(key)
	}
}

// Leave gives up the Stack's place in line, or the slot that is reserved for it.
func (q *Queue) Leave(key types.NamespacedName) {
	q.mu.Lock()
	busy := q.busy[key]
	q.mu.Unlock()
	q.Report(key, busy, false)
}

// Counts returns how many slots runs take up, and how many Stacks wait. A Stack that has not yet used its reserved slot still waits.
func (q *Queue) Counts() (active, waiting int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.used - len(q.offered), len(q.waiting) + len(q.offered)
}

func (q *Queue) free() bool { return q.limit <= 0 || q.used < q.limit }

// remove takes the Stack out of line, if it is in it.
func (q *Queue) remove(key types.NamespacedName) {
	w, inLine := q.waiting[key]
	if !inLine {
		return
	}
	delete(q.waiting, key)
	lane, namespace := w.lane, key.Namespace
	lane.stacks[namespace] = without(lane.stacks[namespace], key)
	if len(lane.stacks[namespace]) == 0 {
		delete(lane.stacks, namespace)
		lane.turns = without(lane.turns, namespace)
	}
}

// next returns the first Stack of the namespace whose turn it is, and ends that turn. It must not be called if no Stack waits.
func (q *Queue) next() types.NamespacedName {
	lane := &q.urgent
	if len(lane.turns) == 0 {
		lane = &q.other
	}
	namespace := lane.turns[0]
	lane.turns = append(lane.turns[1:], namespace)
	return lane.stacks[namespace][0]
}

func without[T comparable](list []T, item T) []T {
	i := slices.Index(list, item)
	return slices.Delete(list, i, i+1)
}
