package hold

import (
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// A GitOps tool cannot delete a PersistentVolumeClaim or a namespace together with its Stacks, since the guard refuses that until the
// Stacks have gone. So a RoleBinding can list such objects in its annotation stackjob.io/also-delete, and give the operator the right to
// delete them. When the binding and the Stacks are deleted together, the operator deletes the listed objects after the last destroy.

// togetherWithin is how much later than a RoleBinding its Stacks may be deleted, and still count as deleted together with it.
const togetherWithin = time.Minute

// followAlsoDelete returns the Stacks that need one of the objects which the RoleBinding lists, so that the binding has to stay.
// Once the binding has been deleted and all such Stacks have gone, it adds the listed objects to c.Delete.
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

// listsAnyOf reports whether deleting the objects in a RoleBinding's also-delete annotation would remove any of
// needs. A listed namespace always counts.
func (o Object) listsAnyOf(needs []v1.Need) bool {
	return slices.ContainsFunc(o.AlsoDelete, func(listed v1.Need) bool {
		return listed.Kind == refs.Namespace || slices.Contains(needs, listed)
	})
}

// CancelsAlsoDelete reports whether a RoleBinding has to be released before a Stack's next status is written, so that the objects which the
// binding lists are not deleted. That is so when the Stack stops needing those objects without a complete destroy. For example, an
// abandoned Stack leaves its state on a listed PersistentVolumeClaim, which would otherwise be deleted once no Stack is left. It is also so
// when the Stack was deleted more than togetherWithin after the binding.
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
