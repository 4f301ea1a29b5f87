package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/view"
)

// answer is a person's decision about a Stack, such as an approval. It is written as an annotation on the Stack,
// because a GitOps tool would revert a change to the spec.
type answer struct {
	annotation string
	// value is empty if the annotation is to be removed.
	value string
	// signature names a second annotation, which records who has made the decision. Only a decision about a plan has one.
	signature string
	// also has more annotations that belong to the decision. One whose value is nil is removed.
	also map[string]*string
	// newRequest says to give the Stack's request annotation a new value too. The Stack then runs again,
	// and a wait that follows does not end at once with the outcome from before the decision.
	newRequest bool

	// The remaining fields go into the Result.
	message    string
	suggestion *view.Suggestion
	stackOp    string
	goal       view.Goal
}

func (d answer) warning(stack *v1.Stack) string {
	// A StackOperation runs even while its Stack is suspended.
	wantsRunOfStack := d.annotation != v1.AnnotationSuspend && d.annotation != v1.AnnotationReject && d.stackOp == ""
	if !stack.Suspended() || !wantsRunOfStack {
		return ""
	}
	return fmt.Sprintf("the Stack %s is suspended, so no run starts until it is resumed", stack.Name)
}

func (d answer) apply(ctx context.Context, c *cluster.Client, stack *v1.Stack) (Result, error) {
	// In a merge patch, null removes a key.
	annotations := map[string]*string{d.annotation: nil}
	if d.value != "" {
		annotations[d.annotation] = &d.value
	}
	maps.Copy(annotations, d.also)
	// The signature is written only if the decision is new, so that it keeps the name of the person who decided first.
	if d.signature != "" && stack.Annotations[d.annotation] != d.value {
		if user := userName(ctx, c); user != "" {
			plan, _, _ := strings.Cut(d.value, " ") // in a rejection, the reason follows the plan's id
			annotations[d.signature] = new(plan + " " + user)
		}
	}
	if d.newRequest {
		annotations[v1.AnnotationRequest] = new(newRequestID())
	}
	patched, err := annotate(ctx, c, stack, annotations)
	if err != nil {
		return Result{}, fmt.Errorf("setting %s on the Stack %s: %w", d.annotation, client.ObjectKeyFromObject(stack), err)
	}
	return Result{
		Stack:          patched,
		Annotation:     d.annotation,
		Value:          d.value,
		Message:        d.message,
		Suggestion:     d.suggestion,
		StackOperation: d.stackOp,
		Goal:           d.goal,
	}, nil
}

// annotate patches the annotations of a Stack, and returns the Stack as it is afterwards.
func annotate(
	ctx context.Context, c *cluster.Client, stack *v1.Stack, annotations map[string]*string, options ...client.PatchOption,
) (*v1.Stack, error) {
	var patch struct {
		Metadata struct {
			// The UID makes the patch fail if the Stack has been deleted and created again since the action was prepared.
			UID         types.UID          `json:"uid,omitempty"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID = stack.UID
	patch.Metadata.Annotations = annotations
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	stored := cluster.UntypedStack(stack.Namespace, stack.Name)
	options = append(options, client.FieldOwner("stackjob-cli"))
	if err := c.Patch(ctx, stored, client.RawPatch(types.MergePatchType, body), options...); err != nil {
		return nil, err
	}
	return lenient.Stack(stored), nil
}

// IsReservedForOthers reports whether the optional component "approvers" keeps the person from setting this annotation on the Stack.
// The component is an admission policy, so only a dry run of the patch shows whether it is installed and what it says.
func IsReservedForOthers(ctx context.Context, c *cluster.Client, stack *v1.Stack, annotation string) bool {
	_, err := annotate(ctx, c, stack, map[string]*string{annotation: new("dry-run")}, client.DryRunAll)
	return apierrors.IsForbidden(err)
}

// userName returns the name of the client's user, or "" if the API server does not tell it.
// The action then goes ahead without naming anybody.
func userName(ctx context.Context, c *cluster.Client) string {
	name, _ := c.WhoAmI(ctx)
	return name
}

// newRequestID returns a value for the request annotation. It is a valid label value,
// so a label selector can find the runs that it starts.
func newRequestID() string { return time.Now().UTC().Format("20060102-150405-") + rand.String(5) }
