package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

const previewHelp = `Show what an update would change now.

With --ref or --dir, show what it would change if the source were that ref of the Stack's
repository, or your working tree. Such a preview runs as a short-lived Stack that you
create, with the Stack's own configuration and credentials, and is removed afterwards.

DIR is the root of the repository, or the project's directory. Files that git ignores are
not sent, nor are those that have been pushed. The rest may take 750 KiB compressed.`

// previewCommand is the command of the action Preview, with two more flags that turn it into a personal preview.
func (a *app) previewCommand() *cobra.Command {
	ownSource := &actions.Preview{}
	description := ownSource.Describe()
	cmd := describedCommand(description)
	cmd.Use += " [--ref REF | --dir DIR]"
	cmd.Long = previewHelp
	cmd.Example = "  stackjob preview app\n  stackjob preview app --ref bigger-disks\n  stackjob preview app --dir ."
	cmd.Args = argumentsOf(description)
	a.takesStack(cmd)
	options := addActionOptions(cmd, description)
	var of actions.PreviewOf
	cmd.Flags().StringVar(&of.Ref, "ref", "", "preview `REF`: a branch, a tag or a full commit id of the Stack's repository")
	cmd.Flags().StringVar(&of.Dir, "dir", "", "preview the working tree in `DIR`, with what is not committed or pushed")
	cmd.MarkFlagsMutuallyExclusive("ref", "dir")
	_ = cmd.MarkFlagDirname("dir") // This fails only for a flag that does not exist.
	cmd.RunE = a.withStack(func(cmd *cobra.Command, s namedStack, _ []string) error {
		// An empty value, as from an unset variable, must not pass for a preview of the Stack's own source.
		if cmd.Flags().Changed("ref") || cmd.Flags().Changed("dir") {
			return runPersonalPreview(cmd, s, of, options)
		}
		return a.runAction(cmd, s, ownSource, options)
	})
	return cmd
}

func runPersonalPreview(cmd *cobra.Command, s namedStack, of actions.PreviewOf, options actionOptions) error {
	ctx := cmd.Context()
	stack, err := s.Get(ctx)
	if err != nil {
		return err
	}
	preview, err := actions.PreparePersonalPreview(ctx, s.Client, stack, of)
	if err != nil {
		return err
	}
	cmd.PrintErrln(preview.Subject)
	verdict, err := preview.Apply(ctx, *options.timeout, newNarrator(cmd, s.Client.Stack(s.Namespace, preview.Name)))
	switch {
	case err != nil:
		return err
	case verdict.Outcome == view.OutcomeOvertaken || verdict.Outcome == view.OutcomeDeleted:
		return fmt.Errorf("the preview's Stack %s was deleted before its result was read: run the command again", preview.Name)
	case verdict.Outcome != view.OutcomeSucceeded:
		return reportUnsuccessfulPreview(cmd, options.output, s, verdict)
	case !verdict.Run.Ended():
		return errors.New("the preview succeeded, but the ConfigMap of its run cannot be read")
	}
	return printDiff(cmd, options.output, s, verdict.Run)
}

// reportUnsuccessfulPreview prints the same JSON as for a StackOperation, with the name of the short-lived Stack as the operation.
func reportUnsuccessfulPreview(cmd *cobra.Command, output *format, s namedStack, verdict view.Verdict) error {
	report := stackOpVerdict{
		Namespace: s.Namespace, Stack: s.Name, Operation: verdict.Stack,
		Outcome: verdict.Outcome, Reason: verdict.Reason, Message: verdict.Message, Run: verdict.Run,
	}
	if verdict.Run.Ended() {
		// The Stack's own message goes on to say how to retry that Stack, which has gone.
		report.Message = view.Paragraph(verdict.Run.Result.Message)
		// The log has gone too, so `stackjob logs` cannot show it later.
		if log := verdict.Run.Log(); log != "" {
			cmd.PrintErrln("\nThe end of its log:\n" + view.Indent(log) + "\n")
		}
	}
	text := "The preview failed: " + report.Reason + ".\n" + view.Indent(report.Message) + "\n"
	if report.Outcome == view.OutcomeTimedOut {
		text = "The preview did not end in time, and was stopped.\n" + view.Indent(cmp.Or(report.Message, "No operator took it up.")) + "\n"
	}
	if err := emit(cmd, output, report, text+describeRevision(report.Run)); err != nil {
		return err
	}
	return exitWith(report.Outcome)
}
