package hold

import (
	"slices"
	"time"

	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/refs"
)

// UnderArgoCD reports whether Argo CD may prune the Stack, and so start its destroy.
func (s StackNeeds) UnderArgoCD() bool { return s.Destroys && s.Owner.ArgoCD }

// orderPrune has Argo CD prune an object in the same wave as the Stack that needs it, which is the last. In an earlier wave the guard
// would refuse the prune, and the sync would never get to the Stack.
//
// A Secret or a ConfigMap goes within seconds, and is left in its wave. With PruneLast, each change of a generated Secret would make the
// sync wait for the whole Application to be healthy, and so for every approval, before it takes a newer commit. A Role or a RoleBinding
// is left in its wave too, because RBAC lets only someone who has all of its rights change its annotations.
func (c *Chores) orderPrune(object Object, neededBy []StackNeeds) {
	staysInItsWave := isCopied(object.Kind) || grantsRights(object.Kind)
	if staysInItsWave || object.Released || !object.Deleted.IsZero() || !slices.ContainsFunc(neededBy, StackNeeds.UnderArgoCD) {
		return
	}
	switch object.PruneOrder {
	case gitops.NoOptions:
		c.PruneLast = append(c.PruneLast, object.Need)
	case gitops.OtherOptions:
		c.PrunedEarly = append(c.PrunedEarly, object.Need)
	}
}

func grantsRights(kind string) bool { return kind == refs.Role || kind == refs.RoleBinding }

// prunedLaterWithin is how long after an object its Stack may be pruned for the same commit. Argo CD prunes a Stack only when the rest
// of the Application is healthy, which may take the updates of other Stacks. Two Kustomizations of Flux look at git at different times.
const prunedLaterWithin = time.Hour

// keepRights decides for a deleted Role or RoleBinding that is held.
//
// A sync of Argo CD waits until what it has pruned has gone, so it would never get to the Stack. Argo CD ignores an object that has an
// owner and is not in git, and RBAC does allow the operator to add an owner.
//
// If a commit has removed the object and left its Stacks, as when a Role is renamed, the object is let go after a while. It would
// otherwise grant its rights for ever.
func (c *Chores) keepRights(object Object, neededBy []StackNeeds, now time.Time) {
	if object.Owner.ArgoCD && !object.HasOwnerReference {
		c.GiveOwner[object.Need] = neededBy[0]
	}
	pruned := object.Owner != gitops.Owner{} && len(object.AlsoDelete) == 0
	if !pruned || slices.ContainsFunc(neededBy, func(stack StackNeeds) bool { return stack.Deleting }) {
		c.Waiting[object.Need] = neededBy[0].Name
		return
	}
	limit := togetherWithin
	if object.Owner.ArgoCD || slices.ContainsFunc(neededBy, func(stack StackNeeds) bool { return stack.Owner != object.Owner }) {
		limit = prunedLaterWithin
	}
	left := object.Deleted.Add(limit).Sub(now)
	if left <= 0 {
		c.Release = append(c.Release, object.Need)
		return
	}
	c.Waiting[object.Need] = neededBy[0].Name
	c.WakeAfter(left)
}
