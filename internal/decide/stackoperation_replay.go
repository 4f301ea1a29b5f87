package decide

import (
	"fmt"
	"slices"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Only its status and a label say that a StackOperation has finished, and git has neither. When a cluster is rebuilt from git, a
// finished StackOperation therefore comes back as a new one, together with its Stack.

// unrepeatableVerbs are the verbs that can lose a resource when they are carried out a second time.
var unrepeatableVerbs = []opv1.Verb{opv1.VerbReplace, opv1.VerbForget, opv1.VerbRestore}

// mayBeReplay reports whether a StackOperation has to be refused because it may have been carried out in an earlier cluster. One with a
// generated name, as the CLI makes them, is not from git. On a deleted Stack, a `forget` may be all that saves a resource from the destroy.
func (f facts) mayBeReplay(stackOp *opv1.StackOperation) bool {
	if stackOp.GenerateName != "" || f.Stack.Deleting() || !slices.Contains(unrepeatableVerbs, stackOp.Spec.Verb) {
		return false
	}
	return f.cameBeforeFirstResult(stackOp)
}

// cameBeforeFirstResult reports whether a StackOperation was created before the Stack's first update or plan had ended.
func (f facts) cameBeforeFirstResult(stackOp *opv1.StackOperation) bool {
	last := f.Status.LastUpdate
	if last == nil {
		return f.Status.PendingPlan == nil && len(f.Status.PastPlans) == 0
	}
	// The first update can end while the StackOperation waits behind another.
	return v1.RunSequence(last.Name) == 1 && stackOp.CreationTimestamp.Before(&last.LastResyncTime)
}

func describeReplay(stackOp *opv1.StackOperation) string {
	return fmt.Sprintf("Nothing was changed. The operation was created before the Stack's first update had ended, as when a cluster is "+
		"rebuilt from git, so it may have been carried out before. If so, take it out of git. If you do want it, run "+
		"`stackjob %s`, or create it under another name once that update has ended.", stackOp.Spec.Verb)
}
