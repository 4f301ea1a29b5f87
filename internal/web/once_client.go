package web

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
)

const (
	// annotationForms lists the keys of the latest forms that have changed a Stack, with spaces between them.
	annotationForms = "stackjob.io/forms"
	maxFormsOnStack = 8
)

var errAlreadyDone = errors.New("this form has been carried out already")

// formKeyKey is the key under which the context of a form's handler has the form's key.
type formKeyKey struct{}

func withFormKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, formKeyKey{}, key)
}

// onceClient is a client that leaves the key of a form in whatever the form writes, so that the API server itself turns a second send
// away. Deleting needs nothing of the kind, since it cannot happen twice.
type onceClient struct{ client.WithWatch }

// Create names a StackOperation after its form. If it exists, an earlier send has created it, and this one has the same result.
func (c onceClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	key, forForm := ctx.Value(formKeyKey{}).(string)
	stackOp, isStackOp := object.(*opv1.StackOperation)
	if !forForm || !isStackOp {
		return c.WithWatch.Create(ctx, object, options...)
	}
	stackOp.Name = stackOpNameFor(stackOp.Spec.Stack, key)
	err := c.WithWatch.Create(ctx, stackOp, options...)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func stackOpNameFor(stack, formKey string) string {
	const maxStackChars, digestChars = 36, 14
	shortened := strings.TrimRight(stack[:min(len(stack), maxStackChars)], "-.")
	return shortened + "-" + v1.Digest(stack, formKey)[:digestChars]
}

// Patch adds the form's key to a patch of a Stack. It returns errAlreadyDone if the Stack has that key.
func (c onceClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	key, forForm := ctx.Value(formKeyKey{}).(string)
	isStack := object.GetObjectKind().GroupVersionKind().Kind == "Stack"
	isDryRun := len((&client.PatchOptions{}).ApplyOptions(options).DryRun) > 0
	if !forForm || !isStack || isDryRun || patch.Type() != types.MergePatchType {
		return c.WithWatch.Patch(ctx, object, patch, options...)
	}
	body, err := patch.Data(object)
	if err != nil {
		return err
	}
	// A conflict means that the operator, or another send of this form, has written to the Stack in between.
	return retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: 20 * time.Millisecond, Jitter: 1}, func() error {
		stored := cluster.UntypedStack(object.GetNamespace(), object.GetName())
		if err := c.Get(ctx, client.ObjectKeyFromObject(stored), stored); err != nil {
			return err
		}
		if slices.Contains(formsOn(stored), key) {
			return errAlreadyDone
		}
		marked, err := markPatch(body, stored, key)
		if err != nil {
			return err
		}
		return c.WithWatch.Patch(ctx, object, client.RawPatch(types.MergePatchType, marked), options...)
	})
}

// formsOn returns the keys of the latest forms that have changed a Stack, oldest first.
func formsOn(stack metav1.Object) []string {
	return strings.Fields(stack.GetAnnotations()[annotationForms])
}

// markPatch returns a merge patch that also adds a form's key to the Stack, and applies only to the version of the Stack that was read.
func markPatch(body []byte, stored metav1.Object, key string) ([]byte, error) {
	var patch unstructured.Unstructured
	if err := json.Unmarshal(body, &patch.Object); err != nil {
		return nil, err
	}
	patch.SetResourceVersion(stored.GetResourceVersion())
	keys := append(formsOn(stored), key)
	latest := keys[max(len(keys)-maxFormsOnStack, 0):]
	if err := unstructured.SetNestedField(patch.Object, strings.Join(latest, " "), "metadata", "annotations", annotationForms); err != nil {
		return nil, err
	}
	return json.Marshal(patch.Object)
}
