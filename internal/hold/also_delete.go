package hold

import (
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// A GitOps tool cannot delete a claim or a namespace with its Stacks, since the guard refuses that until they have gone. So a
// RoleBinding can list such objects in its annotation stackjob.io/also-delete, and give the operator the right to delete them.
// When the binding and the Stacks are deleted together, the operator deletes the listed objects after the last destroy.

// togetherWithin is how long after a RoleBinding its Stacks may be deleted, and still count as deleted with it.
const togetherWithin = time.Minute

// followAlsoDelete returns the Stacks for which the RoleBinding has to stay. Once the binding and
// all those Stacks have been deleted and the Stacks have gone, it adds the listed objects to the chores.
func (c *Chores) followAlsoDelete(binding Object, stacks []StackNeeds, now time.Time) (users []StackNeeds) {
	aStackStays := false
	for _, stack := range stacks {
		if binding.listsAnyOf(stack.Needs) {
			users = append(users, stack)
			aStackStays = aStackStays || !stack.Deleting
		}
	}
	if binding.Deleted.IsZero() {
		return users
	}
	left := binding.Deleted.Add(togetherWithin).Sub(now)
	switch {
	case aStackStays && left <= 0:
		return nil // the binding was deleted alone, so it goes and nothing else does
	case aStackStays:
		c.WakeAfter(left)
	case len(users) == 0 && binding.Held:
		c.Delete = append(c.Delete, binding.AlsoDelete...)
	}
	return users
}

// listsAnyOf reports whether deleting what a RoleBinding lists would take away one of these objects.
func (o Object) listsAnyOf(needs []v1.Need) bool {
	return slices.ContainsFunc(o.AlsoDelete, func(listed v1.Need) bool {
		return listed.Kind == refs.Namespace || slices.Contains(needs, listed)
	})
}

// CancelsAlsoDelete reports whether a RoleBinding has to be released before a Stack's next status is written, so that the
// objects which it lists are not deleted. That is so when the Stack stops needing them without a whole destroy: for example, an
// abandoned Stack leaves its state on a listed claim. The binding would otherwise find no Stack left, and have the claim deleted.
func CancelsAlsoDelete(binding Object, stack *v1.Stack, next *v1.StackStatus, stackGoes bool) bool {
	neededSoFar := binding.listsAnyOf(stack.Status.Needs)
	stillNeeded := !stackGoes && binding.listsAnyOf(next.Needs)
	if !neededSoFar || stillNeeded {
		return false
	}
	destroyed := stack.Deleting() && len(next.States) == 0
	if !destroyed {
		return true
	}
	deletedLater := !binding.Deleted.IsZero() && stack.DeletionTimestamp.After(binding.Deleted.Add(togetherWithin))
	return deletedLater
}
