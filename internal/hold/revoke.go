package hold

import (
	"slices"
	"time"

	"github.com/stackjob/stackjob/internal/refs"
)

// An administrator deletes a Role or a RoleBinding to take rights away. Whoever may create a Stack could otherwise prevent that, since a
// held object keeps granting its rights to all of its subjects.

// revokedWithin is how long a deleted object may go on granting rights to a person. It lets a short destroy finish, and gives the other
// objects of the same command or commit time to be deleted.
const revokedWithin = time.Minute

// revoke releases a held object that was deleted revokedWithin ago, and still grants rights to someone besides the namespace's
// ServiceAccounts. It reports whether it has done so. If that time has yet to come, it asks for a decision then.
func (c *Chores) revoke(object Object, objects []Object, now time.Time) (revoked bool) {
	if !object.Held || object.Deleted.IsZero() || !grantsToOthers(object, objects) {
		return false
	}
	if left := object.Deleted.Add(revokedWithin).Sub(now); left > 0 {
		c.WakeAfter(left)
		return false
	}
	c.Release = append(c.Release, object.Need)
	return true
}

// grantsToOthers does not count a RoleBinding with the annotation stackjob.io/also-delete. Its subject is the operator, and whoever has
// annotated it has asked for it to be held.
func grantsToOthers(object Object, objects []Object) bool {
	if object.Kind != refs.Role {
		return object.ServesOthers && len(object.AlsoDelete) == 0
	}
	return slices.ContainsFunc(objects, func(binding Object) bool { return binding.Role == object.Name && grantsToOthers(binding, nil) })
}
