// Package cli holds the commands that people and pipelines type.
//
// A Pulumi program can write its own results and log, and parts of those reach the Stack's
// status. So all text from the cluster is bounded and made plain before it is printed.
package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// app is what the commands need from outside. Tests replace it.
type app struct {
	flags   kubeFlags
	connect func(*kubeFlags) (*cluster, error)
	// interactive reports whether a person can answer a question on this input.
	interactive func(io.Reader) bool
}

// Commands returns the commands for the root of the binary.
func Commands(version string) []*cobra.Command {
	a := &app{connect: connect, interactive: func(in io.Reader) bool {
		file, ok := in.(*os.File)
		return ok && term.IsTerminal(int(file.Fd()))
	}}
	return append(a.commands(), versionCommand(version))
}

func (a *app) commands() []*cobra.Command {
	commands := []*cobra.Command{
		a.waitCommand(), a.statusCommand(), a.logsCommand(), a.historyCommand(), a.diffCommand(), a.outputsCommand(),
		a.approveCommand(), a.retryCommand(), a.cancelCommand(), a.unlockCommand(), a.resolveCommand(),
		a.suspendCommand(), a.resumeCommand(), a.abandonCommand(),
	}
	for _, cmd := range commands {
		a.flags.bind(cmd)
		completeFlag(cmd, "namespace", a.completeNamespaces)
		completeFlag(cmd, "context", a.completeContexts)
	}
	return commands
}
