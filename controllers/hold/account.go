package hold

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
)

// The API server refuses the tokens of a ServiceAccount a minute after its deletion, whatever finalizer it has. RoleBindings and clouds
// know an account by its name, so the operator makes a new account of that name, which stands in until the destroy is over. The name is
// free only when the old account has gone, so a copy under another name is made first. A crash in between then loses nothing.

// copyAccount copies a deleted ServiceAccount under a temporary name, and then removes our finalizer from the deleted account.
func (r *reconciler) copyAccount(ctx context.Context, deleted client.Object) error {
	account := &corev1.ServiceAccount{}
	if err := r.api.Get(ctx, client.ObjectKeyFromObject(deleted), account); err != nil || account.DeletionTimestamp == nil {
		return err
	}
	err := r.api.Create(ctx, standIn(account, "stackjob-stand-in-"+v1.Digest(account.Name)[:10], account.Name))
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) { // no destroy can start in such a namespace anyway
		return nil
	}
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return r.release(ctx, account)
}

// recreateAccount creates a ServiceAccount with the deleted account's name from the temporary copy, once that
// name is free. It then removes the copy.
func (r *reconciler) recreateAccount(ctx context.Context, theCopy client.Object) error {
	copied := &corev1.ServiceAccount{}
	if err := r.api.Get(ctx, client.ObjectKeyFromObject(theCopy), copied); err != nil {
		return err
	}
	name := copied.Annotations[v1.AnnotationStandsInFor]
	account := standIn(copied, name, name)
	err := r.api.Create(ctx, account)
	if apierrors.IsAlreadyExists(err) {
		err = r.api.Get(ctx, client.ObjectKeyFromObject(account), account)
		if err == nil && account.DeletionTimestamp != nil { // the old account has not gone yet
			return nil
		}
	}
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return err
	}
	return r.api.Delete(ctx, copied)
}

// standIn returns a ServiceAccount that is modelled on another. It leaves out the labels and annotations by which kubectl or Argo CD would
// recognize the account as one that they manage, because they would prune it again.
func standIn(model *corev1.ServiceAccount, name, standsInFor string) *corev1.ServiceAccount {
	account := &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: model.Namespace, Name: name, Labels: maps.Clone(model.Labels), Annotations: maps.Clone(model.Annotations),
		},
		ImagePullSecrets: model.ImagePullSecrets, AutomountServiceAccountToken: model.AutomountServiceAccountToken,
	}
	delete(account.Annotations, corev1.LastAppliedConfigAnnotation)
	gitops.Untrack(&account.ObjectMeta)
	metav1.SetMetaDataAnnotation(&account.ObjectMeta, v1.AnnotationStandsInFor, standsInFor)
	return account
}
