package decide

import (
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
)

// Argo CD prunes before it applies, and with waves it waits until what it has pruned has gone. A renamed Stack would be destroyed
// before its successor exists. With the option PruneLast the successor is there first, and takes the state over.

// WantsPruneLast reports whether the operator should give a Stack the option PruneLast. A Stack that has prerequisites gets it even if it
// destroys nothing. Such a Stack waits for its dependents to go, so pruning it before them would hang the sync.
func WantsPruneLast(stack *v1.Stack) bool {
	bearsOnDestroy := stack.Spec.Destroys() || len(stack.Spec.Prerequisites) > 0
	return bearsOnDestroy && !stack.Deleting() && gitops.PruneOrderOf(stack) == gitops.NoOptions
}

// mayBePrunedEarly reports whether a run is the destroy of a Stack that Argo CD may have deleted ahead of its successor, which under the
// option Force is a Stack of the same name. Only a person can tell that from a removal, so the destroy needs an approval.
func (f facts) mayBePrunedEarly(run v1.CurrentUpdate) bool {
	order := gitops.PruneOrderOf(f.Stack)
	lacksPruneLast := order == gitops.NoOptions || order == gitops.OtherOptions
	return run.Purpose == v1.PurposeFinalize && (lacksPruneLast || gitops.MayBeRecreated(f.Stack))
}

// explainEarlyPrune says why a destroy that mayBePrunedEarly waits for approval. It is empty for any other run.
func (f facts) explainEarlyPrune(run v1.CurrentUpdate) string {
	if !f.mayBePrunedEarly(run) {
		return ""
	}
	if gitops.MayBeRecreated(f.Stack) {
		return "\nThe Stack has " + gitops.Force + ", so Argo CD may have deleted it only to create it again. " +
			"If git still has it, take that option out, and leave the resources to the new Stack." + f.orAbandon()
	}
	return "\nThe Stack lacks " + gitops.PruneLast + ", so Argo CD may have pruned it before applying its successor. " +
		"If it was renamed, leave its resources to the new Stack." + f.orAbandon()
}

// showPruneOrder sets the condition PruneOrderUnsafe on a Stack whose sync options come from git and lack PruneLast.
func (d *draft) showPruneOrder() {
	var message string
	if d.Stack.Spec.Destroys() && !d.Stack.Deleting() && gitops.PruneOrderOf(d.Stack) == gitops.OtherOptions {
		message = fmt.Sprintf("If this Stack is renamed, Argo CD prunes it before it applies the new one, so its destroy will wait for "+
			"an approval. To avoid that, give its manifest the annotation %s", gitops.LineToAdd(d.Stack))
	}
	d.showWarning(v1.ConditionPruneOrderUnsafe, v1.ReasonNoPruneLast, message)
}

// warnOfStuckDeletion adds a Warning when a deleted Stack begins to wait for a person without being stalled.
// Argo CD shows any deleted object as Progressing, so only the Events can tell.
func (d *draft) warnOfStuckDeletion(next *ruling) {
	if !d.Stack.Deleting() || next.shows != reconciling {
		return
	}
	liveDependents := next.reason == v1.ReasonDependentsRemain && len(d.Dependents) > len(d.LeavingDependents)
	needsPerson := liveDependents || next.reason == v1.ReasonAwaitingApproval || next.reason == v1.ReasonSuspended
	alreadyShown := showsReason(&d.Status, v1.ConditionReconciling, next.reason) && !d.newlyAsked()
	if needsPerson && !alreadyShown {
		d.warn(next.reason, next.message)
	}
}
