package runner

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// A pending operation is a change to one resource that was interrupted, so that nobody knows whether it happened.
// Pulumi's state lists most of them. The others are "unlisted": only the Stack's status remembers them.
//
// Inside the runner a pending operation has its real URNs. In the status, and so in a person's answer,
// a URN that contains a secret is masked, and a very long URN is shortened. This file converts between the two forms.

// These are the types of pending operation that the runner uses, in addition to v1.PendingCreate.
const (
	pendingUpdate = "updating"
	pendingDelete = "deleting"
	// pendingRegistration is the create of a provider or a component. Neither exists in a cloud, so it needs no answer from a person.
	pendingRegistration = "registering"
	// pendingImport is a resource that a person's answer has imported, while the rest of that answer is not applied yet.
	// If the run is killed in between, the next run finds the entry in the status, and removes the resource from the state again.
	pendingImport = "imported"
)

// pendingOperations is what a run knows of the stack's pending operations.
type pendingOperations struct {
	list []v1.PendingOperation
	// complete says that list has all the stack's pending operations. If so, the operator replaces the list in the status.
	// Otherwise it adds to that list.
	complete bool
}

func allPending(list []v1.PendingOperation) *pendingOperations {
	return &pendingOperations{list: list, complete: true}
}

func somePending(list []v1.PendingOperation) *pendingOperations {
	return &pendingOperations{list: list}
}

// pendingIn lists a state's pending operations.
func pendingIn(state *pulumi.State) []v1.PendingOperation {
	var pending []v1.PendingOperation
	for _, op := range state.Pending {
		entry := op.Resource.Pending(op.Type)
		if entry.Type == v1.PendingCreate && entry.Provider == "" {
			entry.Type = pendingRegistration
		}
		pending = append(pending, entry)
	}
	return pending
}

// showPending returns pending operations as the status shows them, in the same order.
func showPending(pending []v1.PendingOperation, secrets *mask.Set) []v1.PendingOperation {
	return protocol.ShowPending(pending, secrets.String)
}

// withRealURNs returns the unlisted pending operations of a status, with their masked or shortened URNs replaced by the real URNs that
// an earlier run has retained. A create whose real URNs were not retained keeps its shown URNs, and is also returned in withoutRealURN.
func withRealURNs(
	shown []v1.PendingOperation, retained []protocol.HiddenURNs, state *pulumi.State, secrets *mask.Set,
) (unlisted, withoutRealURN []v1.PendingOperation) {
	for _, op := range protocol.Unlisted(shown) {
		i := slices.IndexFunc(retained, func(urns protocol.HiddenURNs) bool { return urns.Of(op) })
		switch {
		case !protocol.HidesURNs(op):
			unlisted = append(unlisted, op)
		case i >= 0:
			actual := retained[i].Real
			actual.Unlisted = true
			unlisted = append(unlisted, actual)
		case op.Type == v1.PendingCreate:
			unlisted = append(unlisted, op)
			withoutRealURN = append(withoutRealURN, op)
		default:
			// A pending update or delete only leads to a refresh, so it does no harm to list every resource that the URN could stand for.
			for _, urn := range urnsShownAs(op.URN, state, secrets) {
				candidate := op
				candidate.URN = urn
				unlisted = append(unlisted, candidate)
			}
		}
	}
	return unlisted, withoutRealURN
}

// urnsShownAs lists the URNs in a state that a masked or shortened URN could stand for.
func urnsShownAs(shown string, state *pulumi.State, secrets *mask.Set) (urns []string) {
	for _, urn := range state.URNs() {
		if urn == shown || protocol.ShowURN(urn, secrets.String) == protocol.Unnumbered(shown) {
			urns = append(urns, urn)
		}
	}
	return urns
}

// answer is what a person has said about one pending create with `stackjob resolve`.
type answer struct {
	given bool
	// importID is the ID of the resource that the create has made. It is empty if the person says that there is no such resource.
	importID string
}

func answerTo(urn string, resolution *v1.Resolution) answer {
	if !resolution.Answers(urn) {
		return answer{}
	}
	return answer{given: true, importID: resolution.Import[urn]}
}

// answersTo returns the answer to each pending operation, in the same order.
func answersTo(pending []v1.PendingOperation, resolution *v1.Resolution, secrets *mask.Set) []answer {
	answers := make([]answer, len(pending))
	for i, shown := range showPending(pending, secrets) {
		answers[i] = answerTo(shown.URN, resolution)
		if !answers[i].given {
			answers[i] = answerToFirstReleaseStatus(pending[i], resolution)
		}
	}
	return answers
}

func hasUnansweredCreate(pending []v1.PendingOperation, resolution *v1.Resolution, secrets *mask.Set) bool {
	for i, answer := range answersTo(pending, resolution, secrets) {
		if pending[i].Type == v1.PendingCreate && !answer.given {
			return true
		}
	}
	return false
}
