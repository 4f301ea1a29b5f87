package harness

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var stackKind = schema.GroupVersionKind{Group: "pulumi.com", Version: "v1", Kind: "Stack"}

// working lists the kinds that take processor time, each before what its objects would make again.
var working = []schema.GroupVersionKind{
	stackKind,
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "batch", Version: "v1", Kind: "Job"},
	{Version: "v1", Kind: "Pod"},
}

// lingering lists the other kinds that could hold a namespace up.
var lingering = []schema.GroupVersionKind{
	{Version: "v1", Kind: "ConfigMap"},
	{Version: "v1", Kind: "Secret"},
	{Version: "v1", Kind: "ServiceAccount"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"},
}

// Delete removes the namespace without ceremony: nothing is destroyed, and no pod gets its grace period.
// It does not wait for the namespace to go.
func (n *Namespace) Delete(ctx context.Context) error {
	// An admission policy may go on refusing for a moment after the Stacks have gone.
	err := eventually(ctx, time.Minute, func(ctx context.Context) error {
		if err := n.purge(ctx, stackKind); err != nil {
			return err
		}
		// Once the namespace is terminating, nothing new can appear behind the purge.
		if err := n.Cluster.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}); client.IgnoreNotFound(err) != nil {
			return err
		}
		for _, kind := range slices.Concat(working, lingering) {
			if err := n.purge(ctx, kind); err != nil {
				return err
			}
		}
		return client.IgnoreNotFound(n.Cluster.Client.Delete(ctx, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}))
	})
	return errors.Join(err, n.closeTestbed(ctx))
}

// Quiet ends all that is at work in the namespace, and leaves the rest to go with the cluster.
// To delete a namespace takes the API server a few hundred requests.
func (n *Namespace) Quiet(ctx context.Context) error {
	return errors.Join(eventually(ctx, time.Minute, func(ctx context.Context) (err error) {
		for _, kind := range working {
			err = errors.Join(err, n.purge(ctx, kind))
		}
		return err
	}), n.closeTestbed(ctx))
}

// closeTestbed keeps trying, since a pod that is being killed can still add a file to a directory that is being removed.
func (n *Namespace) closeTestbed(ctx context.Context) error {
	return eventually(ctx, 30*time.Second, func(ctx context.Context) error {
		if err := n.Testbed.Close(ctx); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// purge deletes before it strips finalizers, since none can be added to an object that is being deleted.
func (n *Namespace) purge(ctx context.Context, kind schema.GroupVersionKind) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := n.Cluster.Client.List(ctx, &list, client.InNamespace(n.Name)); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil // The kind is not installed, or no longer.
	} else if err != nil {
		return err
	}
	strip := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	for _, object := range list.Items {
		object.SetGroupVersionKind(kind)
		err := n.Cluster.Client.Delete(ctx, &object, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground))
		if err == nil {
			err = n.Cluster.Client.Patch(ctx, &object, strip)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
