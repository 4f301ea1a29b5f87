package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff STACK [RUN]",
		Short: "Show what a plan would change, or what a run changed",
		Long: `Show the changes resource by resource: of the pending plan if there is one, and
otherwise of the latest run, not counting drift checks. RUN is a run's name, or the
number that it ends with. The names of properties are shown, never their values.`,
		Example: "  stackjob diff app\n  stackjob diff app -o markdown >comment.md",
	}
	a.takesStack(cmd, runNames)
	output := outputFlag(cmd, formatMarkdown)
	cmd.RunE = a.withStack(func(cmd *cobra.Command, s namedStack, args []string) error {
		run, err := runToDiff(cmd.Context(), s, args)
		if err != nil {
			return err
		}
		if !run.Ended() {
			return view.Advise(fmt.Errorf("the run %s has not ended", run.Name), "follow it", view.VerbWait)
		}
		return printDiff(cmd, output, s.Name, run)
	})
	return cmd
}

// runToDiff returns the run that the person has named, or else the run of the pending plan, or else the latest run.
func runToDiff(ctx context.Context, s namedStack, args []string) (*view.Run, error) {
	stack, err := s.Get(ctx)
	// The run of a destroy can still be shown after its Stack has gone.
	if err != nil && !cluster.IsNoStack(err) {
		return nil, err
	}
	if len(args) == 0 && stack != nil && len(stack.Status.Plans()) > 0 {
		return s.NamedRun(ctx, stack.Status.Plans()[0].Run)
	}
	return s.pickRun(ctx, args)
}

func printDiff(cmd *cobra.Command, output *format, stack string, run *view.Run) error {
	diff, err := view.DiffOf(run)
	if err != nil {
		return err
	}
	if output.name == formatMarkdown {
		return emit(cmd, output, diff, diffMarkdown(stack, diff))
	}
	return emit(cmd, output, diff, diffText(diff))
}

func diffText(d view.Diff) string {
	text := headline(d.Run) + "\n"
	if d.Run.Phase == view.RunFailed && d.Run.Result.Message != "" {
		text += view.Indent(view.Paragraph(d.Run.Result.Message)) + "\n"
	}
	for _, violation := range d.Run.Result.Violations {
		// A mandatory violation fails the run, so the message above has already named it.
		if !violation.Mandatory {
			text += "  advice: " + view.Line(violation.String()) + "\n"
		}
	}
	if len(d.Changes) > 0 {
		rows := [][]string{{"  CHANGE", "TYPE", "NAME", "STATE", "PROPERTIES"}}
		for _, c := range d.Changes {
			rows = append(rows, []string{symbol(c.Op) + " " + c.Op, c.Type, c.Name, string(c.State), c.Details()})
		}
		text += "\n" + table(rows)
	}
	if slices.ContainsFunc(d.Changes, protocol.Change.Forgets) {
		text += "\n" + protocol.ForgetNotice + "\n"
	}
	return text + cutNotice(d)
}

// diffMarkdown renders the run's summary itself, and does not use the summary.md in the logbook.
// A program can overwrite that key, and could then bring links, images or mentions into the pull request that the text is pasted into.
func diffMarkdown(stack string, d view.Diff) string {
	result := *d.Run.Result
	result.Operation = cmp.Or(result.Operation, "run")
	text, _ := markdown.SummaryOfChanges(stack, &result, d.Changes) // If the summary leaves changes out, it says so itself.
	return text + cutNotice(d)
}

func cutNotice(d view.Diff) string {
	if !d.Cut {
		return ""
	}
	return "\nThis list is not complete: the run's summary was cut.\n"
}

var symbols = map[string]string{"create": "+", "import": "+", "delete": "-", "update": "~", "refresh": "~"}

// symbol returns the sign that is printed before a change, such as "+" for a create.
// Changes such as a rename or a forget touch only the state, and get a space.
func symbol(op string) string {
	if strings.Contains(op, "replace") && op != protocol.OpForgetReplaced {
		return "±"
	}
	return cmp.Or(symbols[op], " ")
}
