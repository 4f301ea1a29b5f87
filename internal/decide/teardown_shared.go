package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Two Stacks come to share a state when one is renamed in git, or an overlay is copied. Each live
// Stack bears marks for the state that it writes to, and a deleted Stack looks for those of its own.

// Place is where a Stack's source is, as far as its spec says.
type Place struct {
	SourceID string
	// Global says that the same SourceID means the same project in every namespace, as with git.
	Global bool
}

// Marks returns the marks that a Stack bears.
func Marks(stack *v1.Stack, source Place) (marks []string) {
	if stack.Deleting() || stack.Spec.Operation() == v1.OperationPreview || OutlineOf(stack).Expired {
		return nil
	}
	status := &stack.Status
	if n := len(status.States); n > 0 && status.States[n-1].Identity != "" {
		marks = append(marks, status.States[n-1].Identity, placeMark("known", stack, status.States[n-1]))
	} else if n > 0 {
		marks = append(marks, placeMark("unknown", stack, status.States[n-1]))
	}
	switch run := OwnRun(status); {
	case run != nil && run.Claim != nil && protocol.KindOf(run).OwnsState:
		if !slices.ContainsFunc(status.States, func(state v1.State) bool { return state.ID == run.Claim.State.ID }) {
			marks = append(marks, placeMark("unknown", stack, run.Claim.State))
		}
	case len(status.States) == 0 || status.LastUpdate == nil || status.LastUpdate.Generation != stack.Generation ||
		status.States[len(status.States)-1].ID == v1.AdoptedStateID:
		marks = append(marks, aimMark(stack, source, stack.Spec.Backend, stack.Spec.StackName())) // no run has shown yet where its spec leads
	}
	return marks
}

// MarksSought returns the marks of the Stacks that would lose their resources if this one destroyed the state.
func MarksSought(stack *v1.Stack, state v1.State, source Place) []string {
	sought := []string{placeMark("unknown", stack, state), aimMark(stack, source, stack.Spec.Backend, stack.Spec.StackName()),
		aimMark(stack, Place{SourceID: cmp.Or(state.SourceID, source.SourceID), Global: source.Global}, state.Backend, state.Stack)} // the spec may have moved on
	if state.Identity != "" {
		sought = append(sought, state.Identity)
	}
	// In these cases a destroy may take another state in that place for its own, as Request.Judge says.
	if state.Identity == "" || state.Empty || slices.ContainsFunc(stack.Status.DeadRuns, func(dead v1.DeadRun) bool { return dead.StateID == state.ID }) {
		sought = append(sought, placeMark("known", stack, state))
	}
	return sought
}

// placeMark says where a state is, and whether its identity is known.
func placeMark(identity string, stack *v1.Stack, state v1.State) string {
	id := state.ID
	if id == v1.AdoptedStateID {
		id = protocol.StateID(state.Backend, state.Project, state.Stack)
	}
	return v1.Digest(identity, id, scope(stack, state.ID != v1.AdoptedStateID || state.Backend != "", state.Backend))
}

// aimMark says where a spec probably leads.
func aimMark(stack *v1.Stack, source Place, backend, name string) string {
	return v1.Digest(protocol.StateID(backend, source.SourceID, name), scope(stack, source.Global || backend != "", backend))
}

// scope keeps a mark to the Stack's namespace unless it means the same everywhere. A file backend
// is on a volume of the namespace.
func scope(stack *v1.Stack, global bool, backend string) string {
	if global && !strings.HasPrefix(backend, "file:") {
		return ""
	}
	return stack.Namespace
}

// stallShared keeps a destroy from taking the resources of another Stack.
func stallShared(f facts, state v1.State) *step {
	var names []string
	for _, other := range f.Sharers[state.ID] {
		if other.Namespace == f.Stack.Namespace {
			names = append(names, "the Stack "+other.Name)
		} else { // whoever may read this Stack need not be allowed to know that one
			names = append(names, "a Stack in another namespace")
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return stallForNow(v1.ReasonStateShared, fmt.Sprintf("Nothing is destroyed, because %s is also written to, or about to be, by %s. "+
		"If the resources should go, delete that Stack too. If it takes this one's place, as after a rename, abandon this one.%s",
		describeStates(state), strings.Join(names[:min(len(names), 10)], " and "), f.orAbandon()))
}

// awaitSharers holds a destroy for one pass if this pass has only just learned of the state, or of its
// identity. Sharers were sought for the states on record, so their absence says nothing about this one.
func awaitSharers(f facts, state v1.State) *step {
	if slices.ContainsFunc(f.Stack.Status.States, func(sought v1.State) bool { return sought.ID == state.ID && sought.Identity == state.Identity }) {
		return nil
	}
	return progress(v1.ReasonProcessing, "Looking for other Stacks that write to "+describeStates(state)+".").waking(f.now.Add(atOnce))
}
