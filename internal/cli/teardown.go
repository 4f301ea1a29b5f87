package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// teardownJSON is what `stackjob teardown -o json` prints. Stacks has the result for each Stack that was waited for. Outcome is "deleted"
// if the namespace is being deleted, and otherwise the outcome of the Stack at which the teardown stopped.
type teardownJSON struct {
	Namespace string        `json:"namespace"`
	Outcome   view.Outcome  `json:"outcome"`
	Stacks    []verdictJSON `json:"stacks"`
}

func (a *app) teardownCommand() *cobra.Command {
	cmd := describedCommand(actions.DescribeTeardown())
	cmd.Args = cobra.MatchAll(atLeast("a namespace"), atMost(1))
	cmd.ValidArgsFunction = a.completeNamespaces
	a.flags.AddTo(cmd.Flags())
	yes := yesFlag(cmd)
	timeout := timeoutFlag(cmd)
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.useNamespace(args[0]); err != nil {
			return usageError(cmd, err)
		}
		c, namespace, err := a.connect(&a.flags)
		if err != nil {
			return err
		}
		teardown, err := actions.PrepareTeardown(cmd.Context(), c, namespace)
		if err != nil {
			return err
		}
		if err := a.confirm(cmd, teardown.Confirmation, *yes); err != nil {
			return err
		}
		narrate := func(stack cluster.StackReader) cluster.Observer { return newNarrator(cmd, stack) }
		result, err := teardown.Apply(cmd.Context(), *timeout, narrate)
		if err != nil {
			return err
		}
		return a.reportTeardown(cmd, result, *timeout, output)
	}
	return cmd
}

// useNamespace takes the argument NAMESPACE as the value of -n, so that the suggested commands name the namespace too.
func (a *app) useNamespace(namespace string) error {
	flag := &a.flags.Overrides.Context.Namespace
	if *flag != "" && *flag != namespace {
		return fmt.Errorf("the namespaces %q and %q are both named", namespace, *flag)
	}
	if namespace == "" {
		return errors.New("name a namespace")
	}
	*flag = namespace
	return nil
}

func (a *app) reportTeardown(cmd *cobra.Command, result actions.TeardownResult, timeout time.Duration, output *format) error {
	report := teardownJSON{Namespace: result.Namespace, Outcome: result.Outcome, Stacks: []verdictJSON{}}
	text := ""
	for _, verdict := range result.Verdicts {
		stack := withNextCommands(verdict, a.commandsFor(cmd, verdict.Stack))
		report.Stacks = append(report.Stacks, stack)
		text += stack.text(timeout)
	}
	if err := emit(cmd, output, report, text+result.DescribeNamespace()+"\n"); err != nil {
		return err
	}
	if result.Outcome == view.OutcomeSuspended {
		return exitWith(view.OutcomeTimedOut) // That is how a wait for the Stack would end.
	}
	return exitWith(result.Outcome)
}
