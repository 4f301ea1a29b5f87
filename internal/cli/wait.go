package cli

import (
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait STACK",
		Short: "Follow a Stack until it has succeeded, failed or needs approval",
		Long: `Follow a Stack, across retries and newer changes, until nothing more will happen
by itself. Progress goes to standard error and the verdict to standard output.
Ending the wait does not end the run. The wait goes on while a commit awaits promotion.

With -l or -A, wait for many Stacks, and print a line for each. The exit code is the
first of 2, 8, 4, 5, 7, 6 and 3 that any of them has, or else 0.

Exit codes:
  0  it succeeded, or its deletion is complete
  1  the command could not find out
  2  it failed
  3  a plan awaits approval
  4  the timeout passed
  5  it was deleted meanwhile, or with --request, a newer change overtook it
  6  it succeeded, but is pinned at an earlier revision
  7  it has expired, and its resources are destroyed
  8  its plan was rejected`,
		Example: "  kubectl apply -k overlays/dev\n  stackjob wait dev-app --timeout 30m\n  stackjob wait -l tier=prod",
	}
	a.takesStack(cmd)
	var goal view.Goal
	cmd.Flags().StringVar(&goal.Request, "request", "", "accept only the outcome of this value of "+v1.AnnotationRequest)
	cmd.Flags().BoolVar(&goal.Deleted, "deleted", false, "wait until the Stack is gone; one that is gone already counts")
	cmd.Flags().BoolVar(&goal.ThroughApproval, "through-approval", false, "keep waiting while a plan awaits approval")
	cmd.MarkFlagsMutuallyExclusive("request", "deleted")
	timeout := timeoutFlag(cmd)
	output := outputFlag(cmd)
	cmd.RunE = a.withStack(func(cmd *cobra.Command, s namedStack, _ []string) error {
		return waitAndReport(cmd, s, cluster.WaitOptions{Goal: goal, Timeout: *timeout}, output)
	})
	a.takesSelection(cmd, func(cmd *cobra.Command, s selectedStacks) error {
		return waitForSelected(cmd, s, goal, *timeout, output)
	})
	return cmd
}

// waitAndReport shows the progress of a wait on standard error, prints its verdict and returns its exit code.
func waitAndReport(cmd *cobra.Command, s namedStack, options cluster.WaitOptions, output *format) error {
	options.Observer = newNarrator(cmd, s.StackReader)
	verdict, err := s.Wait(cmd.Context(), options)
	if err != nil {
		return err
	}
	report := withNextCommands(verdict, s.commands)
	if err := emit(cmd, output, report, report.text(options.Timeout)); err != nil {
		return err
	}
	return exitWith(verdict.Outcome)
}

// verdictJSON is what `stackjob wait -o json` prints.
type verdictJSON struct {
	view.Verdict
	Next []suggestedCommand `json:"next,omitempty"`
}

func withNextCommands(verdict view.Verdict, commands view.Commands) verdictJSON {
	return verdictJSON{Verdict: verdict, Next: suggestedCommands(commands, verdict.Suggestions)}
}

func (v verdictJSON) text(timeout time.Duration) string {
	return v.Describe(timeout) + describeNext(v.Next)
}
