// Package cli holds the commands that people and pipelines type. The commands read through the package cluster, and change things
// through the package actions. This package only parses arguments, asks questions and prints.
//
// A Pulumi program can write its own results and log, and parts of those reach the Stack's status. So all text from the cluster passes
// through view.Line or view.Paragraph before it is printed, which removes the control characters that a terminal would act on.
package cli

import (
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stackjob/stackjob/internal/cluster"
)

// app is what the commands need from the outside world. Tests replace its functions.
type app struct {
	flags cluster.Flags
	// connect returns a client, and the namespace that the kubeconfig and the flags select.
	connect func(*cluster.Flags) (c *cluster.Client, namespace string, err error)
	// isInteractive reports whether a person can answer a question on this reader, which is the standard input.
	isInteractive func(io.Reader) bool
}

// Commands returns the CLI's commands, for the caller to add to the binary's root command.
func Commands(version string) []*cobra.Command {
	a := &app{connect: connect, isInteractive: isTerminal}
	return a.commands(version)
}

func (a *app) commands(version string) []*cobra.Command {
	reading := []*cobra.Command{
		a.waitCommand(), a.statusCommand(), a.logsCommand(), a.historyCommand(), a.diffCommand(), a.outputsCommand(),
	}
	others := []*cobra.Command{a.teardownCommand(), installPluginCommand(), versionCommand(version)}
	commands := slices.Concat(reading, a.actionCommands(), others)
	for _, cmd := range commands {
		a.completeFlags(cmd)
	}
	return commands
}

func connect(flags *cluster.Flags) (*cluster.Client, string, error) {
	config, namespace, err := flags.Load()
	if err != nil {
		return nil, "", err
	}
	c, err := cluster.Connect(config)
	return c, namespace, err
}

func isTerminal(in io.Reader) bool {
	file, isFile := in.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
