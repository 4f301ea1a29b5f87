package decide

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// awaitSharers delays a destroy for one pass if this pass has only just learned of the state, or of its identity. The controller used the
// stored status to search for Stacks that share a state, so it has not searched for this state yet.
func awaitSharers(f facts) *ruling {
	state := newestState(&f.Status)
	for _, stored := range f.Stack.Status.States {
		if stored.ID == state.ID && stored.Identity == state.Identity {
			return nil
		}
	}
	return progress(v1.ReasonProcessing, "Looking for other Stacks that write to "+describeStates(*state)+".").wakeAt(f.now.Add(atOnce))
}

// Sharer is another Stack that writes to the same state, or is about to. A Stack that is being deleted does not count.
type Sharer struct {
	types.NamespacedName
	// Stack is set if the sharer could take over the state, which requires that the Stack being decided is deleted, and that both are
	// in one namespace. It must be read from the API server and not from the cache. Otherwise two Stacks that are deleted together
	// could each leave the state to the other.
	Stack *v1.Stack
}

// writtenAt returns the sharer's newest state if it has the same backend, project and stack as the given state, and otherwise nil.
func (s Sharer) writtenAt(state v1.State) *v1.State {
	if s.Stack == nil || len(s.Stack.Status.States) == 0 {
		return nil
	}
	theirs := newestState(&s.Stack.Status)
	if theirs.Mismatch != nil || locationID(*theirs) != locationID(state) {
		return nil
	}
	return theirs
}

// hasTakenOver reports whether the sharer has written to this very state, and so will destroy it one day. The identities
// must match too, since one URL can lead to two volumes, and one stack name to two organizations.
func (s Sharer) hasTakenOver(state v1.State) bool {
	theirs := s.writtenAt(state)
	return theirs != nil && theirs.Identity != "" && (theirs.Identity == state.Identity || state.Empty)
}

// handOver drops the states of a deleted Stack that another Stack has taken over, as after a rename.
func (d *draft) handOver() {
	// Only this Stack knows of an interrupted create that Pulumi's state does not list. The Stack therefore keeps its states until a person
	// has said whether the resource exists.
	if !d.Stack.Spec.Destroys() || len(protocol.Unlisted(d.Status.PendingCreates())) > 0 {
		return
	}
	var kept []v1.State
	for _, state := range d.Status.States {
		sharers := d.Sharers[state.ID]
		i := slices.IndexFunc(sharers, func(sharer Sharer) bool { return sharer.hasTakenOver(state) })
		if i < 0 {
			kept = append(kept, state)
			continue
		}
		d.inform("HandedOver",
			fmt.Sprintf("The Stack %s has taken over %s, so nothing is destroyed there.", sharers[i].Name, describeStates(state)))
	}
	d.Status.States = kept
}

// spareSharedState blocks a destroy while another Stack writes to the same state, because the destroy would delete that Stack's resources.
func spareSharedState(f facts, destroy v1.CurrentUpdate) *ruling {
	state := *newestState(&f.Status)
	sharers := f.Sharers[state.ID]
	if len(sharers) == 0 {
		return nil
	}
	for _, sharer := range sharers {
		if sharer.Stack != nil && sharer.Stack.CurrentSettled() == nil {
			return progress(v1.ReasonAwaitingHandover, fmt.Sprintf("Nothing is destroyed, because the Stack %s is about to take over %s. "+
				"This Stack goes once that one has written to it. If the resources should go, delete that Stack too.%s",
				sharer.Name, describeStates(state), f.orAbandon()))
		}
	}
	// A handover needs the state's identity. If the identity is unknown, a plan of the destroy is run,
	// which reports it and changes nothing.
	writtenTo := slices.ContainsFunc(sharers, func(sharer Sharer) bool { return sharer.writtenAt(state) != nil })
	if writtenTo && state.Identity == "" && f.planFor(destroy) == nil {
		destroy.Purpose = v1.PurposePlan
		return start(f, destroy)
	}
	return stallShared(f, state)
}

func stallShared(f facts, state v1.State) *ruling {
	var names []string
	for _, other := range f.Sharers[state.ID] {
		if other.Namespace == f.Stack.Namespace {
			names = append(names, "the Stack "+other.Name)
		} else { // a person who may read this Stack may have no right to know the names in another namespace
			names = append(names, "a Stack in another namespace")
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return stallForNow(v1.ReasonStateShared, fmt.Sprintf("Nothing is destroyed, because %s is also written to, or about to be, by %s. "+
		"If the resources should go, delete that Stack too. If it takes this one's place, abandon this one.%s",
		describeStates(state), strings.Join(names[:min(len(names), 10)], " and "), f.orAbandon()))
}
