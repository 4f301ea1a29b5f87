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
number that it ends with. Each property is shown with its value before and after, and
secrets are masked. The format markdown is meant for a comment, so it has values only
if the Stack has spec.valuesInComments.

With -l or -A, show the waiting plans of many Stacks. Plans with the same steps on the
same resources and properties are shown as one group, and the largest group comes first.`,
		Example: "  stackjob diff app\n  stackjob diff app -o markdown >comment.md\n  stackjob diff -l tier=prod",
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
		return printDiff(cmd, output, s, run)
	})
	a.takesSelection(cmd, func(cmd *cobra.Command, s selectedStacks) error { return printReview(cmd, output, s) })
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
		args = []string{stack.Status.Plans()[0].Run}
	}
	run, err := s.pickRun(ctx, args)
	if err != nil {
		return nil, err
	}
	s.AddPlan(ctx, run, stack)
	return run, nil
}

func printDiff(cmd *cobra.Command, output *format, s namedStack, run *view.Run) error {
	diff, err := view.DiffOf(run)
	if err != nil {
		return err
	}
	if output.name == formatMarkdown {
		stack, err := s.Get(cmd.Context())
		withValues := err == nil && stack.Spec.ValuesInComments
		return emit(cmd, output, diff, diffMarkdown(s.Name, diff, withValues))
	}
	return emit(cmd, output, diff, diffText(diff))
}

func diffText(d view.Diff) string {
	text := headline(d.Run) + "\n"
	if plan := d.Run.Plan; plan != nil {
		text += view.Indent("Plan "+plan.Describe()) + "\n"
	}
	if d.Run.Phase != view.RunSucceeded && d.Run.Result.Message != "" {
		text += view.Indent(view.Paragraph(d.Run.Result.Message)) + "\n"
	}
	for _, violation := range d.Run.Result.Violations {
		// A mandatory violation fails the run, so the message above has already named it.
		if !violation.Mandatory {
			text += "  advice: " + view.Line(violation.String()) + "\n"
		}
	}
	return text + changesText(d.Changes) + cutNotice(d.Cut)
}

// changesText returns the table of the changes after an empty line, or "" if there are none.
func changesText(changes []protocol.Change) string {
	if len(changes) == 0 {
		return ""
	}
	text := "\n" + changeTable(protocol.WithoutReplacementHalves(changes))
	if slices.ContainsFunc(changes, protocol.Change.Forgets) {
		text += "\n" + protocol.ForgetNotice + "\n"
	}
	return text
}

// changeTable lists changes, each with its explanation and its values on the lines below it.
func changeTable(changes []protocol.Change) string {
	rows := [][]string{{"  CHANGE", "TYPE", "NAME", "STATE", "PROPERTIES"}}
	for _, c := range changes {
		rows = append(rows, []string{symbol(c.Op) + " " + c.Op, c.Type, c.Name, c.State.Words(), c.Details()})
	}
	lines := slices.Collect(strings.Lines(table(rows)))
	var text strings.Builder
	text.WriteString(lines[0])
	for i, c := range changes {
		text.WriteString(lines[i+1])
		if why := c.Why(); why != "" && !c.Forgets() { // one notice below the table covers all that is forgotten
			text.WriteString("      " + why + "\n")
		}
		for _, line := range c.ValueLines() {
			text.WriteString("      " + line + "\n")
		}
	}
	return text.String()
}

// diffMarkdown renders a run's summary for a comment on a pull request. It renders the text anew, and does not use the summary.md in the
// run's logbook. A Pulumi program can overwrite summary.md, and could then bring links, images or mentions into the pull request.
func diffMarkdown(stack string, d view.Diff, withValues bool) string {
	result := *d.Run.Result
	result.Operation = cmp.Or(result.Operation, "run")
	text, _ := markdown.SummaryOfChanges(stack, &result, d.Changes) // If the summary leaves changes out, it says so itself.
	if plan := d.Run.Plan; plan != nil {
		text += "\n" + markdown.Fenced("Plan "+plan.Describe())
	}
	if withValues {
		text = markdown.WithValues(text, d.Changes)
	}
	return text + cutNotice(d.Cut)
}

func cutNotice(cut bool) string {
	if !cut {
		return ""
	}
	return "\nThis list is not complete: the run had more changes than it could keep, or was killed.\n"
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
