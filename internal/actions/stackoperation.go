package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// stackOpRequest is the spec of a StackOperation to create. Its apply method fills in the Stack and the person who asks.
// The actions do not check the resources that the spec names, because only the run can read the state.
type stackOpRequest opv1.Spec

var errNoCRD = errors.New("the cluster has no StackOperation resource: apply the CRDs of this release of stackjob, with its operator")

func (stackOpRequest) warning(*v1.Stack) string { return "" }

func (r stackOpRequest) apply(ctx context.Context, c *cluster.Client, stack *v1.Stack) (Result, error) {
	stackOp := &opv1.StackOperation{
		ObjectMeta: metav1.ObjectMeta{Namespace: stack.Namespace, GenerateName: stackOpNamePrefix(stack.Name)},
		Spec:       opv1.Spec(r),
	}
	stackOp.Spec.Stack = stack.Name
	stackOp.Spec.Run = view.NameOrNumber(r.Run)
	stackOp.Spec.RequestedBy = userName(ctx, c)
	err := c.Create(ctx, stackOp)
	if apierrors.IsNotFound(err) {
		return Result{}, errNoCRD
	}
	if err != nil {
		return Result{}, fmt.Errorf("creating the StackOperation: %w", err)
	}
	return Result{
		Stack:          stack,
		Message:        "Created the StackOperation " + stackOp.Name + ".",
		Suggestion:     new(view.Kubectl("see how it stands", "get", "stackoperation", stackOp.Name, "-o", "wide")),
		StackOperation: stackOp.Name,
	}, nil
}

// stackOpNamePrefix returns the start of a new StackOperation's name, with the time in milliseconds in it.
// A creation timestamp has only whole seconds, so the operator orders the StackOperations of the same second by their names.
func stackOpNamePrefix(stack string) string {
	const maxStackChars = 36
	shortened := strings.TrimRight(stack[:min(len(stack), maxStackChars)], "-.")
	return shortened + "-" + strconv.FormatInt(time.Now().UnixMilli(), 36) + "-"
}

// resourceParams are the parameters of StackOperations that name resources in the state.
var resourceParams = []string{"resources", "resource", "parent", "provider"}

// describeStackOp returns the Description of an action that asks for confirmation, and then creates a StackOperation with this verb.
func describeStackOp(verb opv1.Verb, label string, help Help, params ...Param) Description {
	for i := range params {
		if slices.Contains(resourceParams, params[i].Name) {
			params[i].Choices = ChoiceOfResources
		}
	}
	return Description{
		Verb: view.Verb(verb), Effect: CreatesStackOperation, Label: label, Help: help, Params: params, MayAsk: true, CanWait: true,
	}
}

// aboutResources ends the help of each command that takes resources.
const aboutResources = "\nRESOURCE is a URN, or a name that only one resource has. Put -- before a value that begins with a dash."

// resourcesHelp returns the help of a command that takes nothing but resources.
func resourcesHelp(short string) Help {
	return Help{Arguments: "STACK RESOURCE...", Short: short, Long: short + "." + aboutResources}
}

func resourcesParam(resources *[]string) Param {
	return Param{Name: "resources", Label: "Resources, each a URN or a name on a line", Help: "a resource", List: resources}
}

// prepareForResources prepares a StackOperation whose only arguments are resources. The person is asked to confirm the given text, followed
// by a list of the resources.
func prepareForResources(verb opv1.Verb, confirmation string, resources []string) *Prepared {
	return &Prepared{Confirmation: confirmation + bullets(resources), write: stackOpRequest{Verb: verb, Resources: resources}}
}
