package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff STACK [RUN]",
		Short: "Show what a plan would change, or what a run changed",
		Long: `Show the changes resource by resource: of the pending plan if there is one, and
otherwise of the latest run, not counting drift checks. RUN is a run's name, or the
number that it ends with. The names of properties are shown, never their values.`,
		Example:           "  stackjob diff app\n  stackjob diff app -o markdown >comment.md",
		Args:              stackAnd(1),
		ValidArgsFunction: a.completeStackAnd(runNames),
	}
	output := outputFlag(cmd, formatMarkdown)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args[0])
		if err != nil {
			return err
		}
		stack, err := t.find(cmd.Context())
		if err != nil {
			return err
		}
		which := args[1:]
		if len(which) == 0 && stack != nil && stack.Status.PendingPlan != nil {
			which = []string{stack.Status.PendingPlan.Run}
		}
		r, err := t.pickRun(cmd.Context(), which)
		if err != nil {
			return err
		}
		if !r.ended() {
			return fmt.Errorf("the run %s has not ended: follow it with %s", r.Name, t.suggest.command("wait"))
		}
		d := diffOf(r)
		if output.name == formatMarkdown {
			return emit(cmd, output, d, d.markdown(t.name))
		}
		return emit(cmd, output, d, d.text())
	}
	return cmd
}
