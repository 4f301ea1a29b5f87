package decide

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A commit may rename a Stack and move its project to another directory or repository. Only the new Stack's first run can
// then tell whether it has the same project, and so the same state. Flux prunes the old Stack without waiting for that run.

// sameCommitWithin is how long before a Stack's deletion another may have been created, and still count as part of the same commit.
const sameCommitWithin = time.Minute

// NewcomerKey stands for the Stacks of a namespace that have the same backend and stack as this one, whatever their project.
func NewcomerKey(stack *v1.Stack) string {
	return v1.Digest("newcomer", stack.Namespace, protocol.StateID(stack.Spec.Backend, "", stack.Spec.StackName()))
}

// IsNewcomer reports whether a Stack is on its way to its first run, and has a project whose name only that run will show.
func IsNewcomer(stack *v1.Stack) bool {
	run := StackjobRun(&stack.Status)
	hasState := len(stack.Status.States) > 0 || (run != nil && run.Claim != nil && protocol.KindOf(run).Access == protocol.OwnsState)
	willWrite := !stack.Deleting() && !stack.Suspended() && stack.Spec.Operation() != v1.OperationPreview && stack.CurrentSettled() == nil
	return willWrite && !hasState && stack.Spec.ProgramRef == nil
}

// Newcomer is another Stack that IsNewcomer, and has the same NewcomerKey.
type Newcomer struct {
	Name    string
	Created time.Time
}

// awaitNewcomers delays the destroy of a deleted Stack until the Stacks that were created around its deletion have shown which state
// they write to.
func awaitNewcomers(f facts) *ruling {
	if !f.Stack.Deleting() {
		return nil
	}
	var names []string
	for _, other := range f.Newcomers {
		if other.Created.After(f.Stack.DeletionTimestamp.Add(-sameCommitWithin)) {
			names = append(names, other.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return progress(v1.ReasonAwaitingHandover, fmt.Sprintf("The new Stack %s has the same backend and stack, and may be this one "+
		"under another name. The destroy waits until that Stack's first run has begun, or until that Stack is suspended.%s",
		slices.Min(names), f.orAbandon()))
}
