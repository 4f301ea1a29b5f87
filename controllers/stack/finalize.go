package stack

import (
	"context"
	"errors"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
)

// removeFinalizer cleans up after a deleted Stack, and lets it go. An abandoned Stack goes even if the cleanup fails. Later passes then
// retry the cleanup without the Stack.
func (r *Reconciler) removeFinalizer(ctx context.Context, seen *observation) error {
	r.sender.Offer(seen.Stack, seen.receivers) // this is the last pass that has the Stack's notices
	// An uninstall leaves the resources deployed, so workloads may still use their outputs and exports.
	if !seen.Uninstalling {
		seen.notes.outputsToRemove = seen.Stack
		if err := r.leaveExports(ctx, seen); err != nil && !seen.Abandoned() {
			return err
		}
	}
	if _, err := r.removeObjects(ctx, seen.key(), seen.notes); err != nil && !seen.Abandoned() {
		return err
	}
	return r.editMetadata(ctx, seen.stored, "removing the finalizer", func(object *metav1.PartialObjectMetadata) bool {
		return controllerutil.RemoveFinalizer(object, v1.StackFinalizer)
	})
}

// removeObjects sweeps the objects of a Stack that is going or gone, and deletes its outputs Secret if notes.outputsToRemove asks for that.
// It returns how soon to sweep again, or zero for never.
func (r *Reconciler) removeObjects(ctx context.Context, key types.NamespacedName, notes *notes) (time.Duration, error) {
	var outputsErr error
	if notes.outputsToRemove != nil {
		outputsErr = r.removeOutputs(ctx, notes.outputsToRemove)
	}
	if outputsErr == nil {
		notes.outputsToRemove = nil
	}
	wake, err := r.sweep(ctx, key, nil, false)
	return wake, firstError(outputsErr, err)
}

// cleanUpAfter is the pass over a Stack that has gone. It forgets the Stack, removes the objects that are left of it, and fails its
// unfinished StackOperations.
func (r *Reconciler) cleanUpAfter(ctx context.Context, key types.NamespacedName, notes *notes) (time.Duration, error) {
	r.forget(key, notes)
	r.sender.Forget(key)
	wake, err := r.removeObjects(ctx, key, notes)
	stackOpsWake, stackOpsErr := r.failStackOps(ctx, key)
	return sooner(wake, stackOpsWake), errors.Join(err, stackOpsErr)
}

// leaveToAnotherOperator is the pass over a Stack that --stack-selector does not select.
func (r *Reconciler) leaveToAnotherOperator(key types.NamespacedName, notes *notes) {
	r.forget(key, notes)
	r.sender.HandOver(key)
	r.slots.Report(key, 0, false)
}

// forget drops what is kept in memory about a Stack, apart from the outputs Secret that may still have to be removed.
func (r *Reconciler) forget(key types.NamespacedName, kept *notes) {
	r.tracker.forget(key)
	r.poller.Forget(key)
	r.forges.Forget(key)
	*kept = notes{outputsToRemove: kept.outputsToRemove}
}

// cancelAlsoDelete takes our finalizer off a RoleBinding, so that the operator will not delete the objects that the binding lists in its
// annotation also-delete. It does so if, with this decision, the Stack stops needing those objects and they have to stay. For example, an
// abandoned Stack may leave its state on a listed PersistentVolumeClaim.
func (r *Reconciler) cancelAlsoDelete(ctx context.Context, stack *v1.Stack, decision decide.Decision) error {
	var bindings rbacv1.RoleBindingList
	err := r.cache.List(ctx, &bindings, client.InNamespace(stack.Namespace), cache.OfInterestToHolds(), client.UnsafeDisableDeepCopy)
	for i := range bindings.Items {
		binding := hold.ObjectOf(refs.RoleBinding, &bindings.Items[i])
		if !binding.Held || !hold.CancelsAlsoDelete(binding, stack, &decision.Status, decision.Action == decide.RemoveFinalizer) {
			continue
		}
		subject := kube.Named(rbacv1.SchemeGroupVersion.WithKind(refs.RoleBinding), stack.Namespace, binding.Name)
		err = errors.Join(err, client.IgnoreNotFound(r.api.Patch(ctx, subject, kube.RemoveFinalizerPatch(v1.NeededFinalizer))))
	}
	return err
}
