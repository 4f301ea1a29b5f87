package protocol

import (
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// SeenState is what a run found in the backend under its stack's name. A nil *SeenState means that the run ended before it looked.
type SeenState struct {
	Contents Contents `json:"contents"`
	// Identity is the creation time of the stack's root resource, which survives export, import and rename. It is empty if the state has no
	// root resource, or if an old version of Pulumi created that resource without recording the time.
	Identity string `json:"identity,omitempty"`
}

// Contents is what a backend has under a stack's name.
type Contents string

// The contents. Any other value counts as HasResources.
const (
	// NoStack means that the backend has no such stack. A backend gives the same answer to someone who may not see the stack.
	NoStack Contents = "no-stack"
	// NoResources is a stack with nothing but its root resource and providers, if it has even those, and with no pending operation.
	NoResources  Contents = "no-resources"
	HasResources Contents = "resources"
)

// Match is how a SeenState compares with what the Stack remembers.
type Match int

// The matches.
const (
	// Expected means that the run found the state that the Stack wrote to. If the Stack had no resources there, any state is Expected.
	Expected Match = iota
	// Missing says that there is no stack, although the Stack left resources in one.
	Missing
	// Another says that the stack's identity differs from that of the stack in which the Stack left resources.
	Another
	// StaleCopy is a state that has since been moved, and so must not be destroyed from here.
	StaleCopy
	// Emptied says that the stack is empty, although the Stack left resources in it. Only its history tells whether they were
	// destroyed, or the stack was removed and made again.
	Emptied
)

// Judge compares the state that a run finds, before it changes anything, with what the Stack remembers of that state. The argument
// retained says that the state has retained files. An update writes those files before it runs Pulumi, so if there are none, no
// update got as far as creating anything.
func (r *Request) Judge(stateID, project string, seen SeenState, retained bool) Match {
	ofState := func(dead v1.DeadRun) bool { return dead.StateID == stateID }
	switch known := r.Known(stateID, project); {
	case r.Target != nil && slices.Contains(r.Target.State.MayBeCopyOf, seen.Identity):
		return StaleCopy
	case known == nil || known.Empty:
		return Expected
	case seen.Contents == NoStack && known.ID == stateID && neverSeen(known) && !retained && slices.ContainsFunc(r.DeadRuns, ofState):
		return Expected // the first update was killed before it had created the stack
	case seen.Contents == NoStack:
		return Missing
	case known.Identity != "" && seen.Identity != "" && seen.Identity != known.Identity && !r.madeByDeadRun(stateID, seen.Identity):
		return Another
	case seen.Contents == NoResources && seen.Identity == "" && !neverSeen(known):
		return Emptied
	}
	return Expected
}

// neverSeen reports whether no run has confirmed that a state exists.
func neverSeen(state *v1.State) bool { return state.Identity == "" && !state.Proven }

// Known returns the Stack's entry in status.states for the state that a run works on. It is nil if the Stack has not written there.
func (r *Request) Known(stateID, project string) *v1.State {
	if t := r.Target; t != nil && (t.State.ID != v1.AdoptedStateID || t.State.Proven) {
		return &t.State
	}
	i := slices.IndexFunc(r.States, func(state v1.State) bool {
		adopted := state.ID == v1.AdoptedStateID && state.Stack == r.Stack && (state.Project == "" || state.Project == project)
		return state.ID == stateID || adopted
	})
	if i < 0 {
		return nil
	}
	return &r.States[i]
}

// madeByDeadRun reports whether the state with this identity was created while a killed run of this Stack was running. That
// run could not report the new identity.
func (r *Request) madeByDeadRun(stateID, identity string) bool {
	created, err := time.Parse(time.RFC3339Nano, identity)
	return err == nil && slices.ContainsFunc(r.DeadRuns, func(dead v1.DeadRun) bool {
		return dead.StateID == stateID && !created.Before(dead.Since.Time) && created.Before(dead.Until.Add(time.Second))
	})
}
