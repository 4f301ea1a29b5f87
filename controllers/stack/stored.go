package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/lenient"
)

// storedStack is a Stack in two forms: decoded as far as it can be, and unstructured as the API server has it. Reads and writes use the
// unstructured form, so a value that our Go types cannot hold neither causes an error nor is lost in a write.
type storedStack struct {
	*v1.Stack
	object *unstructured.Unstructured
	unread lenient.Problems
}

func (r *Reconciler) readStack(ctx context.Context, key types.NamespacedName) (*storedStack, error) {
	stack, object := &storedStack{Stack: &v1.Stack{}}, kube.Unstructured(kube.Stack)
	if err := r.api.Get(ctx, key, object); err != nil {
		return nil, err
	}
	stack.become(object)
	return stack, nil
}

// become replaces the Stack with a newer version from the API server. It changes the Stack in place, since the snapshot points to it.
func (s *storedStack) become(object *unstructured.Unstructured) {
	stack, unread := kube.DecodeStack(object.Object)
	*s.Stack = *stack
	s.object, s.unread = object, unread
}

// check returns an error if the spec cannot be used at all, because it has an unreadable value or is too large.
func (s *storedStack) check() error {
	if len(s.unread) > 0 {
		return errors.New(s.unread.String())
	}
	return s.checkSize()
}

// editMetadata patches the Stack, unless it has changed since it was read or edit reports no change.
func (r *Reconciler) editMetadata(
	ctx context.Context, stack *storedStack, doing string, edit func(*metav1.PartialObjectMetadata) bool,
) error {
	before := &metav1.PartialObjectMetadata{ObjectMeta: stack.ObjectMeta}
	after := before.DeepCopy()
	if !edit(after) {
		return nil
	}
	object := &unstructured.Unstructured{Object: maps.Clone(stack.object.Object)}
	patch, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err == nil {
		err = r.api.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", doing, err)
	}
	stack.become(object)
	return nil
}

// shownFields are the only fields that are written if the stored status has a value that cannot be read.
// They say what is wrong. The other fields stay as they are stored, for a person to mend.
var shownFields = []string{"conditions", "observedGeneration", "observedReconcileRequest", "settled"}

// writable returns the status to write, which is usually the decided status. If the stored status has a value that cannot be read, it
// returns the stored status with only the shownFields replaced.
func (s *storedStack) writable(decided v1.StackStatus) v1.StackStatus {
	if len(s.unread.Touching("status")) == 0 {
		return decided
	}
	status := *s.Status.DeepCopy()
	status.Conditions, status.Settled = decided.Conditions, decided.Settled
	status.ObservedGeneration, status.ObservedReconcileRequest = decided.ObservedGeneration, decided.ObservedReconcileRequest
	return status
}

func (r *Reconciler) writeStatus(ctx context.Context, stack *storedStack, status *v1.StackStatus) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: maps.Clone(stack.object.Object)}
	if len(stack.unread.Touching("status")) > 0 {
		stored, _ := object.Object["status"].(map[string]any)
		for name, value := range stored {
			if !slices.Contains(shownFields, name) {
				fields[name] = value
			}
		}
	}
	object.Object["status"] = fields
	if err := r.api.Status().Update(ctx, object); err != nil {
		return err
	}
	stack.become(object)
	return nil
}
