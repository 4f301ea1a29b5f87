package hold

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/jobtemplate"
)

// copyAndRelease gives each Stack its copy of a deleted Secret or ConfigMap, and then lets the original go.
func (r *reconciler) copyAndRelease(ctx context.Context, namespace string, copying hold.Copying) error {
	var original client.Object = &corev1.ConfigMap{}
	if copying.Original.Kind == refs.Secret {
		original = &corev1.Secret{}
	}
	found, err := kube.Find(ctx, r.api, client.ObjectKey{Namespace: namespace, Name: copying.Original.Name}, original)
	if !found || original.GetDeletionTimestamp() == nil {
		return err
	}
	for _, user := range copying.For {
		stack := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: user.Name, UID: user.UID}}
		err := r.createCopy(ctx, copying.Original.Kind, jobtemplate.Copy(stack, original))
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) { // the original stays held, and goes after its Stacks
			return nil
		}
		if err != nil {
			kube.Warn(ctx, r.events, original, "Held", fmt.Sprintf("This stays until it has been copied for the destroy of the Stack %s, "+
				"which fails: %v. %s", user.Name, err, howToRelease(namespace, copying.Original)))
			return err
		}
	}
	return client.IgnoreNotFound(r.release(ctx, original))
}

// createCopy creates a copy. If the original has been deleted twice in quick succession, it replaces the copy of the first.
func (r *reconciler) createCopy(ctx context.Context, kind string, theCopy client.Object) error {
	err := r.api.Create(ctx, theCopy)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing := objectFor(theCopy.GetNamespace(), v1.Need{Kind: kind, Name: theCopy.GetName()})
	if err := r.api.Get(ctx, client.ObjectKeyFromObject(existing), existing); err != nil {
		return err
	}
	if hold.ObjectOf(kind, existing).CopyOf == "" {
		return fmt.Errorf("the %s %s exists and is someone else's", kind, existing.Name)
	}
	if existing.Annotations[v1.AnnotationCopyOfUID] == theCopy.GetAnnotations()[v1.AnnotationCopyOfUID] {
		return nil
	}
	if err := r.deleteCopy(ctx, existing, existing.ResourceVersion); err != nil {
		return err
	}
	return r.api.Create(ctx, theCopy)
}

// deleteCopy deletes only the version that was seen, since another operator may just have made a newer copy.
func (r *reconciler) deleteCopy(ctx context.Context, theCopy client.Object, version string) error {
	return r.api.Delete(ctx, theCopy, client.Preconditions{ResourceVersion: &version})
}
