package actions

import (
	"context"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Cancel asks the run in progress to stop. Pulumi first finishes the steps that it has begun, and saves the state. The
// run then counts as failed.
type Cancel struct {
	// Run, if set, is the name or the number of the run that the person means. The action is refused if another run is in progress.
	Run string
}

func (a *Cancel) Describe() Description {
	return Description{
		Verb:  view.VerbCancel,
		Label: "Cancel the run",
		Help: Help{
			Arguments: "STACK [RUN]",
			Short:     "Stop the run in progress at its next checkpoint",
			Long: `Stop the run in progress. Pulumi finishes the resource operations that it has begun,
saves its state and releases its lock. The run counts as failed. With RUN, a name or a
number, this fails if another is in progress.`,
		},
		Params:  []Param{{Name: "run", Label: "Its name", Presence: RequiredInForms, Text: &a.Run}},
		CanWait: true,
	}
}

func (a *Cancel) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	current := stack.Status.CurrentUpdate
	if current == nil {
		return nil, notApplicable("the Stack %s has no run to cancel", stack.Name).suggest("keep one from starting", view.VerbSuspend)
	}
	if a.Run != "" && !view.RefersTo(a.Run, current.Name) {
		return nil, outdated("run", "the run in progress is %s, not %q", current.Name, a.Run)
	}
	message := view.Line(fmt.Sprintf("Asked the run %s to stop at its next checkpoint.", current.Name))
	return &Prepared{write: answer{annotation: v1.AnnotationCancel, value: current.Name, message: message}}, nil
}
