package decide

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/hold"
)

// releaseAbandoned removes the finalizer of a deleted Stack that is abandoned, and leaves its resources deployed. A claimed run is not
// interrupted, because its Job does not belong to the Stack. While there is an unclaimed run, this rule returns nil so that the run is
// withdrawn first, unless the operator's requests are failing.
func releaseAbandoned(f facts) *ruling {
	if !f.Abandoned() {
		return nil
	}
	run, left := StackjobRun(&f.Status), f.Status.States
	canWithdraw := !f.Failures.Incomplete() && f.Failures.Acting == ""
	if run != nil && run.Claim == nil && canWithdraw {
		return nil
	}
	if run != nil && run.Claim != nil && !hasState(&f.Status, run.Claim.State.ID) {
		left = append(slices.Clone(left), run.Claim.State)
	}
	if len(left) == 0 {
		return removeFinalizer()
	}
	message := "The Stack goes without a destroy. Its resources are left in " + describeStates(left...) + "."
	for _, op := range f.Status.PendingCreates() {
		message += " " + op.URN + " may exist outside the state."
	}
	return removeFinalizer().withEvent(Event{Warning: true, Reason: "Abandoned", Message: message})
}

func hasState(status *v1.StackStatus, id string) bool {
	return slices.ContainsFunc(status.States, func(state v1.State) bool { return state.ID == id })
}

func removeFinalizer() *ruling {
	return progress(v1.ReasonProcessing, "The Stack is being removed.").withAction(RemoveFinalizer)
}

// finalize decides for a deleted Stack that has no run in progress. If deleting the Stack is to destroy its resources, it destroys those of
// each state, newest state first. It removes the finalizer when there is nothing, or nothing more, to destroy.
func finalize(f facts) *ruling {
	switch {
	case !f.Stack.Spec.Destroys() || len(f.Status.States) == 0:
		return f.firstRuling(keepChainInOrder, releaseWithoutDestroy)
	case f.Inputs.Invalid != "":
		return stallForGood(f, v1.ReasonSpecInvalid, f.Inputs.Invalid+f.orAbandon())
	case f.Inputs.Missing != "":
		return stallForNow(v1.ReasonSpecInvalid, f.Inputs.Missing+" The destroy resumes when it is back."+f.orAbandon())
	}
	trigger := "the Stack's deletion"
	if last := f.Status.LastUpdate; last != nil && last.State == v1.OutcomeFailed && f.changeSince(last.Input, "") == "" {
		trigger, _ = f.retryDue(last)
	}
	if trigger == "" {
		return restAfterFailure(f)
	}
	if looping := stallOnReruns(f); looping != nil {
		return looping
	}
	return destroyNewest(f, v1.PurposeFinalize, trigger)
}

// destroyNewest starts the destroy of the newest state. Each rule before startApproved can delay it, and the
// Stack shows the first rule that does.
func destroyNewest(f facts, purpose v1.Purpose, trigger string) *ruling {
	state := newestState(&f.Status)
	run := v1.CurrentUpdate{Purpose: purpose, Type: v1.OperationDestroy, Trigger: trigger, StateID: state.ID, Commit: state.Revision}
	return f.firstRuling(
		awaitResume,
		awaitStackOps,
		awaitDependents,
		awaitSharers,
		forRun(run, spareSharedState),
		awaitNewcomers,
		forRun(run, awaitApproval),
		awaitAccountDeletion,
		forRun(run, startApproved),
	)
}

// HasSourceOf reports whether a destroy can fetch the revision that was last applied to its state.
// anyRevision says that the source offers old revisions too, as git does.
func HasSourceOf(state v1.State, source Source, anyRevision bool) bool {
	isLatest := source.Availability == SourceKnown && source.Revision == state.Revision
	return state.SourceID == source.ID && (anyRevision || isLatest)
}

// keepChainInOrder delays the removal of a Stack that has nothing to destroy while its dependents are being deleted. Suppose that app
// depends on this Stack, and this Stack on network. If this Stack went first, network would be destroyed before app.
func keepChainInOrder(f facts) *ruling {
	if len(f.Stack.Spec.Prerequisites) == 0 || len(f.Dependents) == 0 {
		return nil
	}
	if waiting := awaitGone(f, f.LeavingDependents); waiting != nil {
		return waiting
	}
	return letPrerequisitesCatchUp(f)
}

func releaseWithoutDestroy(f facts) *ruling {
	deployed := slices.DeleteFunc(slices.Clone(f.Status.States), func(state v1.State) bool { return state.ID == v1.AdoptedStateID })
	if !f.Stack.Spec.DestroyOnFinalize || len(deployed) == 0 {
		return removeFinalizer()
	}
	message := "A Stack with spec.preview never destroys. Its resources are left in " + describeStates(deployed...) + "."
	return removeFinalizer().withEvent(Event{Warning: true, Reason: "Abandoned", Message: message})
}

// awaitDependents delays a destroy until the Stacks that have this one as a prerequisite are gone or have expired.
func awaitDependents(f facts) *ruling { return awaitGone(f, f.Dependents) }

// awaitGone delays the Stack until the named dependents are gone. It ignores a dependent that is in a cycle with the Stack, since
// no Stack of a cycle could go first.
func awaitGone(f facts, dependents []string) *ruling {
	holding := slices.DeleteFunc(slices.Sorted(slices.Values(dependents)), func(name string) bool {
		return name == f.Stack.Name || f.Prerequisites[name] != nil
	})
	if len(holding) == 0 {
		return nil
	}
	deleteThem := f.kubectl(append([]string{"delete", "stack"}, holding...)...)
	return progress(v1.ReasonDependentsRemain, fmt.Sprintf("The destroy waits for the Stacks that have this one as a prerequisite: %s. "+
		"Delete them, or take it out of their spec.prerequisites. To delete them: %s", strings.Join(holding, ", "), deleteThem))
}

// awaitAccountDeletion delays a destroy for a moment, in case the command that deleted the Stack deletes its ServiceAccount next. The
// operator would then replace the account with a new one, which would invalidate the token of a pod that had already started.
func awaitAccountDeletion(f facts) *ruling {
	if !f.Stack.Deleting() || !hold.MayGetStandIn(f.Status.Needs) {
		return nil
	}
	return awaitRelatedChanges(f)
}
