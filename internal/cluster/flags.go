package cluster

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Flags holds the values of kubectl's flags for finding a cluster, such as --context and -n.
type Flags struct {
	Kubeconfig string
	Overrides  clientcmd.ConfigOverrides
}

// AddTo adds these flags to a command's flags.
func (f *Flags) AddTo(commandFlags *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "the Stack's namespace"
	names.CurrentContext.Description = "the kubeconfig context to use"
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.Overrides, flags, names)
	// Most connection flags are hidden, because they would bury the command's own flags in its help.
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != clientcmd.FlagNamespace && flag.Name != clientcmd.FlagContext
	})
	flags.StringVar(&f.Kubeconfig, "kubeconfig", "", "the kubeconfig file; kubectl's other connection flags work too")
	commandFlags.AddFlagSet(flags)
}

// Loader returns the kubeconfig with the flags applied to it.
func (f *Flags) Loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.Kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.Overrides)
}

// Load returns the cluster and the namespace that the kubeconfig and the flags select.
func (f *Flags) Load() (config *rest.Config, namespace string, err error) {
	loader := f.Loader()
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: set KUBECONFIG or pass --kubeconfig")
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	namespace, _, err = loader.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.WarningHandler = rest.NoWarnings{}
	return config, namespace, nil
}

// ToRepeat returns the flags that a suggested command needs in order to reach the same cluster and namespace.
func (f *Flags) ToRepeat() []string {
	var words []string
	if namespace := f.Overrides.Context.Namespace; namespace != "" {
		words = append(words, "-n", namespace)
	}
	for _, flag := range []struct{ name, value string }{
		{"--context", f.Overrides.CurrentContext},
		{"--kubeconfig", f.Kubeconfig},
		{"--cluster", f.Overrides.Context.Cluster},
		{"--server", f.Overrides.ClusterInfo.Server},
	} {
		if flag.value != "" {
			words = append(words, flag.name, flag.value)
		}
	}
	return words
}
