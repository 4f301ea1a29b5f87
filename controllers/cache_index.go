package controllers

import (
	"context"
	"errors"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An index of the cache is read either within a namespace or across all. IndexField would keep each entry for
// both, which takes a tenth of the operator's memory, so add makes the one entry under the names that a List looks for.
type index struct {
	field string
	// everywhere says that a List of it names no namespace.
	everywhere bool
}

var (
	ownerIndex        = index{field: "stack"}
	prerequisiteIndex = index{field: "prerequisite"}
	heldIndex         = index{field: "held"}
	markIndex         = index{field: "mark", everywhere: true}
	soughtIndex       = index{field: "sought", everywhere: true}
	repositoryIndex   = index{field: "repository", everywhere: true}
)

func (i index) is(value string) client.MatchingFields { return client.MatchingFields{i.field: value} }

func (i index) add(ctx context.Context, informers cache.Informers, kind client.Object, values func(client.Object) []string) error {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return err
	}
	return informer.AddIndexers(toolscache.Indexers{"field:" + i.field: func(cached any) (keys []string, _ error) {
		object, scope := cached.(client.Object), "__all_namespaces"
		if !i.everywhere {
			scope = object.GetNamespace()
		}
		for _, value := range values(object) {
			keys = append(keys, scope+"/"+value)
		}
		return keys, nil
	}})
}

func addIndexes(ctx context.Context, informers cache.Informers) error {
	errs := []error{
		prerequisiteIndex.add(ctx, informers, &cachedStack{}, prerequisiteNames),
		markIndex.add(ctx, informers, &cachedStack{}, func(stack client.Object) []string { return stack.(*cachedStack).marks }),
		soughtIndex.add(ctx, informers, &cachedStack{}, func(stack client.Object) []string { return stack.(*cachedStack).sought }),
		repositoryIndex.add(ctx, informers, &cachedStack{}, func(stack client.Object) []string { return strings.Fields(stack.(*cachedStack).repository) }),
	}
	for _, object := range []client.Object{&batchv1.Job{}, &corev1.Pod{}, &rbacv1.Role{}, metadataOf(configMapVersion), metadataOf(secretVersion)} {
		errs = append(errs, ownerIndex.add(ctx, informers, object, func(object client.Object) []string { return strings.Fields(ownerName(object)) }))
	}
	for _, empty := range holdableKinds {
		errs = append(errs, heldIndex.add(ctx, informers, empty.object(), concernsHolds))
	}
	// The metrics count Programs on a replica that is not the leader too.
	_, err := informers.GetInformer(ctx, metadataOf(programVersion))
	return errors.Join(append(errs, err)...)
}

func prerequisiteNames(object client.Object) []string { return object.(*cachedStack).Prerequisites }
