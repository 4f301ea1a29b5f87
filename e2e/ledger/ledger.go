package ledger

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"
)

// Ledger is a Cloud in memory.
type Ledger struct {
	mu      sync.Mutex
	changed *sync.Cond
	items   []Item
	lastID  int
	journal Journal
	holds   []Target
	faults  []Fault
}

// New returns an empty ledger.
func New() *Ledger {
	l := &Ledger{}
	l.changed = sync.NewCond(&l.mu)
	return l
}

// edit runs change under the lock, and has every waiting call look again.
func (l *Ledger) edit(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

// await gives up the lock until done holds.
func (l *Ledger) await(ctx context.Context, done func() bool) error {
	defer context.AfterFunc(ctx, func() { l.edit(func() {}) })()
	for ctx.Err() == nil && !done() {
		l.changed.Wait()
	}
	return ctx.Err()
}

// Do makes a created item at once and answers later, as a real cloud does. An update or a delete takes effect at its end.
func (l *Ledger) Do(ctx context.Context, call Call) (Result, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if call.Verb == Check && !l.held(call) && l.fault(call) < 0 {
		return Result{}, nil
	}
	if call.Verb == Create {
		call.Item = l.add(call.Item)
	} else if i := l.find(call.Item.ID); i >= 0 {
		call.Item.Name = l.items[i].Name
	}
	l.record(call, Start)

	due := false
	defer time.AfterFunc(call.Takes, func() { l.edit(func() { due = true }) }).Stop()
	if err := l.await(ctx, func() bool { return l.crashing(call) || due && !l.held(call) }); err != nil {
		return Result{}, err
	}
	if i := l.fault(call); i >= 0 {
		return l.strike(call, i), nil
	}
	return l.finish(call), nil
}

func (l *Ledger) finish(call Call) Result {
	var result Result
	switch i := l.find(call.Item.ID); {
	case call.Verb == Create:
		result.Item = call.Item
	case call.Verb == Read && i >= 0:
		result.Item = l.items[i]
	case call.Verb == Update && i >= 0:
		l.items[i].Value = call.Item.Value
	case call.Verb == Update:
		l.record(call, Failed)
		return Result{Error: missing(call.Item)}
	case call.Verb == Delete:
		l.remove(call.Item.ID)
	}
	l.record(call, End)
	return result
}

func missing(item Item) string { return fmt.Sprintf("the item %s does not exist", item.ID) }

// strike uses up the fault. A create that fails leaves nothing; one that crashes leaves its item.
func (l *Ledger) strike(call Call, i int) Result {
	fault := l.faults[i]
	if fault.Times == 1 {
		l.faults = slices.Delete(l.faults, i, i+1)
	} else if fault.Times > 1 {
		l.faults[i].Times--
	}
	if fault.Crash != "" {
		l.record(call, Crashed)
		return Result{Crash: fault.Crash}
	}
	if call.Verb == Create {
		l.remove(call.Item.ID)
	}
	l.record(call, Failed)
	return Result{Error: fault.Error}
}

func (l *Ledger) record(call Call, phase Phase) {
	l.journal = append(l.journal, call.entry(phase))
	l.changed.Broadcast()
}

func (l *Ledger) held(call Call) bool {
	return slices.ContainsFunc(l.holds, func(t Target) bool { return t.matches(call.Verb, call.Item.Name) })
}

func (l *Ledger) fault(call Call) int {
	return slices.IndexFunc(l.faults, func(f Fault) bool { return f.matches(call.Verb, call.Item.Name) })
}

func (l *Ledger) crashing(call Call) bool {
	i := l.fault(call)
	return i >= 0 && l.faults[i].Crash != ""
}

func (l *Ledger) find(id string) int {
	return slices.IndexFunc(l.items, func(item Item) bool { return item.ID == id })
}

func (l *Ledger) add(item Item) Item {
	l.lastID++
	item.ID = fmt.Sprintf("item-%d", l.lastID)
	l.items = append(l.items, item)
	return item
}

func (l *Ledger) remove(id string) {
	l.items = slices.DeleteFunc(l.items, func(item Item) bool { return item.ID == id })
}

func (l *Ledger) hold(target Target) { l.edit(func() { l.holds = append(l.holds, target) }) }

func (l *Ledger) release(target Target) {
	l.edit(func() {
		l.holds = slices.DeleteFunc(l.holds, func(t Target) bool { return target.matches(t.Verb, t.Item) })
	})
}

// inject puts the fault first, so that the latest word counts.
func (l *Ledger) inject(fault Fault) {
	l.edit(func() { l.faults = slices.Insert(l.faults, 0, fault) })
}

func (l *Ledger) clear(target Target) {
	l.edit(func() {
		l.faults = slices.DeleteFunc(l.faults, func(f Fault) bool { return target.matches(f.Verb, f.Item) })
	})
}

// Reset lifts every hold and fault.
func (l *Ledger) Reset() { l.edit(func() { l.holds, l.faults = nil, nil }) }

func (l *Ledger) set(item Item) Item {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.items, func(other Item) bool { return other.Name == item.Name })
	if i < 0 {
		return l.add(item)
	}
	l.items[i].Value = item.Value
	return l.items[i]
}

func (l *Ledger) drop(name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.items)
	if l.items = slices.DeleteFunc(l.items, func(item Item) bool { return item.Name == name }); len(l.items) == before {
		return fmt.Errorf("the item %q: %w", name, fs.ErrNotExist)
	}
	return nil
}

type expectation struct {
	Target
	Phase Phase
	Nth   int
}

func (l *Ledger) expect(ctx context.Context, e expectation) (Entry, error) {
	if e.Nth < 1 {
		return Entry{}, fmt.Errorf("entries count from 1, not from %d", e.Nth)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.await(ctx, func() bool { return len(l.journal.Of(e.Verb, e.Phase, e.Item)) >= e.Nth }); err != nil {
		return Entry{}, err
	}
	return l.journal.Of(e.Verb, e.Phase, e.Item)[e.Nth-1], nil
}

func snapshot[List ~[]Element, Element any](l *Ledger, list *List) List {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(*list)
}
