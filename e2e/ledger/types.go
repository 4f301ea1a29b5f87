// Package ledger is a small cloud that keeps a journal of every call, so that a test can count what really
// happened without trusting Pulumi's state, and can hold, fail or crash a call without a clock.
// The command pulumi-resource-ledger is its Pulumi provider.
package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Item is an object in the cloud. Every create makes a new one, so a duplicate shows as two items of one name.
type Item struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Verb is what a call does.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
	// Read is a refresh or an import.
	Read Verb = "read"
	// Check comes for each item of a program, in a preview too. It is journalled only when a test steers it.
	Check Verb = "check"
	// Cancel is Pulumi asking the provider to stop. It names no item, and stops nothing.
	Cancel Verb = "cancel"
)

// Phase is how far a call has come. A call whose pod was killed has a Start and nothing more.
type Phase string

// The phases.
const (
	Start   Phase = "start"
	End     Phase = "end"
	Failed  Phase = "failed"
	Crashed Phase = "crashed"
)

// Crash is a way to die in the middle of a call.
type Crash string

// The ways to crash.
const (
	ProviderPanics Crash = "provider-panics"
	ProviderExits  Crash = "provider-exits"
	// KillCLI sends SIGKILL to the Pulumi CLI and not to whatever started it.
	KillCLI Crash = "kill-cli"
	// KillPod sends SIGKILL to every process of the pod, which must have shareProcessNamespace.
	KillPod Crash = "kill-pod"
)

// AnyItem in place of an item's name matches all.
const AnyItem = ""

// Entry is a line of the journal.
type Entry struct {
	Time  time.Time `json:"time"`
	Verb  Verb      `json:"verb"`
	Phase Phase     `json:"phase"`
	Item  string    `json:"item,omitempty"`
	ID    string    `json:"id,omitempty"`
	Pod   string    `json:"pod"`
}

func (e Entry) String() string {
	return fmt.Sprintf("%s %s %s %s (%s) by %s", e.Time.Format("15:04:05.000"), e.Verb, e.Phase, e.Item, e.ID, e.Pod)
}

// Journal is a list of entries, oldest first.
type Journal []Entry

// Of returns the entries of one verb, phase and item.
func (j Journal) Of(verb Verb, phase Phase, item string) Journal {
	return slices.DeleteFunc(slices.Clone(j), func(e Entry) bool {
		return e.Phase != phase || !(Target{verb, item}).matches(e.Verb, e.Item)
	})
}

// Changes returns the entries of creates, updates and deletes.
func (j Journal) Changes() Journal {
	return slices.DeleteFunc(slices.Clone(j), func(e Entry) bool {
		return e.Verb != Create && e.Verb != Update && e.Verb != Delete
	})
}

// Target selects calls.
type Target struct {
	Verb Verb
	Item string
}

func (t Target) matches(verb Verb, item string) bool {
	return t.Verb == verb && (t.Item == AnyItem || t.Item == item)
}

// Fault makes calls go wrong, with either an Error or a Crash.
type Fault struct {
	Target
	Error string
	Crash Crash
	// Times is how many calls it takes. Zero means all, until it is cleared.
	Times int
}

// Call is a provider's request.
type Call struct {
	Verb Verb
	Item Item
	Pod  string
	// Takes is the least time between the call's start and its end.
	Takes time.Duration
}

func (c Call) entry(phase Phase) Entry {
	return Entry{Time: time.Now(), Verb: c.Verb, Phase: phase, Item: c.Item.Name, ID: c.Item.ID, Pod: c.Pod}
}

// Result is the cloud's answer. Item is set by a create, and by a read that finds it.
type Result struct {
	Item  Item
	Error string
	Crash Crash
}

// Cloud is what the provider talks to.
type Cloud interface {
	Do(context.Context, Call) (Result, error)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
