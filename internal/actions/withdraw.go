package actions

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Withdraw deletes a StackOperation that waits, so that it never runs.
type Withdraw struct {
	// Operation is the name of the StackOperation. If it is empty, only one may be waiting, and the person has to confirm that one.
	Operation string
}

func (a *Withdraw) Describe() Description {
	return Description{
		Verb:   view.VerbWithdraw,
		Effect: DeletesStackOperation,
		Label:  "Withdraw",
		Help: Help{
			Arguments: "STACK [OPERATION]",
			Short:     "Call off an operation that waits",
			Long: `Delete an operation that waits for its turn, an approval or anything else, so that it
never runs. This fails if its run has started meanwhile: cancel stops that. Without the
name of an OPERATION, it names the one that waits and asks.`,
		},
		Params: []Param{{Name: "operation", Label: "The operation", Presence: RequiredInForms, Choices: ChoiceOfStackOps, Text: &a.Operation}},
		MayAsk: true,
	}
}

func (a *Withdraw) prepare(ctx context.Context, c *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	reader := c.Stack(stack.Namespace, stack.Name)
	if a.Operation != "" {
		stackOp, err := readWaiting(ctx, reader, a.Operation)
		if err != nil {
			return nil, err
		}
		return &Prepared{write: withdrawal{stackOp}}, nil
	}
	stackOp, err := onlyWaiting(ctx, reader, stack)
	if err != nil {
		return nil, err
	}
	confirmation := "This withdraws the operation " + describeWaiting(view.StackOpOf(stack, stackOp)) + "."
	return &Prepared{Confirmation: confirmation, write: withdrawal{stackOp}}, nil
}

// readWaiting reads a StackOperation, and returns a Refusal unless it waits. It reads the Stack afterwards, so that the Stack's status is
// at least as new as the StackOperation's.
func readWaiting(ctx context.Context, reader cluster.StackReader, name string) (*opv1.StackOperation, error) {
	stackOp, err := reader.StackOperation(ctx, name)
	if err != nil {
		return nil, err
	}
	if stackOp == nil {
		return nil, outdated("operation", "the Stack %s has no operation %q", reader.Name, name)
	}
	stack, err := reader.Get(ctx)
	if err != nil {
		return nil, err
	}
	switch summary := view.StackOpOf(stack, stackOp); {
	case summary.Ended:
		return nil, outdated("operation", "the operation %s has ended: %s", name, view.Line(string(summary.Phase)))
	case !summary.Waits():
		refusal := outdated("operation", "the operation %s has started its run %s", name, view.Line(summary.Run))
		return nil, refusal.suggest("stop it", view.VerbCancel)
	}
	return stackOp, nil
}

func onlyWaiting(ctx context.Context, reader cluster.StackReader, stack *v1.Stack) (*opv1.StackOperation, error) {
	open, err := reader.OpenStackOperations(ctx)
	if err != nil {
		return nil, err
	}
	var waiting *opv1.StackOperation
	var descriptions []string
	for i := range open {
		if summary := view.StackOpOf(stack, &open[i]); summary.Waits() {
			waiting = &open[i]
			descriptions = append(descriptions, describeWaiting(summary))
		}
	}
	switch len(descriptions) {
	case 0:
		return nil, notApplicable("no operation of the Stack %s waits", stack.Name).suggestStatus()
	case 1:
		return waiting, nil
	}
	return nil, badValue("operation", "several operations wait, so name one:%s", bullets(descriptions))
}

func describeWaiting(o view.StackOp) string {
	what := strings.TrimSpace(string(o.Verb) + " " + o.Subject)
	if o.RequestedBy != "" {
		what += ", asked for by " + o.RequestedBy
	}
	return view.Line(o.Name + " (" + what + ")")
}

// withdrawal deletes a StackOperation unless it has started.
type withdrawal struct{ stackOp *opv1.StackOperation }

func (w withdrawal) warning(*v1.Stack) string {
	if w.stackOp.GenerateName != "" {
		return ""
	}
	return "if the operation " + w.stackOp.Name + " is in git, remove it there too, or it comes back and runs"
}

// apply deletes only the version of the StackOperation that it has seen waiting. The operator launches no run before it has written the
// run's name to the StackOperation's status, so either that write or the deletion fails.
func (w withdrawal) apply(ctx context.Context, c *cluster.Client, stack *v1.Stack) (Result, error) {
	name := w.stackOp.Name
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stackOp, err := readWaiting(ctx, c.Stack(stack.Namespace, stack.Name), name)
		if err != nil {
			return err
		}
		if stackOp.UID != w.stackOp.UID {
			return outdated("operation", "the operation %s has been replaced by another of that name", name)
		}
		if err := c.Delete(ctx, stackOp, client.Preconditions{UID: &stackOp.UID, ResourceVersion: &stackOp.ResourceVersion}); err != nil {
			return fmt.Errorf("deleting the StackOperation %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Stack: stack, Message: "Withdrew the operation " + name + ", so it will not run.", Withdrawn: name}, nil
}
