package stack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/lenient"
)

// observeStackOps reads the Stack's StackOperations that are not finished.
func (r *Reconciler) observeStackOps(ctx context.Context, seen *observation) error {
	findNames := r.cachedStackOpNames
	if seen.Stack.MayDestroy() && len(seen.Stack.Status.States) > 0 {
		// The cache may not have a new `forget` yet, and a destroy that goes ahead of it cannot be undone.
		findNames = r.uncachedStackOpNames
	}
	names, err := findNames(ctx, seen.key())
	if err != nil {
		return err
	}
	// The current StackOperation is always read. If the cache lagged and lacked it, it would be mistaken for deleted.
	if record := seen.Stack.Status.Operation; record != nil {
		names = append(names, record.Name)
	}
	seen.StackOperations, err = r.readStackOps(ctx, seen.key(), names)
	return err
}

func (r *Reconciler) cachedStackOpNames(ctx context.Context, stack types.NamespacedName) (names []string, err error) {
	var list cache.StackOperationList
	err = r.cache.List(ctx, &list, client.InNamespace(stack.Namespace), cache.ByOwner.Is(stack.Name))
	for _, stackOp := range list.Items {
		names = append(names, stackOp.Name)
	}
	return names, err
}

// uncachedStackOpNames asks the API server for the names of the Stack's unfinished StackOperations.
func (r *Reconciler) uncachedStackOpNames(ctx context.Context, stack types.NamespacedName) (names []string, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kube.StackOperation)
	err = r.api.List(ctx, list, client.InNamespace(stack.Namespace), client.MatchingLabelsSelector{Selector: cache.Unfinished()})
	if apierrors.IsNotFound(err) { // an uninstall may delete the StackOperation CRD before the Stack CRD
		return nil, nil
	}
	for _, item := range list.Items {
		if owner, _, _ := unstructured.NestedString(item.Object, "spec", "stack"); owner == stack.Name {
			names = append(names, item.GetName())
		}
	}
	return names, err
}

// readStackOps reads the named StackOperations from the API server, and returns the Stack's unfinished ones, oldest first.
func (r *Reconciler) readStackOps(ctx context.Context, stack types.NamespacedName, names []string) ([]opv1.StackOperation, error) {
	var stackOps []opv1.StackOperation
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		object := kube.Unstructured(kube.StackOperation)
		found, err := kube.Find(ctx, r.api, types.NamespacedName{Namespace: stack.Namespace, Name: name}, object)
		if err != nil {
			return nil, err
		}
		stackOp, _ := lenient.Decode[opv1.StackOperation](object.Object) // only a time in its conditions can be unreadable
		_, finished := stackOp.Labels[opv1.LabelFinished]
		if found && !finished && stackOp.Spec.Stack == stack.Name && stackOp.DeletionTimestamp == nil {
			stackOps = append(stackOps, *stackOp)
		}
	}
	slices.SortStableFunc(stackOps, func(a, b opv1.StackOperation) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return stackOps, nil
}

// recordStackOps writes the status of each StackOperation. The argument stack is nil if the Stack does not exist.
func (r *Reconciler) recordStackOps(ctx context.Context, stack *v1.Stack, stackOps []opv1.StackOperation, statuses []opv1.Status) error {
	for i, status := range statuses {
		stackOp := stackOps[i].DeepCopy()
		if !equality.Semantic.DeepEqual(stackOp.Status, status) {
			stackOp.Status = status
			fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stackOp)
			if err == nil {
				err = r.api.Status().Update(ctx, &unstructured.Unstructured{Object: fields})
			}
			if err != nil {
				return fmt.Errorf("writing the status of the StackOperation %s: %w", stackOp.Name, err)
			}
		}
		if status.Finished() {
			if err := r.labelFinished(ctx, stack, stackOp); err != nil {
				return err
			}
		}
	}
	return nil
}

// labelFinished labels a StackOperation as finished, which takes it out of the cache. A StackOperation with a generated name, as the CLI
// creates, also gets an owner, so that it is eventually garbage collected. Any other StackOperation is kept: it may be in git, and would be
// applied and run again if it were deleted.
func (r *Reconciler) labelFinished(ctx context.Context, stack *v1.Stack, stackOp *opv1.StackOperation) error {
	before := kube.Named(kube.StackOperation, stackOp.Namespace, stackOp.Name)
	before.OwnerReferences = stackOp.OwnerReferences
	after := before.DeepCopy()
	after.UID, after.Labels = stackOp.UID, map[string]string{opv1.LabelFinished: "true"}
	if stackOp.GenerateName != "" && len(stackOp.OwnerReferences) == 0 && stack != nil {
		owner, err := r.ownerOfFinished(ctx, stack, stackOp.Status.Run)
		if err != nil {
			return err
		}
		after.OwnerReferences = []metav1.OwnerReference{owner}
	}
	return client.IgnoreNotFound(r.api.Patch(ctx, after, client.MergeFrom(before)))
}

// ownerOfFinished returns the owner for a finished StackOperation: the logbook of its run, or the Stack if there is no logbook.
func (r *Reconciler) ownerOfFinished(ctx context.Context, stack *v1.Stack, run string) (metav1.OwnerReference, error) {
	logbook := kube.Metadata(kube.ConfigMap)
	var err error
	if run != "" {
		_, err = kube.Find(ctx, r.api, types.NamespacedName{Namespace: stack.Namespace, Name: run}, logbook)
	}
	if madeFor(stack, logbook) {
		return metav1.OwnerReference{APIVersion: "v1", Kind: kube.ConfigMap.Kind, Name: logbook.Name, UID: logbook.UID}, err
	}
	return ownedBy(stack), err
}

func ownedBy(stack *v1.Stack) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1.GroupVersion.String(), Kind: kube.Stack.Kind, Name: stack.Name, UID: stack.UID}
}

// failStackOps ends the StackOperations of a Stack that does not exist.
func (r *Reconciler) failStackOps(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	names, err := r.cachedStackOpNames(ctx, key)
	if err != nil {
		return 0, err
	}
	stackOps, err := r.readStackOps(ctx, key, names)
	if err != nil {
		return 0, err
	}
	statuses, wake := decide.StackOpsWithoutStack(stackOps, r.clock.Now())
	return wake, r.recordStackOps(ctx, nil, stackOps, statuses)
}
