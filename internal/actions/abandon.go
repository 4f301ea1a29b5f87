package actions

import (
	"context"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Abandon finishes the deletion of a Stack without destroying its resources.
type Abandon struct{}

func (*Abandon) Describe() Description {
	return Description{
		Verb:  view.VerbAbandon,
		Label: "Abandon",
		Help: Help{
			Arguments: "STACK",
			Short:     "Let a deleted Stack go without destroying its resources",
			Long: `Give up on the destroy of a Stack that is being deleted. Its resources and its
Pulumi state stay as they are.`,
		},
		MayAsk: true, CanWait: true,
	}
}

func (*Abandon) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	// The action is refused on a Stack that is not being deleted. The annotation would stay there,
	// and months later skip a destroy that someone counts on.
	if !stack.Deleting() {
		return nil, notApplicable(
			"the Stack %s is not being deleted: to delete it and keep its resources, set spec.destroyOnFinalize to false first", stack.Name)
	}
	confirmation := "You assert that the resources of the Stack " + stack.Name + " may stay. Nothing will destroy or\n" +
		"manage them, and they may go on costing money."
	var places []string
	for _, state := range stack.Status.States {
		if state.Stack != "" {
			places = append(places, fmt.Sprintf("They remain in the stack %s/%s at %s", state.Project, state.Stack, state.Backend))
		}
	}
	message := "Abandoned the Stack " + stack.Name + "."
	if current := stack.Status.CurrentUpdate; current != nil {
		message += view.Line(" This does not interrupt the run " + current.Name + ".")
	}
	return &Prepared{
		Confirmation: confirmation + bullets(places),
		write:        answer{annotation: v1.AnnotationAbandon, value: "true", message: message},
	}, nil
}
