package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeFlags are kubectl's flags for finding a cluster.
type kubeFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (f *kubeFlags) bind(cmd *cobra.Command) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "the Stack's namespace"
	names.CurrentContext.Description = "the kubeconfig context to use"
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)
	// The other connection flags work too, but are hidden so that they do not bury a command's own in its help.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != clientcmd.FlagNamespace && flag.Name != clientcmd.FlagContext
	})
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig file; kubectl's other connection flags work too")
	cmd.Flags().AddFlagSet(flags)
}

func (f *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// repeated returns the flags that a suggested command needs to reach the same Stack.
func (f *kubeFlags) repeated() []string {
	var words []string
	for _, flag := range [][2]string{
		{"-n", f.overrides.Context.Namespace}, {"--context", f.overrides.CurrentContext}, {"--kubeconfig", f.kubeconfig},
	} {
		if flag[1] != "" {
			words = append(words, flag[0], flag[1])
		}
	}
	return words
}

func (f *kubeFlags) load() (*rest.Config, string, error) {
	loader := f.loader()
	config, configErr := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(configErr) {
		return nil, "", errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	namespace, _, namespaceErr := loader.Namespace()
	if err := cmp.Or(configErr, namespaceErr); err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.WarningHandler = rest.NoWarnings{}
	return config, namespace, nil
}
