package hold

import (
	"cmp"
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
)

// objects are shared with the cache, and must not be changed.
type objects map[v1.Need]client.Object

func (o objects) sorted() (all []hold.Object) {
	for need, object := range o {
		all = append(all, hold.ObjectOf(need.Kind, object))
	}
	slices.SortFunc(all, func(a, b hold.Object) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return all
}

// observe returns what the Stacks of a namespace need, and each object that is held or may have to be held.
func (r *reconciler) observe(ctx context.Context, namespace string) ([]hold.StackNeeds, objects, error) {
	var cached cache.StackList
	if err := r.cache.List(ctx, &cached, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, err
	}
	found, err := r.listOfInterest(ctx, namespace)
	if err != nil {
		return nil, nil, err
	}
	var stacks []hold.StackNeeds
	var named []v1.Need
	for _, stack := range cached.Items {
		stacks = append(stacks, stack.Needs)
		if stack.Needs.Destroys {
			named = append(named, stack.Needs.Needs...)
		}
	}
	for _, object := range found {
		if binding, isBinding := object.(*rbacv1.RoleBinding); isBinding {
			named = append(named, v1.Need{Kind: refs.Role, Name: binding.RoleRef.Name})
		}
	}
	if err := r.rereadDeletedBindings(ctx, found); err != nil {
		return nil, nil, err
	}
	return stacks, found, r.addNamed(ctx, namespace, named, found)
}

// addUnwatched adds the namespace and the PersistentVolumes of its claims, which matter only for the order in which Argo CD prunes. They
// are read from the API server, because an operator that is confined to some namespaces may not watch either kind.
func (r *reconciler) addUnwatched(ctx context.Context, namespace string, stacks []hold.StackNeeds, found objects) error {
	if !slices.ContainsFunc(stacks, hold.StackNeeds.UnderArgoCD) {
		return nil
	}
	wanted := []v1.Need{{Kind: refs.Namespace}}
	for _, object := range found.sorted() {
		if object.Volume != "" && object.Owner.ArgoCD {
			wanted = append(wanted, v1.Need{Kind: refs.PersistentVolume, Name: object.Volume})
		}
	}
	for _, need := range wanted {
		object := objectFor(namespace, need)
		exists, err := kube.Find(ctx, r.api, client.ObjectKeyFromObject(object), object)
		if apierrors.IsForbidden(err) && need.Kind == refs.PersistentVolume { // a confined operator has no rights to volumes
			continue
		}
		if err != nil {
			return err
		}
		if exists {
			found[need] = object
		}
	}
	return nil
}

func (r *reconciler) listOfInterest(ctx context.Context, namespace string) (objects, error) {
	found := objects{}
	for name, kind := range cache.HoldableKinds {
		list := kind.List()
		err := r.cache.List(ctx, list, client.InNamespace(namespace), cache.OfInterestToHolds(), client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			found[v1.Need{Kind: name, Name: object.GetName()}] = object
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// rereadDeletedBindings reads from the API server each deleted RoleBinding that has the annotation stackjob.io/also-delete. The Stack
// controller releases such a binding just before an abandoned Stack goes. If the cache showed the Stack's end first, the objects that the
// annotation lists would be deleted by mistake.
func (r *reconciler) rereadDeletedBindings(ctx context.Context, found objects) error {
	for need, cached := range found {
		if seen := hold.ObjectOf(need.Kind, cached); len(seen.AlsoDelete) == 0 || seen.Deleted.IsZero() {
			continue
		}
		binding := &rbacv1.RoleBinding{}
		exists, err := kube.Find(ctx, r.api, client.ObjectKeyFromObject(cached), binding)
		switch {
		case err != nil:
			return err
		case exists:
			found[need] = binding
		default:
			delete(found, need)
		}
	}
	return nil
}

// addNamed adds to found the objects that Stacks and RoleBindings name. It skips those that do not exist or cannot be held.
func (r *reconciler) addNamed(ctx context.Context, namespace string, named []v1.Need, found objects) error {
	for _, need := range named {
		kind, canHold := cache.HoldableKinds[need.Kind]
		if !canHold || found[need] != nil {
			continue
		}
		object := kind.Object()
		exists, err := kube.Find(ctx, r.cache, client.ObjectKey{Namespace: namespace, Name: need.Name}, object)
		if err != nil {
			return err
		}
		if exists && hold.IsUsers(object) {
			found[need] = object
		}
	}
	return nil
}
