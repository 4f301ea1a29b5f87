package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/jobtemplate"
)

// createOutputs makes sure of the outputs Secret, unless someone else's has its name.
func (r *stackReconciler) createOutputs(ctx context.Context, seen *observation) (ours bool, err error) {
	stack, secret := seen.Stack, metadataOf(secretVersion)
	key := seen.named(stack.OutputsSecretName())
	if found, _ := find(ctx, r.cache, key, secret); found && stack.OwnsOutputs(secret) {
		return true, nil
	}
	err = r.api.Create(ctx, jobtemplate.OutputsSecret(stack))
	if apierrors.IsAlreadyExists(err) {
		if err = r.api.Get(ctx, key, secret); err == nil {
			return stack.OwnsOutputs(secret), nil
		}
	}
	if err != nil {
		return false, fmt.Errorf("its outputs Secret was refused: %w", err)
	}
	return true, nil
}

func (r *stackReconciler) removeOutputs(ctx context.Context, stack *v1.Stack) error {
	secret := &corev1.Secret{}
	found, err := find(ctx, r.api, client.ObjectKey{Namespace: stack.Namespace, Name: stack.OutputsSecretName()}, secret)
	if !found || !stack.OwnsOutputs(secret) {
		return err
	}
	err = r.api.Delete(ctx, secret, client.Preconditions{UID: &secret.UID})
	if !apierrors.IsForbidden(err) {
		return client.IgnoreNotFound(err)
	}
	// The guard keeps it for another Stack's destroy. The garbage collector tries until that is done.
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1.GroupVersion.String(), Kind: stackKind.Kind, Name: stack.Name, UID: stack.UID}}
	if ownErr := r.api.Update(ctx, secret); ownErr != nil {
		return errors.Join(err, ownErr)
	}
	return nil
}

// removeExpiredOutputs removes what told of resources that are no more.
func (r *stackReconciler) removeExpiredOutputs(ctx context.Context, seen *observation) error {
	if !decide.OutlineOf(seen.Stack).Expired {
		return nil
	}
	secret := metadataOf(secretVersion)
	if found, err := find(ctx, r.cache, seen.named(seen.Stack.OutputsSecretName()), secret); !found || len(secret.OwnerReferences) > 0 {
		return err
	}
	return r.removeOutputs(ctx, seen.Stack)
}

// reclaimOutputs takes back the Secret that an earlier Stack of this name left to the garbage collector.
func (r *stackReconciler) reclaimOutputs(ctx context.Context, seen *observation) error {
	key, cached := seen.named(seen.Stack.OutputsSecretName()), metadataOf(secretVersion)
	predecessor := func(owner metav1.OwnerReference) bool {
		return owner.Kind == stackKind.Kind && owner.Name == seen.Stack.Name
	}
	found, err := find(ctx, r.cache, key, cached)
	if !found || !seen.Stack.OwnsOutputs(cached) || !slices.ContainsFunc(cached.OwnerReferences, predecessor) {
		return err
	}
	secret := &corev1.Secret{}
	if found, err := find(ctx, r.api, key, secret); !found {
		return err
	}
	secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, predecessor)
	return r.api.Update(ctx, secret)
}
