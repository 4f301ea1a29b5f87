package stack

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
)

// A gate may be in another namespace, which the tracker cannot express. So these Stacks are woken through the index cache.ByGate.

// observeGates finds the Stacks that spec.promoteAfter leads to, and whether any Stack follows this one.
func (r *Reconciler) observeGates(ctx context.Context, seen *observation) error {
	own := decide.OutlineOf(seen.Stack).Promotion
	followers, err := r.stacksWith(ctx, cache.ByGate, []string{seen.key().String()})
	if err != nil {
		return err
	}
	seen.Gates.Followed = slices.ContainsFunc(followers, func(follower reconcile.Request) bool {
		return own.MayBeFollowed(seen.key(), follower.NamespacedName)
	})
	seen.Gates.Stacks = map[types.NamespacedName]*decide.PromotionOutline{}
	for wanted := own.GateStacks(); len(wanted) > 0; wanted = wanted[1:] {
		key, other := wanted[0], &cache.Stack{}
		if seen.Gates.Stacks[key] != nil || !r.watchesNamespace(key.Namespace) {
			continue
		}
		found, err := kube.Find(ctx, r.cache, key, other)
		if err != nil {
			return err
		}
		if found {
			seen.Gates.Stacks[key] = cmp.Or(other.Promotion, &decide.PromotionOutline{})
			wanted = append(wanted, other.Promotion.GateStacks()...)
		}
	}
	return nil
}

func (r *Reconciler) watchesNamespace(namespace string) bool {
	return len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, namespace)
}

func promotionChanged(old, updated *cache.Stack) bool {
	return !reflect.DeepEqual(old.Promotion, updated.Promotion)
}

// alongGates returns the Stacks that a change of the given Stack concerns. Its gates keep a track record only while they are followed.
// Its direct followers judge by its record, and the indirect ones may be in a cycle with it.
func (r *Reconciler) alongGates(ctx context.Context, stack client.Object) (concerned []reconcile.Request) {
	for names := []string{client.ObjectKeyFromObject(stack).String()}; len(names) > 0; names = names[1:] {
		followers, _ := r.stacksWith(ctx, cache.ByGate, names[:1]) // it fails only while the operator stops
		for _, follower := range followers {
			if !slices.Contains(concerned, follower) {
				concerned, names = append(concerned, follower), append(names, follower.String())
			}
		}
	}
	for _, gate := range stack.(*cache.Stack).Promotion.GateStacks() {
		if r.watchesNamespace(gate.Namespace) {
			concerned = append(concerned, reconcile.Request{NamespacedName: gate})
		}
	}
	return concerned
}
