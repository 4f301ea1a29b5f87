package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// letGoUnasked releases a deleted Stack whatever it has deployed. A run in progress is not
// interrupted: its Job does not belong to the Stack. One that has not begun is withdrawn first.
func (d *decider) letGoUnasked() bool {
	run := d.Status.CurrentUpdate
	if !d.givenUp() || (run != nil && run.Purpose != "" && run.Claim == nil) {
		return false
	}
	left := d.Status.States
	if run != nil && run.Claim != nil &&
		!slices.ContainsFunc(left, func(state v1.State) bool { return state.ID == run.Claim.State.ID }) {
		left = append(slices.Clone(left), run.Claim.State)
	}
	if len(left) > 0 {
		message := "The Stack goes without a destroy. Its resources are left in " + describeStates(left...) + "."
		for _, op := range d.Status.PendingCreates() {
			message += " " + op.URN + " may exist outside the state."
		}
		d.warn("Abandoned", message)
	}
	return d.release()
}

func (d *decider) givenUp() bool {
	return d.Stack.Deleting() && (d.Stack.Abandoned() || d.Uninstalling)
}

func (d *decider) release() bool {
	d.Action = Release
	return d.progress(v1.ReasonProcessing, "The Stack is being removed.")
}

// tearDown decides for a deleted Stack that has no run in progress. It empties the newest state
// first, and lets the Stack go when none is left.
func (d *decider) tearDown() bool {
	if !d.Stack.Deleting() {
		return false
	}
	if !d.Stack.Spec.Destroys() || len(d.Status.States) == 0 {
		return firstOf(d.keepChainInOrder, d.releaseUndestroyed)
	}
	if d.Inputs.Invalid != "" {
		return d.giveUp(v1.ReasonSpecInvalid, d.Inputs.Invalid+d.orAbandon(), "")
	}
	if d.Inputs.Missing != "" {
		return d.stallPatiently(v1.ReasonSpecInvalid, d.Inputs.Missing+" The destroy resumes when it is back."+d.orAbandon())
	}

	trigger := "the Stack's deletion"
	if last := d.Status.LastUpdate; last != nil && last.State == v1.OutcomeFailed && d.changeSince(last.Input, "") == "" {
		if trigger = d.retryDue(last); trigger == "" {
			return d.restAfterFailure()
		}
	}
	state := d.Status.States[len(d.Status.States)-1]
	run := &v1.CurrentUpdate{
		Purpose: v1.PurposeFinalize, Type: v1.OperationDestroy, Trigger: trigger, StateID: state.ID, Commit: state.Revision,
	}
	return firstOf(d.holdSuspended, d.awaitDependents,
		func() bool { return d.awaitApproval(run) },
		func() bool { return d.start(run) })
}

// HasSourceOf reports whether a destroy can have the source that was last applied to its state.
// Most sources offer their latest revision only. pinned says that this one offers that of the state too.
func HasSourceOf(state v1.State, source Source, pinned bool) bool {
	return state.SourceID == source.ID && (pinned || (source.State == SourceKnown && source.Revision == state.Revision))
}

// keepChainInOrder holds a Stack with nothing to destroy while its dependents are being deleted.
// It is all that holds its own prerequisites for them.
func (d *decider) keepChainInOrder() bool {
	return len(d.Stack.Spec.Prerequisites) > 0 && (d.awaitGone(d.LeavingDependents) || (len(d.Dependents) > 0 && d.letNeighboursCatchUp()))
}

func (d *decider) releaseUndestroyed() bool {
	deployed := slices.DeleteFunc(slices.Clone(d.Status.States), func(state v1.State) bool { return state.ID == v1.AdoptedStateID })
	if d.Stack.Spec.DestroyOnFinalize && len(deployed) > 0 {
		d.warn("Abandoned", "A Stack with spec.preview never destroys. Its resources are left in "+describeStates(deployed...)+".")
	}
	return d.release()
}

// awaitDependents holds a destroy until the Stacks that build on this one are gone. Those in a
// cycle with it do not count, since none of them could go first.
func (d *decider) awaitDependents() bool { return d.awaitGone(d.Dependents) }

func (d *decider) awaitGone(dependents []string) bool {
	holding := slices.DeleteFunc(slices.Clone(dependents), func(name string) bool {
		return name == d.Stack.Name || d.Prerequisites[name] != nil
	})
	slices.Sort(holding)
	return len(holding) > 0 && d.progress(v1.ReasonDependentsRemain, fmt.Sprintf(
		"The destroy waits for the Stacks that have this one as a prerequisite: %s. Delete them, or take it out of their spec.prerequisites.",
		strings.Join(holding, ", ")))
}

// orAbandon adds the last way out to what holds up a deletion.
func (d *decider) orAbandon() string {
	if !d.Stack.Deleting() {
		return ""
	}
	return "\nTo let the Stack go and leave its resources: " + d.annotate(v1.AnnotationAbandon, "true")
}

func describeStates(states ...v1.State) string {
	var parts []string
	for _, state := range states {
		parts = append(parts, fmt.Sprintf("stack %s of project %s in %s",
			state.Stack, cmp.Or(state.Project, "(unknown)"), cmp.Or(state.Backend, "the default backend")))
	}
	return strings.Join(parts, " and ")
}
