package cli

import (
	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/protocol"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "history STACK",
		Short:             "List a Stack's runs",
		Long:              "List the runs that are kept, oldest first. spec.historyLimit says how many that is.",
		Args:              stackAnd(0),
		ValidArgsFunction: a.completeStackAnd(nil),
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args[0])
		if err != nil {
			return err
		}
		runs, err := t.runs(cmd.Context())
		if err != nil {
			return err
		}
		if len(runs) > 0 {
			return emit(cmd, output, runs, historyTable(runs))
		}
		if _, err := t.get(cmd.Context()); err != nil {
			return err
		}
		return emit(cmd, output, runs, "The Stack "+t.name+" has no runs yet.\n")
	}
	return cmd
}

func historyTable(runs []run) string {
	rows := [][]string{{"RUN", "OPERATION", "STATE", "RESULT", "REVISION", "TOOK", "AGE"}}
	for _, r := range runs {
		var result string
		if r.Result != nil && r.Result.Succeeded() {
			result = protocol.DescribeChanges(r.Result.Changes)
		} else if r.Result != nil {
			result = r.Result.Reason
		}
		rows = append(rows, []string{r.Name, activity(r.Operation, r.Purpose), r.State, result, shortRevision(r.Revision), r.took(), age(r.Created)})
	}
	return table(rows)
}
