package actions

import (
	"context"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Suspend keeps a Stack from starting runs of its own, even a destroy. StackOperations still run, and a run that has
// begun its operation goes on.
type Suspend struct{}

func (*Suspend) Describe() Description {
	return Description{
		Verb:  view.VerbSuspend,
		Label: "Suspend",
		Help: Help{
			Arguments: "STACK",
			Short:     "Keep a Stack from starting runs",
			Long: `Start nothing new, not even a destroy. A run that has begun its operation goes on.
This sets an annotation, which GitOps tools leave alone.`,
		},
		InBulk: true,
	}
}

func (*Suspend) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	message := "Suspended the Stack " + stack.Name + "."
	if current := stack.Status.CurrentUpdate; current != nil {
		message += view.Line(" The run " + current.Name + " goes on.")
	}
	return &Prepared{write: answer{annotation: v1.AnnotationSuspend, value: "true", message: message}}, nil
}

// Resume removes the annotation that Suspend has set. It is refused if the Stack has spec.suspend, which it cannot undo.
type Resume struct{}

func (*Resume) Describe() Description {
	return Description{
		Verb:    view.VerbResume,
		Label:   "Resume",
		Help:    Help{Arguments: "STACK", Short: "Let a suspended Stack start runs again"},
		CanWait: true, InBulk: true,
	}
}

func (*Resume) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	if stack.Spec.Suspend {
		return nil, notApplicable("the Stack %s is suspended by spec.suspend: remove that from its manifest and apply it", stack.Name)
	}
	message := "Resumed the Stack " + stack.Name + "."
	if !stack.Suspended() {
		message = "The Stack " + stack.Name + " was not suspended."
	}
	return &Prepared{write: answer{annotation: v1.AnnotationSuspend, message: message}}, nil
}
