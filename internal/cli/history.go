package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/view"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history STACK",
		Short: "List a Stack's runs",
		Long:  "List the runs that are kept, oldest first. spec.historyLimit says how many that is.",
	}
	a.takesStack(cmd)
	output := outputFlag(cmd)
	cmd.RunE = a.withStack(func(cmd *cobra.Command, s namedStack, _ []string) error {
		runs, err := s.CheckedHistory(cmd.Context())
		if err != nil {
			return err
		}
		stack, err := s.GetIfVisible(cmd.Context())
		if err != nil {
			return err
		}
		view.AddPlans(runs, stack)
		for i := range runs {
			s.AddHoldup(cmd.Context(), &runs[i], stack)
		}
		if len(runs) == 0 {
			return emit(cmd, output, runs, "The Stack "+s.Name+" has no runs yet.\n")
		}
		return emit(cmd, output, runs, historyTable(runs))
	})
	return cmd
}

func historyTable(runs []view.Run) string {
	header := []string{"RUN", "OPERATION", "STATE", "RESULT", "REVISION", "TOOK", "AGE"}
	hasDeciders := slices.ContainsFunc(runs, func(r view.Run) bool { return r.DecidedBy() != "" })
	if hasDeciders {
		header = append(header, "BY")
	}
	if slices.ContainsFunc(runs, func(r view.Run) bool { return r.Plan != nil }) {
		header = append(header, "PLAN")
	}
	rows := [][]string{header}
	for _, r := range runs {
		row := []string{r.Name, r.Activity(), r.Standing(), r.ShortResult(), view.ShortRevision(r.Revision), r.Took(), age(r.Created)}
		if hasDeciders {
			row = append(row, r.DecidedBy())
		}
		if r.Plan != nil {
			row = append(row, r.Plan.ID+": "+r.Plan.Text)
		}
		rows = append(rows, row)
	}
	return table(rows)
}

// headline says in one line how a run has ended, as in "app-3: up succeeded after 12s: create 1".
func headline(r *view.Run) string {
	text := fmt.Sprintf("%s: %s %s", r.Name, r.Activity(), strings.ReplaceAll(string(r.Phase), "-", " "))
	if took := r.Took(); took != "" {
		text += " after " + took
	}
	text += ": " + r.ShortResult()
	if r.Ended() && !r.Result.Succeeded() && r.Result.Touched {
		text += " (" + r.Result.DescribeChanges() + ")"
	}
	return text
}
