// Command stackjob is a Kubernetes operator for Pulumi, the runner inside its Jobs, and its CLI.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/stackjob/stackjob/internal/cli"
	"github.com/stackjob/stackjob/internal/operator"
	"github.com/stackjob/stackjob/internal/runner"
	"github.com/stackjob/stackjob/internal/web"
)

// version is set by the linker for a release.
var version = "dev"

func main() {
	root := &cobra.Command{Use: "stackjob", Short: "Run Pulumi stacks as Kubernetes Jobs"}
	root.AddCommand(cli.Commands(version)...)
	root.AddCommand(operator.Command(version), web.Command())
	root.AddCommand(runner.Commands(version)...)
	os.Exit(cli.Execute(root))
}
