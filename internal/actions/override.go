package actions

import (
	"context"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Override lets a run that is waiting for one of the Stack's deployment windows start now.
type Override struct {
	// Input, if set, identifies the waiting run as status.window.input does. The action is refused if the status has another value by now.
	Input string
}

func (a *Override) Describe() Description {
	return Description{
		Verb:  view.VerbOverride,
		Label: "Start outside the windows",
		Help: Help{
			Arguments: "STACK [INPUT]",
			Short:     "Start a run that waits for a window",
			Long: `Let the one input that waits for a window through. With INPUT, as status prints it, this
fails if another has taken its place.`,
		},
		Params: []Param{{Name: "input", Label: "The input, if only a certain one", Presence: Optional, Text: &a.Input}},
		MayAsk: true, CanWait: true,

		ApproversAnnotation: v1.AnnotationOverrideWindow,
	}
}

func (a *Override) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	if stack.Status.Window == nil {
		return nil, notApplicable("no run of the Stack %s waits for a window", stack.Name).suggestStatus()
	}
	input := stack.Status.Window.Input
	if a.Input != "" && a.Input != input {
		return nil, outdated("input", "the input that waits is %s, not %q", input, a.Input).suggest("see it", view.VerbStatus)
	}
	confirmation := "This changes resources now for the input " + input + ", although the Stack's windows forbid that. " +
		"Any later input waits again."
	message := fmt.Sprintf("Let the input %s of the Stack %s through.", input, stack.Name)
	override := answer{annotation: v1.AnnotationOverrideWindow, value: input, message: view.Line(message)}
	if promotion := stack.Status.Promotion; promotion != nil {
		override.goal = view.Goal{Revision: promotion.Passed}
	}
	return &Prepared{Confirmation: view.Line(confirmation), write: override}, nil
}
