package kube

import (
	"context"
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/lenient"
)

// The API server can store values that our Go types cannot hold, such as a number that is too large.
// So Stacks and Programs are read without a type, and then decoded as far as they can be.

// DecodeStack returns the Stack, and the values in it that could not be read. For such a value it chooses the setting that loses nothing:
// an unreadable spec.destroyOnFinalize counts as true, for example. It also removes the managed fields from the object, so that writing the
// object back leaves the stored ones alone.
func DecodeStack(object map[string]any) (*v1.Stack, lenient.Problems) {
	managers := argoManagers(object)
	unstructured.RemoveNestedField(object, "metadata", "managedFields")
	stack, unread := lenient.Decode[v1.Stack](object)
	stack.ManagedFields = managers
	if len(unread.Touching("spec.destroyOnFinalize")) > 0 {
		stack.Spec.DestroyOnFinalize = true
	}
	if len(unread.Touching("spec.historyLimit")) > 0 {
		stack.Spec.HistoryLimit = new(int32(math.MaxInt32))
	}
	// Unreadable conditions are dropped. They could not be written back, and each pass works them out again.
	if len(unread.Touching("status.conditions")) > 0 {
		stack.Status.Conditions = nil
	}
	return stack, unread
}

// argoManagers reads only the names in the managed fields, since the rest is large and nothing needs it.
func argoManagers(object map[string]any) []metav1.ManagedFieldsEntry {
	field, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "managedFields")
	entries, _ := field.([]any)
	var named metav1.ObjectMeta
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		manager, _ := fields["manager"].(string)
		named.ManagedFields = append(named.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager})
	}
	return gitops.ArgoManagers(&named)
}

// FindProgram reads a Program, and returns nil if it does not exist. It ignores values that cannot be read, because only the Program's
// status can have any, and no Stack uses that status.
func FindProgram(ctx context.Context, api client.Reader, key client.ObjectKey) (*v1.Program, error) {
	object := Unstructured(Program)
	if found, err := Find(ctx, api, key, object); !found {
		return nil, err
	}
	program, _ := lenient.Decode[v1.Program](object.Object)
	return program, nil
}
