package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/jobtemplate"
)

// cacheIsUnavailable makes the claim of a managed cache if it is missing, and reports whether the run has to do without its cache. A cache
// only saves time, so a run never waits for a claim that its Stack has not named.
func (r *Reconciler) cacheIsUnavailable(ctx context.Context, seen *observation) bool {
	cache := jobtemplate.CacheOf(seen.Stack, r.Job)
	switch {
	case cache == nil:
		return false
	case cache.ReadOnly:
		claim := &corev1.PersistentVolumeClaim{}
		exists, _ := kube.Find(ctx, r.api, seen.named(cache.ClaimName), claim) // a claim that cannot be read is not used
		return !exists || claim.DeletionTimestamp != nil || claim.Status.Phase != corev1.ClaimBound
	case !cache.Managed:
		return false
	}
	err := r.createCacheClaim(ctx, seen.Stack, cache)
	if err != nil {
		kube.Warn(ctx, r.events, seen.Stack, "CacheUnavailable", fmt.Sprintf("This run goes without its cache, because %v.", err))
	}
	return err != nil
}

// createCacheClaim returns an error unless the claim exists afterwards, and a pod can expect to mount it.
func (r *Reconciler) createCacheClaim(ctx context.Context, stack *v1.Stack, cache *jobtemplate.Cache) error {
	owner := jobtemplate.CacheOwner(stack)
	if err := r.create(ctx, stack, owner); err != nil {
		return err
	}
	claim := jobtemplate.CacheClaim(stack, cache, owner)
	// A quota refuses a create before the API server notices that the claim exists.
	existing := &corev1.PersistentVolumeClaim{}
	if exists, _ := kube.Find(ctx, r.api, client.ObjectKeyFromObject(claim), existing); exists && madeFor(stack, existing) {
		claim = existing
	} else if err := r.create(ctx, stack, claim); err != nil {
		return err
	}
	switch {
	case claim.DeletionTimestamp != nil:
		return fmt.Errorf("the claim %s is being deleted", claim.Name)
	case claim.Spec.StorageClassName == nil && claim.Status.Phase != corev1.ClaimBound:
		return fmt.Errorf("the cluster has no default StorageClass for the claim %s. Name a claim in spec.cache.claimName", claim.Name)
	case r.isStuck(claim):
		return fmt.Errorf("the claim %s has got no volume. See its Events, and delete it to try again", claim.Name)
	}
	return nil
}

func (r *Reconciler) isStuck(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase != corev1.ClaimBound && r.hasWaitedLongForVolume(claim)
}

func (r *Reconciler) hasWaitedLongForVolume(object client.Object) bool {
	return r.clock.Since(object.GetCreationTimestamp().Time) > cmp.Or(r.BindingPatience, 5*time.Minute)
}

// observeCacheClaim finds out whether the run's pod waits in vain for the claim of a managed cache.
func (r *Reconciler) observeCacheClaim(ctx context.Context, seen *observation) error {
	name := seen.Stack.CacheName()
	hasWaitedLong := func(pod corev1.Pod) bool {
		mountsClaim := pod.Labels[v1.LabelCache] == v1.LabelValue(name)
		return mountsClaim && pod.Status.Phase == corev1.PodPending && r.hasWaitedLongForVolume(&pod)
	}
	if !slices.ContainsFunc(seen.Run.Pods, hasWaitedLong) {
		return nil
	}
	claim := &corev1.PersistentVolumeClaim{}
	found, err := kube.Find(ctx, r.api, seen.named(name), claim)
	seen.Run.CacheIsStuck = !found || r.isStuck(claim)
	return err
}
