package controllers

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// The API server refuses the tokens of a ServiceAccount a minute after its deletion, whatever holds it. Roles and
// clouds know an account by its name, so a new one of that name stands in until the destroy is over. It is made by
// way of a copy under another name, so that a crash in between loses nothing.

// copyAccount makes the copy, and then lets the deleted account go.
func (r *holdReconciler) copyAccount(ctx context.Context, key client.ObjectKey) error {
	account := &corev1.ServiceAccount{}
	if err := r.api.Get(ctx, key, account); err != nil || account.DeletionTimestamp == nil {
		return err
	}
	err := r.api.Create(ctx, standIn(account, "stackjob-stand-in-"+v1.Digest(account.Name)[:10], account.Name))
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) { // no destroy can start there
		return nil
	} else if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return r.api.Patch(ctx, account, dropNeededPatch)
}

// reviveAccount makes the stand-in once the name is free, and then removes the copy.
func (r *holdReconciler) reviveAccount(ctx context.Context, key client.ObjectKey) error {
	copied := &corev1.ServiceAccount{}
	if err := r.api.Get(ctx, key, copied); err != nil {
		return err
	}
	name := copied.Annotations[v1.AnnotationStandsInFor]
	account := standIn(copied, name, name)
	err := r.api.Create(ctx, account)
	if apierrors.IsAlreadyExists(err) {
		if err = r.api.Get(ctx, client.ObjectKeyFromObject(account), account); err == nil && account.DeletionTimestamp != nil {
			return nil
		}
	}
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return err
	}
	return r.api.Delete(ctx, copied)
}

// standIn leaves out the marks by which a tool would take the account for its own, and prune it again.
func standIn(model *corev1.ServiceAccount, name, standsInFor string) *corev1.ServiceAccount {
	account := &corev1.ServiceAccount{
		ObjectMeta:       metav1.ObjectMeta{Namespace: model.Namespace, Name: name, Labels: maps.Clone(model.Labels), Annotations: maps.Clone(model.Annotations)},
		ImagePullSecrets: model.ImagePullSecrets, AutomountServiceAccountToken: model.AutomountServiceAccountToken,
	}
	delete(account.Labels, "app.kubernetes.io/instance")
	maps.DeleteFunc(account.Annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(key, "argocd.argoproj.io/")
	})
	metav1.SetMetaDataAnnotation(&account.ObjectMeta, v1.AnnotationStandsInFor, standsInFor)
	return account
}

// appliedAgain reports whether someone has applied a manifest over a stand-in, which makes it theirs.
func appliedAgain(account *metav1.ObjectMeta) bool {
	return metav1.HasAnnotation(*account, corev1.LastAppliedConfigAnnotation) ||
		slices.ContainsFunc(account.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation == metav1.ManagedFieldsOperationApply
		})
}
