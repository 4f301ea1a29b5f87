package hold

import (
	"slices"
	"time"

	"github.com/stackjob/stackjob/internal/gitops"
)

// orderPrune has Argo CD prune an object in the same wave as the Stack that needs it, which is the last. In an earlier wave the
// sync would wait for a held object or fail on a guarded one, and never get to the Stack.
//
// A Secret or a ConfigMap goes within seconds, and is left in its wave. With PruneLast, each change of a generated one would
// make the sync wait for the whole Application to be healthy, and so for every approval, before it takes a newer commit.
func (c *Chores) orderPrune(object Object, neededBy []StackNeeds) {
	if isCopied(object.Kind) || object.Released || !object.Deleted.IsZero() || !slices.ContainsFunc(neededBy, StackNeeds.UnderArgoCD) {
		return
	}
	switch object.PruneOrder {
	case gitops.NoOptions:
		c.PruneLast = append(c.PruneLast, object.Need)
	case gitops.OtherOptions:
		c.PrunedEarly = append(c.PrunedEarly, object.Need)
	}
}

// UnderArgoCD reports whether Argo CD may prune the Stack, and so start its destroy.
func (s StackNeeds) UnderArgoCD() bool { return s.Destroys && s.Owner.ArgoCD }

// apartWithin is how long after an object its Stack may be pruned for the same commit, if another Application or Kustomization
// applies the Stack. Each of those looks at git at its own times.
const apartWithin = 10 * time.Minute

// keepRights decides how long a deleted Role or RoleBinding stays held. If a commit has removed it and left its Stacks, as when the Role
// is renamed, it is let go. It would otherwise grant its rights for ever, and its Application would never be in sync.
func (c *Chores) keepRights(object Object, neededBy []StackNeeds, now time.Time) {
	pruned := object.Owner != gitops.Owner{} && len(object.AlsoDelete) == 0
	if !pruned || slices.ContainsFunc(neededBy, func(stack StackNeeds) bool { return stack.Deleting }) {
		c.Waiting[object.Need] = neededBy[0].Name
		return
	}
	limit := togetherWithin
	if slices.ContainsFunc(neededBy, func(stack StackNeeds) bool { return stack.Owner != object.Owner }) {
		limit = apartWithin
	}
	if left := object.Deleted.Add(limit).Sub(now); left > 0 {
		c.WakeAfter(left)
	} else {
		c.Release = append(c.Release, object.Need)
	}
}
