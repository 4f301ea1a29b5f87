package stack

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
)

// This file reads what a pass needs to know of other Stacks. The cache has their outlines.

// observePrerequisites finds the Stack's direct and indirect prerequisites.
func (r *Reconciler) observePrerequisites(ctx context.Context, seen *observation) error {
	seen.Prerequisites = map[string]*decide.Outline{}
	for wanted := decide.OutlineOf(seen.Stack).Prerequisites; len(wanted) > 0; wanted = wanted[1:] {
		name, other := wanted[0], &cache.Stack{}
		if seen.Prerequisites[name] != nil {
			continue
		}
		seen.watch.add(kube.Stack.GroupKind(), name)
		found, err := kube.Find(ctx, r.cache, seen.named(name), other)
		if err != nil {
			return err
		}
		if found {
			seen.Prerequisites[name] = &other.Outline
			wanted = append(wanted, other.Prerequisites...)
		}
	}
	return nil
}

// observeDependents finds the Stacks for which a destroy would have to wait.
func (r *Reconciler) observeDependents(ctx context.Context, seen *observation) error {
	if !seen.Stack.MayDestroy() {
		return nil
	}
	seen.watch.add(dependentsOf, seen.Stack.Name)
	var dependents cache.StackList
	err := r.cache.List(ctx, &dependents, client.InNamespace(seen.Stack.Namespace), cache.ByPrerequisite.Is(seen.Stack.Name))
	for _, dependent := range dependents.Items {
		if dependent.Expired {
			continue
		}
		seen.Dependents = append(seen.Dependents, dependent.Name)
		if dependent.DeletionTimestamp != nil {
			seen.LeavingDependents = append(seen.LeavingDependents, dependent.Name)
		}
	}
	return err
}

// observeCircularOutputs finds out whether the Stack depends on its own outputs through a chain of other Stacks.
func (r *Reconciler) observeCircularOutputs(ctx context.Context, seen *observation) error {
	visited := map[string]bool{}
	for names := decide.OutlineOf(seen.Stack).OutputsFrom; len(names) > 0; names = names[1:] {
		if visited[names[0]] {
			continue
		}
		visited[names[0]] = true
		other := &cache.Stack{}
		if _, err := kube.Find(ctx, r.cache, seen.named(names[0]), other); err != nil {
			return err
		}
		names = append(names, other.OutputsFrom...)
	}
	seen.Inputs.Circular = visited[seen.Stack.Name]
	return nil
}

// observeSharers finds the other Stacks, in any namespace, that write to a state which this Stack may destroy.
func (r *Reconciler) observeSharers(ctx context.Context, seen *observation) error {
	if !seen.Stack.MayDestroy() {
		return nil
	}
	seen.Sharers = map[string][]decide.Sharer{}
	for _, state := range seen.Stack.Status.States {
		found, err := r.stacksWith(ctx, cache.ByStateKey, decide.ConflictingKeys(seen.Stack, state, cache.SourceLocationOf(seen.Stack)))
		if err != nil {
			return err
		}
		for _, other := range found {
			if other.NamespacedName == seen.key() { // the cache may not know yet that this Stack is deleted
				continue
			}
			sharer := decide.Sharer{NamespacedName: other.NamespacedName}
			if seen.Stack.Deleting() && other.Namespace == seen.Stack.Namespace {
				seen.watch.add(kube.Stack.GroupKind(), other.Name)
				if sharer.Stack, err = r.readSuccessor(ctx, other.NamespacedName); err != nil {
					return err
				}
			}
			seen.Sharers[state.ID] = append(seen.Sharers[state.ID], sharer)
		}
	}
	return nil
}

// observeNewcomers finds the new Stacks that may turn out to have the state of a deleted one.
func (r *Reconciler) observeNewcomers(ctx context.Context, seen *observation) error {
	if !seen.Stack.Deleting() {
		return nil
	}
	var newcomers cache.StackList
	err := r.cache.List(ctx, &newcomers, cache.ByStateKey.Is(decide.NewcomerKey(seen.Stack)), client.UnsafeDisableDeepCopy)
	for _, other := range newcomers.Items {
		if other.Name != seen.Stack.Name { // the cache may still have this Stack as a live one
			seen.Newcomers = append(seen.Newcomers, decide.Newcomer{Name: other.Name, Created: other.CreationTimestamp.Time})
		}
	}
	return err
}

// readSuccessor reads a Stack that might take over a state. It returns nil if that Stack turns out to be deleted too, or unreadable.
func (r *Reconciler) readSuccessor(ctx context.Context, key types.NamespacedName) (*v1.Stack, error) {
	stack, err := r.readStack(ctx, key)
	if err != nil || stack.Deleting() || len(stack.unread) > 0 {
		return nil, client.IgnoreNotFound(err)
	}
	return stack.Stack, nil
}

// inConflictWith returns the Stacks that are deleted or can expire, and whose destroy would delete the resources of the given Stack. They
// get a pass when the given Stack starts or stops writing to their state.
func (r *Reconciler) inConflictWith(ctx context.Context, stack client.Object) []reconcile.Request {
	found, _ := r.stacksWith(ctx, cache.ByConflictingKey, stack.(*cache.Stack).StateKeys) // it fails only while the operator stops
	return found
}

func (r *Reconciler) stacksWith(ctx context.Context, index cache.Index, keys []string) (found []reconcile.Request, err error) {
	for _, key := range keys {
		var stacks cache.StackList
		if err := r.cache.List(ctx, &stacks, index.Is(key), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for _, stack := range stacks.Items {
			found = append(found, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(stack)})
		}
	}
	return found, nil
}
