package decide

import (
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// maxCopies limits the list mayBeCopyOf of a state.
const maxCopies = 10

// rememberState updates status.states with what a claimed run did and saw. That field lists the states whose resources have to be
// destroyed when the Stack is deleted.
func (d *draft) rememberState(run *v1.CurrentUpdate, result *protocol.Result) {
	kind, i := protocol.KindOf(run), d.indexOfState(run)
	isNew := i < 0
	if result.Touched && (kind.Access == protocol.OwnsState || (isNew && addsResources(run))) {
		i = d.makeNewestState(run, i)
	}
	if i < 0 {
		return
	}
	state := asSeenBy(run, result, d.Status.States[i])
	d.Status.States[i] = state
	if kind.TakesLock() && result.Before != nil && state.Mismatch == nil && i == len(d.Status.States)-1 {
		d.forgetStaleCopies(run, result.Before.Identity)
	}
	older := d.Status.States[:len(d.Status.States)-1]
	switch {
	case kind.Yields == protocol.YieldsEmptyState && result.Succeeded():
		d.Status.States = slices.DeleteFunc(d.Status.States, func(other v1.State) bool { return other.ID == state.ID })
	case isNew && len(older) > 0:
		d.warn("StateChanged", fmt.Sprintf("Run %s wrote to %s. The resources of %s are still there, and a deletion destroys both.",
			run.Name, describeStates(state), describeStates(older...)))
	}
}

// addsResources reports whether a run can put resources into a state.
func addsResources(run *v1.CurrentUpdate) bool {
	access := protocol.KindOf(run).Access
	return access == protocol.OwnsState || (access == protocol.EditsState && run.Type == v1.OperationRestore)
}

// makeNewestState puts the state that a run has written to at the end of status.states, and returns its index.
// former is the index that the state had, or -1.
func (d *draft) makeNewestState(run *v1.CurrentUpdate, former int) int {
	written := run.Claim.State
	written.Revision, written.SourceID = run.Commit, run.SourceID
	if former >= 0 {
		written.Identity, written.Proven = d.Status.States[former].Identity, d.Status.States[former].Proven
		d.Status.States = slices.Delete(d.Status.States, former, former+1)
	}
	d.Status.States = append(d.Status.States, written)
	return len(d.Status.States) - 1
}

// indexOfState returns where in status.states the state of a claimed run is, or -1.
func (f facts) indexOfState(run *v1.CurrentUpdate) int {
	return slices.IndexFunc(f.Status.States, func(state v1.State) bool {
		if run.StateID != "" {
			return state.ID == run.StateID
		}
		return state.ID == run.Claim.State.ID || f.isAdoptedState(run.Claim.State, state)
	})
}

// asSeenBy updates an entry of status.states with what a run has seen of that state. If the run changed the state and could not look at it
// afterwards, the state is assumed to have resources.
func asSeenBy(run *v1.CurrentUpdate, result *protocol.Result, state v1.State) v1.State {
	if result.Reason == v1.ReasonStateMissing && result.Before != nil {
		state.Mismatch = &v1.Mismatch{Run: run.Name, Identity: result.Before.Identity}
		return state
	}
	see := func(seen *protocol.SeenState) {
		if seen != nil {
			state.Identity, state.Mismatch = seen.Identity, nil
			state.Empty = seen.Contents == protocol.NoResources || seen.Contents == protocol.NoStack
		}
	}
	see(result.Before)
	if protocol.KindOf(run).ChangesState() && result.Touched {
		state.Empty = false
	}
	see(result.After)
	return state
}

// forgetStaleCopies handles a state that has been moved to another backend or name. It drops the old entry from status.states, since a
// destroy at the old place would delete resources that are still in use. An old entry whose identity is unknown stays, but gets the new
// identity in mayBeCopyOf, which its destroy checks first.
func (d *draft) forgetStaleCopies(run *v1.CurrentUpdate, identity string) {
	if identity == "" {
		return
	}
	newest := *newestState(&d.Status)
	var kept []v1.State
	for _, old := range d.Status.States[:len(d.Status.States)-1] {
		if old.Identity == identity {
			d.inform("StateMoved", fmt.Sprintf(
				"Run %s found the state of %s in %s. The old place is a stale copy, and is left alone from now on.",
				run.Name, describeStates(old), describeStates(newest)))
			continue
		}
		if old.Identity == "" && !slices.Contains(old.MayBeCopyOf, identity) && len(old.MayBeCopyOf) < maxCopies {
			old.MayBeCopyOf = append(old.MayBeCopyOf, identity)
		}
		kept = append(kept, old)
	}
	d.Status.States = append(kept, newest)
}

// acceptStates acts on the annotation accept-state. If the named run found no stack, the state's entry is removed from status.states. If
// the run found a different state, the entry takes that state's identity.
func (d *draft) acceptStates() {
	var kept []v1.State
	for _, state := range d.Status.States {
		if found := state.Mismatch; found != nil && acceptsState(d.Stack, found.Run) {
			d.warn("StateAccepted", fmt.Sprintf(
				"What run %s found for %s is accepted. The resources of the former state are left as they are.",
				found.Run, describeStates(state)))
			d.Status.PendingOperations = nil // they belonged to the former state
			if found.Identity == "" {
				continue
			}
			state.Identity, state.Mismatch = found.Identity, nil
		}
		kept = append(kept, state)
	}
	if len(kept) == 0 && len(d.Status.States) > 0 {
		d.endExpiryWithoutState()
	}
	d.Status.States = kept
}

// askAboutState shows that a run did not find the state which the Stack wrote to.
func askAboutState(f facts, last *v1.LastUpdate) *ruling {
	message := fmt.Sprintf("The %s changed nothing (run %s): %s\nOnce the state is back, or the spec leads to it: %s\n"+
		"If what the run found is right, and the former resources are gone or no longer this Stack's: %s%s",
		last.Type, last.Name, last.Message, f.askAgain(last.Name), f.annotate(v1.AnnotationAcceptState, last.Name), f.orAbandon())
	return stall(v1.ReasonStateMissing, message).settle(v1.OutcomeFailed, last.Name, last.LastAttemptedCommit)
}
