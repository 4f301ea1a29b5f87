package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// bulkJSON is what a decision about many Stacks prints for -o json.
type bulkJSON struct {
	Stacks []bulkDecisionJSON `json:"stacks"`
	// Wait is present with --wait, and covers the Stacks for which the decision was made.
	Wait *verdictsJSON `json:"wait,omitempty"`
}

type bulkDecisionJSON struct {
	view.StackName
	Progress actions.Progress `json:"state"`
	Plan     string           `json:"plan,omitempty"`
	Message  string           `json:"message"`
}

// runBulkAction does for the selected Stacks what runAction does for one. It fails unless the action is done for all of them.
func (a *app) runBulkAction(cmd *cobra.Command, s selectedStacks, action actions.Action, options actionOptions) error {
	bulk, err := actions.PrepareBulk(cmd.Context(), s.client, s.Selection, action)
	if err != nil {
		return err
	}
	if bulk.Review != nil {
		cmd.PrintErrln(s.reviewText(*bulk.Review))
	}
	if bulk.Confirmation != "" {
		if err := a.confirm(cmd, bulk.Confirmation, *options.yes); err != nil {
			return err
		}
	}
	results, err := bulk.Apply(cmd.Context())
	if err != nil {
		return err
	}
	return s.reportBulk(cmd, results, options)
}

func (s selectedStacks) reportBulk(cmd *cobra.Command, results []actions.BulkResult, options actionOptions) error {
	var (
		report bulkJSON
		done   []cluster.Awaited
	)
	for _, result := range results {
		report.Stacks = append(report.Stacks, s.bulkDecision(result))
		if result.Progress == actions.Done {
			done = append(done, cluster.Awaited{From: result.Result.Stack, Goal: result.Result.Goal})
		}
		if result.Warning != "" {
			cmd.PrintErrln("warning:", result.Warning)
		}
	}
	text := s.bulkText(report)
	if *options.wait && len(done) > 0 {
		cmd.PrintErr(text)
		verdicts, err := s.waitForAll(cmd, done, *options.timeout)
		if err != nil {
			return err
		}
		report.Wait, text = &verdicts, s.verdictsText(verdicts, *options.timeout)
	}
	if err := emit(cmd, options.output, report, text); err != nil {
		return err
	}
	switch {
	case len(done) < len(results):
		return fmt.Errorf("done for only %d of %s", len(done), view.Count(len(results), "Stack"))
	case report.Wait != nil:
		return exitWith(report.Wait.Outcome)
	}
	return nil
}

func (s selectedStacks) bulkDecision(result actions.BulkResult) bulkDecisionJSON {
	commands := s.commandsFor(result.StackName)
	decision := bulkDecisionJSON{StackName: result.StackName, Progress: result.Progress, Plan: result.Plan}
	if result.Progress == actions.Done {
		decision.Message = result.Result.Describe(commands)
	} else {
		decision.Message = view.Line(commands.Explain(result.Err).Error())
	}
	return decision
}

// bulkText has a line for each Stack. Those for which the action is not done come last, where they are seen.
func (s selectedStacks) bulkText(report bulkJSON) string {
	var done, others [][]string
	for _, decision := range report.Stacks {
		row := []string{s.name(decision.StackName), strings.ReplaceAll(string(decision.Progress), "-", " "), decision.Message}
		if decision.Progress == actions.Done {
			done = append(done, row)
		} else {
			others = append(others, row)
		}
	}
	return table(append(done, others...))
}
