package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
)

// stackName accepts `app` and also `stack/app`, as kubectl prints it.
func stackName(arg string) string {
	kind, name, found := strings.Cut(arg, "/")
	if kind, _, _ = strings.Cut(strings.ToLower(kind), "."); found && (kind == "stack" || kind == "stacks") {
		return name
	}
	return arg
}

// target is the Stack that a command is about, and the means to act on it.
type target struct {
	*cluster
	name    string
	suggest suggester
}

func (a *app) target(cmd *cobra.Command, arg string) (target, error) {
	c, err := a.connect(&a.flags)
	name := stackName(arg)
	return target{cluster: c, name: name, suggest: suggester{cmd.Root().DisplayName(), name, a.flags.repeated()}}, err
}

// onTarget makes the body of a command whose first argument names a Stack, which need not exist.
func (a *app) onTarget(run func(cmd *cobra.Command, t target, rest []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args[0])
		if err != nil {
			return err
		}
		return run(cmd, t, args[1:])
	}
}

// onStack makes the body of a command that starts from the Stack in its first argument.
func (a *app) onStack(run func(cmd *cobra.Command, t target, stack *v1.Stack, rest []string) error) func(*cobra.Command, []string) error {
	return a.onTarget(func(cmd *cobra.Command, t target, rest []string) error {
		stack, err := t.get(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd, t, stack, rest)
	})
}

var errNoStack = errors.New("there is no Stack")

// get reads the Stack. Its error wraps errNoStack if there is none.
func (t target) get(ctx context.Context) (*v1.Stack, error) {
	stored := storedStack()
	if err := t.Get(ctx, t.key(t.name), stored); apierrors.IsNotFound(err) {
		return nil, t.missing()
	} else if err != nil {
		return nil, fmt.Errorf("reading the Stack %s: %w", t.key(t.name), err)
	}
	return lenient.Stack(stored), nil
}

func (t target) missing() error {
	return fmt.Errorf("%w %s in the namespace %s: list them all with %s status -A", errNoStack, t.name, t.namespace, t.suggest.program)
}

// annotate sets the annotation of a decision, or removes it if the value is empty.
func (t target) annotate(ctx context.Context, stack *v1.Stack, d decision) error {
	key, value := d.Annotation, d.Value
	var patch struct {
		Metadata struct {
			// The UID keeps a decision from reaching a new Stack of the same name.
			UID         types.UID          `json:"uid,omitempty"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = stack.UID, map[string]*string{key: nil}
	if value != "" {
		patch.Metadata.Annotations[key] = &value
	}
	if key == v1.AnnotationApprove && stack.Annotations[key] != value {
		if me := t.whoAmI(ctx); me != "" {
			patch.Metadata.Annotations[v1.AnnotationApprovedBy] = new(value + " " + me)
		}
	}
	if d.request != "" {
		patch.Metadata.Annotations[v1.AnnotationRequest] = &d.request
	}
	stored := storedStack()
	stored.SetNamespace(stack.Namespace)
	stored.SetName(stack.Name)
	body, err := json.Marshal(patch)
	if err == nil {
		err = t.Patch(ctx, stored, client.RawPatch(types.MergePatchType, body), client.FieldOwner("stackjob-cli"))
	}
	if err != nil {
		return fmt.Errorf("setting %s on the Stack %s: %w", key, t.key(t.name), err)
	}
	*stack = *lenient.Stack(stored)
	return nil
}
