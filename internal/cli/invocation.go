package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Invocation runs a command for someone who has no terminal. The page makes every decision this way, and so has the same checks and warnings.
type Invocation struct {
	Config    *rest.Config
	Namespace string
	Out, Err  io.Writer
	// Confirm is asked in a person's place. Its error ends the command, with nothing changed.
	Confirm func(assertion string) error
}

// Reported says whether an error is that of a command which has put its verdict into Out.
func Reported(err error) bool {
	_, reported := errors.AsType[exitCode](err)
	return reported
}

// Run runs one command.
func (i Invocation) Run(ctx context.Context, args ...string) error {
	a := &app{asks: i.Confirm, connect: func(*kubeFlags) (*cluster, error) { return connectTo(i.Config, i.Namespace) }}
	root := &cobra.Command{Use: "stackjob", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(a.commands("")...)
	root.SetArgs(args)
	root.SetOut(i.Out)
	root.SetErr(i.Err)
	return root.ExecuteContext(ctx)
}

// NewClient returns a client for the kinds that the commands read.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	return client.NewWithWatch(config, client.Options{Scheme: newScheme(), Mapper: knownKinds()})
}

// ConnectionFlags gives a command kubectl's flags for finding a cluster, and returns what reads them.
func ConnectionFlags(cmd *cobra.Command) func() (config *rest.Config, namespace string, err error) {
	flags := &kubeFlags{}
	flags.bind(cmd)
	return flags.load
}
