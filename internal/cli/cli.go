// Package cli holds the commands that people and pipelines type.
//
// A Pulumi program can write its own results and log, and parts of those reach the Stack's
// status. So all text from the cluster is bounded and made plain before it is printed.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// app is what the commands need from outside. Tests replace it.
type app struct {
	flags   kubeFlags
	connect func(*kubeFlags) (*cluster, error)
	// interactive reports whether a person can answer a question on this input.
	interactive func(io.Reader) bool
	// asks, if set, answers questions in a person's place.
	asks func(assertion string) error
}

// Commands returns the commands for the root of the binary.
func Commands(version string) []*cobra.Command {
	a := &app{connect: connect, interactive: func(in io.Reader) bool {
		file, ok := in.(*os.File)
		return ok && term.IsTerminal(int(file.Fd()))
	}}
	return a.commands(version)
}

// furtherArguments lists the optional arguments that a command takes after the Stack, by what completes them.
var furtherArguments = map[string][]candidates{
	"logs": {runNames}, "diff": {runNames}, "outputs": {outputNames}, "approve": {planIDs}, "restore": {runNames}, "rollback": {runNames},
}

func (a *app) commands(version string) []*cobra.Command {
	commands := []*cobra.Command{
		a.waitCommand(), a.statusCommand(), a.logsCommand(), a.historyCommand(), a.diffCommand(), a.outputsCommand(),
		a.approveCommand(), a.retryCommand(), a.cancelCommand(), a.unlockCommand(), a.resolveCommand(), a.acceptStateCommand(),
		a.suspendCommand(), a.resumeCommand(), a.abandonCommand(), a.rollbackCommand(), a.unpinCommand(), a.overrideCommand(), a.extendCommand(),
	}
	commands = append(commands, a.operationCommands()...)
	for _, cmd := range commands {
		further := furtherArguments[cmd.Name()]
		if cmd.Args == nil {
			cmd.Args = stackAnd(len(further))
		}
		cmd.ValidArgsFunction = a.completeStackAnd(further)
		a.flags.bind(cmd)
	}
	commands = append(commands, a.teardownCommand(), installPluginCommand(), versionCommand(version))
	if a.asks == nil { // cobra never forgets a flag's completion, and would keep each Invocation with its credential
		a.completeFlags(commands)
	}
	return commands
}

// build is the JSON of the version command.
type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionCommand(version string) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version of this binary", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		return emit(cmd, output, b, fmt.Sprintf("stackjob %s (%s, %s)\n", b.Version, b.Go, b.Platform))
	}
	return cmd
}

// The exit codes. Pipelines depend on them, and the recipe in docs/pipelines.md uses the same.
const (
	exitSucceeded        = 0
	exitError            = 1
	exitFailed           = 2
	exitAwaitingApproval = 3
	exitTimedOut         = 4
	exitOvertaken        = 5
	exitPinned           = 6
	exitExpired          = 7
	exitInterrupted      = 130
)

// exitCode ends a command that has already said what happened.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Execute runs root with the process's arguments, prints its error and returns the exit code.
// SIGINT and SIGTERM cancel the command's context; neither ends the process by itself.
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
		fallthrough
	case pluginName:
		presentAsPlugin(root)
	}
	root.SetArgs(args)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(usageError)

	err := root.ExecuteContext(ctx)
	switch code, reported := errors.AsType[exitCode](err); {
	case err == nil:
		return exitSucceeded
	case reported:
		return int(code)
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	root.PrintErrln("error:", paragraph(err.Error()))
	return exitError
}

func presentAsPlugin(root *cobra.Command) {
	const name = "kubectl stackjob"
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: name}
	// The completion command is left out, since kubectl's own completion script also serves its plugins.
	root.CompletionOptions.DisableDefaultCmd = true
	for _, cmd := range root.Commands() {
		cmd.Example = strings.ReplaceAll(cmd.Example, "  stackjob ", "  "+name+" ")
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// stackAnd accepts the name of a Stack and at most this many arguments after it.
func stackAnd(more int) cobra.PositionalArgs {
	return cobra.MatchAll(atLeast("a Stack"), atMost(1+more))
}

// exactly accepts one argument for each description.
func exactly(wanted ...string) cobra.PositionalArgs {
	return cobra.MatchAll(atLeast(wanted...), atMost(len(wanted)))
}

func atLeast(wanted ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(wanted) {
			return usageError(cmd, errors.New("name "+wanted[len(args)]))
		}
		return nil
	}
}

func atMost(count int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > count {
			return usageError(cmd, fmt.Errorf("the argument %q is one too many", args[count]))
		}
		return nil
	}
}
