package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// verdictsJSON is what `stackjob wait -l SELECTOR -o json` prints.
type verdictsJSON struct {
	// Outcome is the one that the exit code stands for.
	Outcome view.Outcome  `json:"outcome"`
	Stacks  []verdictJSON `json:"stacks"`
}

// waitForSelected waits for the Stacks that are selected now. A Stack that gets the labels later is not among them.
func waitForSelected(cmd *cobra.Command, s selectedStacks, goal view.Goal, timeout time.Duration, output *format) error {
	stacks, err := s.client.Select(cmd.Context(), s.Selection)
	if err != nil {
		return err
	}
	var awaited []cluster.Awaited
	for _, stack := range stacks {
		awaited = append(awaited, cluster.Awaited{From: stack, Goal: goal})
	}
	report, err := s.waitForAll(cmd, awaited, timeout)
	if err != nil {
		return err
	}
	if err := emit(cmd, output, report, s.verdictsText(report, timeout)); err != nil {
		return err
	}
	return exitWith(report.Outcome)
}

// waitForAll waits for many Stacks, and tells of each outcome on standard error as it comes.
func (s selectedStacks) waitForAll(cmd *cobra.Command, stacks []cluster.Awaited, timeout time.Duration) (verdictsJSON, error) {
	cmd.PrintErrf("Waiting for %s.\n", view.Count(len(stacks), "Stack"))
	verdicts, err := s.client.WaitAll(cmd.Context(), cluster.WaitAllOptions{
		Stacks:  stacks,
		Timeout: timeout,
		OnOutcome: func(stack view.StackName, outcome view.Outcome, open int) {
			cmd.PrintErrf("%s: %s, %d to go\n", s.name(stack), outcome, open)
		},
		OnProblem: func(text string) { cmd.PrintErrln(text) },
	})
	if err != nil {
		return verdictsJSON{}, err
	}
	report := verdictsJSON{Outcome: view.OverallOutcome(verdicts)}
	for _, verdict := range verdicts {
		report.Stacks = append(report.Stacks, withNextCommands(verdict, s.commandsFor(verdict.Name())))
	}
	return report, nil
}

func (s selectedStacks) verdictsText(report verdictsJSON, timeout time.Duration) string {
	var text strings.Builder
	for _, verdict := range report.Stacks {
		fmt.Fprintf(&text, "Stack %s %s\n", s.name(verdict.Name()), verdict.Summary(timeout))
	}
	return text.String()
}
