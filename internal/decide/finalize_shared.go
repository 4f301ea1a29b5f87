package decide

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Two Stacks come to share a state when one is renamed in git, or a kustomize overlay is copied. To find such pairs quickly, the cache
// indexes each Stack that is not being deleted by a few keys, which describe the state that it writes to. A Stack that is about to destroy
// a state looks up the keys that would conflict with that state.

// SourceLocation is where a Stack's source is, as far as its spec says.
type SourceLocation struct {
	SourceID string
	// Global says that the same SourceID means the same project in every namespace, as with git.
	Global bool
}

// StateKeys returns the keys of the state that a Stack writes to, or is about to. A Stack that will not write again has none.
func StateKeys(stack *v1.Stack, source SourceLocation) (keys []string) {
	if stack.Deleting() || stack.Spec.Operation() == v1.OperationPreview || OutlineOf(stack).Expired {
		return nil
	}
	status := &stack.Status
	newest := newestState(status)
	if newest != nil && newest.Identity != "" {
		keys = append(keys, newest.Identity, locationKey(identityKnown, stack, *newest))
	} else if newest != nil {
		keys = append(keys, locationKey(identityUnknown, stack, *newest))
	}
	if run := StackjobRun(status); run != nil && run.Claim != nil && protocol.KindOf(run).Access == protocol.OwnsState {
		if !hasState(status, run.Claim.State.ID) {
			keys = append(keys, locationKey(identityUnknown, stack, run.Claim.State))
		}
		return keys
	}
	specHasRun := status.LastUpdate != nil && status.LastUpdate.Generation == stack.Generation
	if newest == nil || newest.ID == v1.AdoptedStateID || !specHasRun { // no run has shown yet which state the spec names
		keys = append(keys, specKey(stack, source, stack.Spec.Backend, stack.Spec.StackName()))
	}
	return keys
}

// ConflictingKeys returns the StateKeys of the Stacks that would lose their resources if this one destroyed the state.
func ConflictingKeys(stack *v1.Stack, state v1.State, source SourceLocation) []string {
	sourceOfState := SourceLocation{SourceID: cmp.Or(state.SourceID, source.SourceID), Global: source.Global}
	keys := []string{
		locationKey(identityUnknown, stack, state),
		specKey(stack, source, stack.Spec.Backend, stack.Spec.StackName()),
		specKey(stack, sourceOfState, state.Backend, state.Stack), // the spec may have been edited since the state was written
	}
	if state.Identity != "" {
		keys = append(keys, state.Identity)
	}
	// A destroy usually refuses to touch a state whose identity is not the recorded one. It cannot make that check if the identity is
	// unknown, the state was empty, or a killed run may have created it anew. Any Stack at the same location then conflicts.
	hasDeadRun := slices.ContainsFunc(stack.Status.DeadRuns, func(dead v1.DeadRun) bool { return dead.StateID == state.ID })
	if state.Identity == "" || state.Empty || hasDeadRun {
		keys = append(keys, locationKey(identityKnown, stack, state))
	}
	return keys
}

const (
	identityKnown   = "known"
	identityUnknown = "unknown"
)

// locationKey stands for a state's backend, project and stack, and for whether its identity is known.
func locationKey(identity string, stack *v1.Stack, state v1.State) string {
	global := state.ID != v1.AdoptedStateID || state.Backend != ""
	return v1.Digest(identity, locationID(state), keyScope(stack, global, state.Backend))
}

// locationID is the state's ID, or for an adopted state the ID that it probably has.
func locationID(state v1.State) string {
	if state.ID == v1.AdoptedStateID {
		return protocol.StateID(state.Backend, state.Project, state.Stack)
	}
	return state.ID
}

// specKey stands for the state that a spec probably names. The project's name is not known before a run, so
// the key uses the source's ID instead.
func specKey(stack *v1.Stack, source SourceLocation, backend, name string) string {
	return v1.Digest(protocol.StateID(backend, source.SourceID, name), keyScope(stack, source.Global || backend != "", backend))
}

// keyScope returns the Stack's namespace if a key is valid only there, and "" if the key means the same in every namespace. A file backend
// is on a volume of the namespace, so the same URL in another namespace is another state.
func keyScope(stack *v1.Stack, global bool, backend string) string {
	if global && !strings.HasPrefix(backend, "file:") {
		return ""
	}
	return stack.Namespace
}
