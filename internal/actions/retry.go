package actions

import (
	"context"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Retry asks for a new run, although nothing has changed.
type Retry struct{}

func (*Retry) Describe() Description {
	return Description{
		Verb:  view.VerbRetry,
		Label: "Run again",
		Help: Help{
			Arguments: "STACK",
			Short:     "Run a Stack again, although nothing has changed",
			Long: `Ask for a new run, with a fresh allowance of retries. A run in progress ends first,
and a pending plan is made anew.`,
		},
		CanWait: true, InBulk: true,
	}
}

func (*Retry) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	request := newRequestID()
	message := fmt.Sprintf("Asked for a run of the Stack %s, as request %s.", stack.Name, request)
	return &Prepared{write: answer{annotation: v1.AnnotationRequest, value: request, message: message}}, nil
}
