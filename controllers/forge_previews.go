package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// previews is the cluster, as a forge's session sees it. The cache may lag behind its own writes, so each can be repeated.
type previews struct{ *stackReconciler }

func (p previews) Run(ctx context.Context, namespace, name string) (*view.Run, error) {
	logbook := &corev1.ConfigMap{}
	if found, err := find(ctx, p.api, types.NamespacedName{Namespace: namespace, Name: name}, logbook); !found || ownerName(logbook) == "" {
		return nil, err
	}
	return new(view.RunOf(logbook)), nil
}

// Create gives the preview the labels that put its Stack into this shard.
func (p previews) Create(ctx context.Context, preview *v1.Stack) error {
	parent := &cachedStack{}
	if found, err := find(ctx, p.cache, types.NamespacedName{Namespace: preview.Namespace, Name: preview.PreviewOf()}, parent); !found {
		return err
	}
	if p.Selector != nil {
		requirements, _ := p.Selector.Requirements()
		for _, requirement := range requirements {
			maps.Copy(preview.Labels, pick(parent.Labels, requirement.Key()))
		}
	}
	err := p.api.Create(ctx, preview)
	if there := metadataOf(stackVersion); apierrors.IsAlreadyExists(err) {
		if err = p.api.Get(ctx, client.ObjectKeyFromObject(preview), there); err == nil && !metav1.IsControlledBy(there, parent) {
			return fmt.Errorf("the Stack %s exists and is not a preview, so its pull request has none", preview.Name)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("creating the preview %s: %w", preview.Name, err)
	}
	return nil
}

func (p previews) Respecify(ctx context.Context, preview *v1.Stack, spec v1.StackSpec) error {
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"replace","path":"/spec","value":%s}]`, preview.UID, encoded)
	return client.IgnoreNotFound(p.api.Patch(ctx, nameOf(preview), client.RawPatch(types.JSONPatchType, patch)))
}

func (p previews) Delete(ctx context.Context, preview *v1.Stack) error {
	if err := p.api.Delete(ctx, nameOf(preview), client.Preconditions{UID: &preview.UID}); !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

// nameOf names a Stack of the cache in a request, whose answer must not be written into that.
func nameOf(stack *v1.Stack) client.Object {
	object := metadataOf(stackVersion)
	object.Namespace, object.Name = stack.Namespace, stack.Name
	return object
}
