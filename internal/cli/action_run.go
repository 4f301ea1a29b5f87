package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// runAction prepares an action, asks for confirmation if necessary, applies the action and prints the result. With --wait, and always for
// `stackjob preview` and `stackjob resources`, it also waits for the outcome.
func (a *app) runAction(cmd *cobra.Command, s namedStack, action actions.Action, options actionOptions) error {
	ctx := cmd.Context()
	stack, err := s.Get(ctx)
	if err != nil {
		return err
	}
	prepared, err := actions.Prepare(ctx, s.Client, stack, action)
	if err != nil {
		return err
	}
	if prepared.Confirmation != "" {
		if err := a.confirm(cmd, confirmationOf(prepared), *options.yes); err != nil {
			return err
		}
	}
	result, err := prepared.Apply(ctx)
	if err != nil {
		return err
	}
	if prepared.Warning != "" {
		cmd.PrintErrln("warning:", prepared.Warning)
	}

	switch action.Describe().Effect {
	case actions.SetsAnnotation:
		return reportDecision(cmd, s, result, options)
	case actions.CreatesQuery:
		return reportQuery(cmd, s, action, result, options)
	case actions.DeletesStackOperation:
		withdrawn := stackOpVerdict{Namespace: s.Namespace, Stack: s.Name, Operation: result.Withdrawn}
		return emit(cmd, options.output, withdrawn, result.Describe(s.commands)+"\n")
	default:
		return reportNewStackOp(cmd, s, result, options)
	}
}

func confirmationOf(prepared *actions.Prepared) string {
	if prepared.Plan == nil {
		return prepared.Confirmation
	}
	return strings.TrimSpace(diffText(*prepared.Plan)) + "\n\n" + prepared.Confirmation
}

// decisionJSON is what a command that sets an annotation prints for -o json.
type decisionJSON struct {
	Namespace  string `json:"namespace"`
	Stack      string `json:"stack"`
	Annotation string `json:"annotation"`
	// Value is empty if the annotation was removed.
	Value string `json:"value"`
}

func reportDecision(cmd *cobra.Command, s namedStack, result actions.Result, options actionOptions) error {
	text := result.Describe(s.commands)
	if !*options.wait {
		decision := decisionJSON{Namespace: s.Namespace, Stack: s.Name, Annotation: result.Annotation, Value: result.Value}
		return emit(cmd, options.output, decision, text+"\n")
	}
	cmd.PrintErrln(text)
	if result.StackOperation != "" {
		// The decision has approved the plan of a StackOperation, and its value is the id of that plan.
		verdict, err := waitForStackOp(cmd, s, result.StackOperation, result.Value, *options.timeout)
		if err != nil {
			return err
		}
		return verdict.report(cmd, options.output)
	}
	return waitAndReport(cmd, s, cluster.WaitOptions{Goal: result.Goal, From: result.Stack, Timeout: *options.timeout}, options.output)
}

func reportNewStackOp(cmd *cobra.Command, s namedStack, result actions.Result, options actionOptions) error {
	if !*options.wait {
		created := stackOpVerdict{Namespace: s.Namespace, Stack: s.Name, Operation: result.StackOperation}
		return emit(cmd, options.output, created, result.Describe(s.commands)+"\n")
	}
	verdict, err := waitForStackOp(cmd, s, result.StackOperation, "", *options.timeout)
	if err != nil {
		return err
	}
	return verdict.report(cmd, options.output)
}

// reportQuery waits for the run of `stackjob preview` or `stackjob resources`, and prints the changes or the resources that the run has
// found. If the operation does not succeed, it prints the outcome instead, and returns the exit code for it.
func reportQuery(cmd *cobra.Command, s namedStack, query actions.Action, result actions.Result, options actionOptions) error {
	verdict, err := waitForStackOp(cmd, s, result.StackOperation, "", *options.timeout)
	if err != nil {
		return err
	}
	if verdict.Outcome != view.OutcomeSucceeded {
		return verdict.report(cmd, options.output)
	}
	if !verdict.Run.Ended() {
		return errors.New("the operation succeeded, but the ConfigMap of its run has gone")
	}
	if _, listsResources := query.(*actions.ListResources); listsResources {
		return printResources(cmd, options.output, verdict.Run)
	}
	return printDiff(cmd, options.output, s, verdict.Run)
}
