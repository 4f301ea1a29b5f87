package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/view"
)

// Pipelines depend on these exit codes. The kubectl recipe in docs/pipelines.md uses the same numbers.
const (
	exitSucceeded        = 0
	exitError            = 1
	exitFailed           = 2
	exitAwaitingApproval = 3
	exitTimedOut         = 4
	exitOvertaken        = 5
	exitPinned           = 6
	exitExpired          = 7
	exitRejected         = 8
	exitInterrupted      = 130
)

// exitCode is the error of a command that has already printed what happened. It only sets the exit code, and is not printed.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

var exitCodes = map[view.Outcome]exitCode{
	view.OutcomeFailed:           exitFailed,
	view.OutcomeAwaitingApproval: exitAwaitingApproval,
	view.OutcomeTimedOut:         exitTimedOut,
	view.OutcomeOvertaken:        exitOvertaken,
	view.OutcomePinned:           exitPinned,
	view.OutcomeExpired:          exitExpired,
	view.OutcomeRejected:         exitRejected,
}

// exitWith returns the exitCode for the outcome of a wait, or nil if the outcome is a success.
func exitWith(outcome view.Outcome) error {
	if code, unsuccessful := exitCodes[outcome]; unsuccessful {
		return code
	}
	return nil
}

// Execute runs the root command with the process's arguments, prints the error if there is one, and returns the exit code.
// SIGINT and SIGTERM only cancel the command's context, so that the command can end in an orderly way.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return execute(ctx, root, os.Args)
}

func execute(ctx context.Context, root *cobra.Command, argv []string) int {
	args := argv[1:]
	switch filepath.Base(argv[0]) {
	case completionName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
		presentAsPlugin(root)
	case pluginName:
		presentAsPlugin(root)
	}
	root.SetArgs(args)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(usageError)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitSucceeded
	}
	if code, isExitCode := errors.AsType[exitCode](err); isExitCode {
		return int(code)
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	root.PrintErrln("error:", view.Paragraph(err.Error()))
	return exitError
}
