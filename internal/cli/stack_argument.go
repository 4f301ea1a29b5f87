package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// namedStack is the Stack that a command's first argument names. The Stack need not exist.
type namedStack struct {
	cluster.StackReader
	commands view.Commands
}

// stackName returns the Stack's name from an argument. It accepts `app`, and also `stack/app` as kubectl prints it.
func stackName(arg string) string {
	resource, name, hasSlash := strings.Cut(arg, "/")
	kind, _, _ := strings.Cut(strings.ToLower(resource), ".")
	if hasSlash && (kind == "stack" || kind == "stacks") {
		return name
	}
	return arg
}

func (a *app) namedStack(cmd *cobra.Command, arg string) (namedStack, error) {
	c, namespace, err := a.connect(&a.flags)
	if err != nil {
		return namedStack{}, err
	}
	name := stackName(arg)
	return namedStack{StackReader: c.Stack(namespace, name), commands: a.commandsFor(cmd, name)}, nil
}

// commandsFor returns the view.Commands that writes suggested commands in the way that the person has called cmd: as a kubectl plugin
// or not, and with the same flags for the cluster.
func (a *app) commandsFor(cmd *cobra.Command, stack string) view.Commands {
	return view.Commands{Program: cmd.Root().DisplayName(), Stack: stack, Flags: a.flags.ToRepeat()}
}

// takesStack sets up a command whose first argument is a Stack. It adds kubectl's connection flags and the completion.
// The command may take one optional argument after the Stack for each of the completers.
func (a *app) takesStack(cmd *cobra.Command, further ...completer) {
	if cmd.Args == nil {
		cmd.Args = cobra.MatchAll(atLeast("a Stack"), atMost(1+len(further)))
	}
	cmd.ValidArgsFunction = a.completeStackAnd(further)
	a.flags.AddTo(cmd.Flags())
}

// withStack returns the RunE of a command whose first argument is a Stack. The function run gets the remaining arguments.
func (a *app) withStack(run func(cmd *cobra.Command, s namedStack, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := a.namedStack(cmd, args[0])
		if err != nil {
			return err
		}
		return explain(s.commands, run(cmd, s, args[1:]))
	}
}

// explain adds a suggested command to an error's message, if there is a command that would help.
func explain(commands view.Commands, err error) error {
	if cluster.IsNoStack(err) {
		return fmt.Errorf("%w: list them all with %s status -A", err, commands.Program)
	}
	return commands.Explain(err)
}

// pickRun returns the run that the optional argument RUN names, or else the latest run.
func (s namedStack) pickRun(ctx context.Context, args []string) (*view.Run, error) {
	if len(args) == 0 {
		return s.LatestRun(ctx)
	}
	return s.NamedRun(ctx, args[0])
}
