package decide

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// listNeeds writes status.needs, from which the guard learns what to protect. It is empty until there may be something to destroy.
func (d *draft) listNeeds() {
	switch {
	case len(d.Status.States) == 0 && d.Status.CurrentUpdate == nil:
		d.Status.Needs = nil
	case d.Inputs.Needs != nil && !d.Failures.Incomplete():
		d.Status.Needs = slices.Concat(d.Inputs.Needs, d.formerClaims())
	}
}

// formerClaims returns the claims that the spec no longer mounts, and that may still have the only copy of a state.
func (f facts) formerClaims() (claims []v1.Need) {
	if !f.stateMayBeOnFormerClaim() {
		return nil
	}
	for _, need := range f.Status.Needs {
		if need.Kind == refs.PersistentVolumeClaim && !slices.Contains(f.Inputs.Needs, need) {
			claims = append(claims, need)
		}
	}
	return claims
}

// stateMayBeOnFormerClaim is true for a state in a file backend until a run has succeeded with the present spec, which proves that the
// state is on a volume that the spec still mounts.
func (f facts) stateMayBeOnFormerClaim() bool {
	if len(f.Status.States) == 0 { // the first run has not told yet where it writes
		return f.Status.CurrentUpdate.Generation != f.Stack.Generation
	}
	last := f.Status.LastUpdate
	found := last != nil && last.Generation == f.Stack.Generation && last.State == v1.OutcomeSucceeded
	return !found && slices.ContainsFunc(f.Status.States, func(state v1.State) bool { return strings.HasPrefix(state.Backend, "file:") })
}

// showCopies sets the condition CopiesKept.
func (d *draft) showCopies() {
	if d.Inputs.Invalid != "" { // the references have not been read
		return
	}
	var message string
	if copied := d.Inputs.Copied; len(copied) > 0 {
		selector := v1.LabelComponent + "=" + v1.ComponentCopy + "," + v1.LabelStackUID + "=" + string(d.Stack.UID)
		message = fmt.Sprintf("The operator keeps a copy of what has been deleted, for this Stack's destroy alone: %s. "+
			"A copy goes when its original is back, or the spec no longer names it. To delete the copies now: %s",
			refs.Describe(copied), d.kubectl("delete", "secrets,configmaps", "-l", selector))
	}
	d.showNote(v1.ConditionCopiesKept, v1.ReasonOriginalDeleted, message)
}

// usesOtherObjects reports whether an object has been deleted or has come back since the run's Job was made.
// The pod would then wait for a Secret that has gone, or start without an optional one.
func (f facts) usesOtherObjects() bool {
	return f.Run.Job != nil && f.Inputs.Invalid == "" && f.Run.Job.Annotations[v1.AnnotationCopies] != refs.Describe(f.Inputs.Copied)
}
