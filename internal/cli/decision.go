package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// decision is a person's instruction to the operator, which is set as an annotation on the Stack.
type decision struct {
	Namespace  string `json:"namespace"`
	Stack      string `json:"stack"`
	Annotation string `json:"annotation"`
	// Value is empty if the annotation is removed.
	Value string `json:"value"`

	// request, if set, is a new value for the request annotation, so that a wait does not end on the verdict before.
	request string
	// assertion, if set, is what the person has to confirm first.
	assertion string
	// done is the sentence that is printed once the annotation is set.
	done string
	// startsRun is set where only the start of a run shows that the operator has seen the decision.
	startsRun bool
	// operation names the StackOperation whose plan is approved, and order is one to create in place of the annotation.
	operation string
	order     *opv1.Spec
}

// decider works a decision out from a Stack and the arguments after its name, or says why there is none to make.
type decider func(cmd *cobra.Command, t target, stack *v1.Stack, args []string) (decision, error)

// decisionFlags says which flags a command that makes a decision has.
type decisionFlags struct{ yes, wait bool }

// decides makes cmd a command that confirms a decision, sets its annotation and says what follows.
func (a *app) decides(cmd *cobra.Command, has decisionFlags, decide decider) *cobra.Command {
	var wait bool
	yes := new(false)
	var timeout *time.Duration
	if has.yes {
		yes = yesFlag(cmd)
	}
	if has.wait {
		cmd.Flags().BoolVar(&wait, "wait", false, "then follow the Stack as the wait command does, with its exit codes")
		timeout = timeoutFlag(cmd)
	}
	output := outputFlag(cmd)
	cmd.RunE = a.onStack(func(cmd *cobra.Command, t target, stack *v1.Stack, args []string) error {
		d, err := decide(cmd, t, stack, args)
		if err != nil {
			return err
		}
		if d.assertion != "" {
			if err := a.confirm(cmd, d.assertion, *yes); err != nil {
				return err
			}
		}
		if d.order != nil {
			return t.place(cmd, *d.order, wait, *timeout, output)
		}
		if err := t.annotate(cmd.Context(), stack, d); err != nil {
			return err
		}
		if stack.Suspended() && d.Annotation != v1.AnnotationSuspend && d.operation == "" {
			cmd.PrintErrf("warning: the Stack %s is suspended, so no run starts until it is resumed\n", stack.Name)
		}
		if wait {
			if cmd.PrintErrln(d.done); d.operation != "" {
				return t.followAndReport(cmd, d.operation, d.Value, *timeout, output)
			}
			g := goal{newRun: d.startsRun}
			if d.Annotation == v1.AnnotationPin { // any other decision may be a pipeline's, for a newer revision
				g.pin = d.Value
			}
			return waitAndReport(cmd, t, &waiter{goal: g, first: stack, last: stack}, *timeout, output)
		}
		d.Namespace, d.Stack = stack.Namespace, stack.Name
		return emit(cmd, output, d, d.done+"\n")
	})
	return cmd
}

func yesFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("yes", "y", false, "do not ask for confirmation")
}

// confirm prints the assertion even with --yes, so that a pipeline's log shows what was asserted.
func (a *app) confirm(cmd *cobra.Command, assertion string, yes bool) error {
	if a.asks != nil {
		return a.asks(assertion)
	}
	cmd.PrintErrln(assertion)
	if yes {
		return nil
	}
	if !a.interactive(cmd.InOrStdin()) {
		return errors.New("nothing was changed, since there is no terminal to ask on: pass --yes to confirm")
	}
	cmd.PrintErr("\nGo ahead? [y/N] ")
	// A read cannot be interrupted, so it runs in a goroutine and Ctrl-C can still end the command.
	answered := make(chan error, 1)
	go func() { answered <- readConsent(cmd.InOrStdin()) }()
	select {
	case err := <-answered:
		return err
	case <-cmd.Context().Done():
		cmd.PrintErrln()
		return cmd.Context().Err()
	}
}

func readConsent(in io.Reader) error {
	answer, err := bufio.NewReader(in).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("reading the answer: %w", err)
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("not confirmed, so nothing was changed")
	}
	return nil
}
