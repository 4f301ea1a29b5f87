package stack

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/jobtemplate"
)

// createOutputs creates the outputs Secret if it does not exist. ours is false if someone else's Secret has that name.
func (r *Reconciler) createOutputs(ctx context.Context, seen *observation) (ours bool, err error) {
	stack, secret := seen.Stack, kube.Metadata(kube.Secret)
	key := seen.named(stack.OutputsSecretName())
	if found, _ := kube.Find(ctx, r.cache, key, secret); found && stack.OwnsOutputs(secret) {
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

func (r *Reconciler) removeOutputs(ctx context.Context, stack *v1.Stack) error {
	secret := &corev1.Secret{}
	found, err := kube.Find(ctx, r.api, client.ObjectKey{Namespace: stack.Namespace, Name: stack.OutputsSecretName()}, secret)
	if !found || !stack.OwnsOutputs(secret) {
		return err
	}
	err = r.api.Delete(ctx, secret, client.Preconditions{UID: &secret.UID})
	if !apierrors.IsForbidden(err) {
		return client.IgnoreNotFound(err)
	}
	return r.leaveToCollector(ctx, stack, secret)
}

// leaveToCollector makes a Stack that goes the owner of an object whose deletion the guard has refused, because another Stack's destroy
// needs it. Once the Stack has gone, the garbage collector keeps trying to delete the object until the guard allows it.
func (r *Reconciler) leaveToCollector(ctx context.Context, stack *v1.Stack, object client.Object) error {
	object.SetOwnerReferences([]metav1.OwnerReference{ownedBy(stack)})
	return r.api.Update(ctx, object)
}

// removeExpiredOutputs removes the outputs Secret of a Stack that has expired, since the resources that it names are gone.
func (r *Reconciler) removeExpiredOutputs(ctx context.Context, seen *observation) error {
	if !decide.OutlineOf(seen.Stack).Expired {
		return nil
	}
	secret := kube.Metadata(kube.Secret)
	found, err := kube.Find(ctx, r.cache, seen.named(seen.Stack.OutputsSecretName()), secret)
	if !found || len(secret.OwnerReferences) > 0 { // a Secret with an owner is already left to the garbage collector
		return err
	}
	return r.removeOutputs(ctx, seen.Stack)
}

// reclaimOutputs keeps the garbage collector from deleting the outputs Secret that an earlier Stack of this name left behind. It does so by
// removing the earlier Stack from the Secret's owners.
func (r *Reconciler) reclaimOutputs(ctx context.Context, seen *observation) error {
	key, cached := seen.named(seen.Stack.OutputsSecretName()), kube.Metadata(kube.Secret)
	predecessor := func(owner metav1.OwnerReference) bool {
		return owner.Kind == kube.Stack.Kind && owner.Name == seen.Stack.Name
	}
	found, err := kube.Find(ctx, r.cache, key, cached)
	if !found || !seen.Stack.OwnsOutputs(cached) || !slices.ContainsFunc(cached.OwnerReferences, predecessor) {
		return err
	}
	secret := &corev1.Secret{}
	if found, err := kube.Find(ctx, r.api, key, secret); !found {
		return err
	}
	secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, predecessor)
	return r.api.Update(ctx, secret)
}
