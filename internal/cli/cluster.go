package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth provider that kubectl still has built in
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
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

// cluster is a connection to one namespace.
type cluster struct {
	client.WithWatch
	namespace string
	openLog   func(ctx context.Context, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error)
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

func connect(flags *kubeFlags) (*cluster, error) {
	config, namespace, err := flags.load()
	if err != nil {
		return nil, err
	}
	return connectTo(config, namespace)
}

func connectTo(config *rest.Config, namespace string) (*cluster, error) {
	objects, objectsErr := NewClient(config)
	core, coreErr := typedcorev1.NewForConfig(config)
	if err := cmp.Or(objectsErr, coreErr); err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return &cluster{WithWatch: objects, namespace: namespace,
		openLog: func(ctx context.Context, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
			return core.Pods(namespace).GetLogs(pod, options).Stream(ctx)
		}}, nil
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme),
		v1.AddToScheme(scheme), opv1.AddToScheme(scheme)))
	return scheme
}

// knownKinds spares every command the round trips of discovery.
func knownKinds() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1.GroupVersion.WithKind("Stack"), meta.RESTScopeNamespace)
	mapper.Add(opv1.GroupVersion.WithKind("StackOperation"), meta.RESTScopeNamespace)
	mapper.Add(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"), meta.RESTScopeRoot)
	mapper.Add(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Namespace"), meta.RESTScopeRoot)
	for _, kind := range []string{"ConfigMap", "Secret", "Pod"} {
		mapper.Add(corev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	return mapper
}

func (c *cluster) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: name}
}

// stackName accepts `app` and also `stack/app`, as kubectl prints it.
func stackName(arg string) string {
	kind, name, found := strings.Cut(arg, "/")
	if kind, _, _ = strings.Cut(strings.ToLower(kind), "."); found && (kind == "stack" || kind == "stacks") {
		return name
	}
	return arg
}

// target is the Stack that a command is about, and the means to act on it.
type target struct {
	*cluster
	name    string
	suggest suggester
}

func (a *app) target(cmd *cobra.Command, arg string) (target, error) {
	c, err := a.connect(&a.flags)
	name := stackName(arg)
	return target{cluster: c, name: name, suggest: suggester{cmd.Root().DisplayName(), name, a.flags.repeated()}}, err
}

// onTarget makes the body of a command whose first argument names a Stack, which need not exist.
func (a *app) onTarget(run func(cmd *cobra.Command, t target, rest []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args[0])
		if err != nil {
			return err
		}
		return run(cmd, t, args[1:])
	}
}

// onStack makes the body of a command that starts from the Stack in its first argument.
func (a *app) onStack(run func(cmd *cobra.Command, t target, stack *v1.Stack, rest []string) error) func(*cobra.Command, []string) error {
	return a.onTarget(func(cmd *cobra.Command, t target, rest []string) error {
		stack, err := t.get(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd, t, stack, rest)
	})
}

var errNoStack = errors.New("there is no Stack")

// get reads the Stack. Its error wraps errNoStack if there is none.
func (t target) get(ctx context.Context) (*v1.Stack, error) {
	stored := storedStack()
	if err := t.Get(ctx, t.key(t.name), stored); apierrors.IsNotFound(err) {
		return nil, t.missing()
	} else if err != nil {
		return nil, fmt.Errorf("reading the Stack %s: %w", t.key(t.name), err)
	}
	return readable(stored), nil
}

// Stacks travel untyped, because a typed client fails on a value that the schema takes and Go does
// not. The operator names such a value in the Stack's conditions, which is what people come to see.

func storedStack() *unstructured.Unstructured {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(v1.GroupVersion.WithKind("Stack"))
	return stored
}

func storedStacks() *unstructured.UnstructuredList {
	stored := &unstructured.UnstructuredList{}
	stored.SetGroupVersionKind(v1.GroupVersion.WithKind("StackList"))
	return stored
}

func readable(stored *unstructured.Unstructured) *v1.Stack {
	stack, _ := lenient.Decode[v1.Stack](stored.Object)
	return stack
}

// stacks lists Stacks, and returns the version from which a watch goes on.
func (c *cluster) stacks(ctx context.Context, options ...client.ListOption) (stacks []*v1.Stack, version string, err error) {
	list := storedStacks()
	err = c.List(ctx, list, options...)
	return mapped(list.Items, func(stored unstructured.Unstructured) *v1.Stack { return readable(&stored) }), list.GetResourceVersion(), err
}

func (t target) missing() error {
	return fmt.Errorf("%w %s in the namespace %s: list them all with %s status -A", errNoStack, t.name, t.namespace, t.suggest.program)
}

// annotate sets the annotation of a decision, or removes it if the value is empty.
func (t target) annotate(ctx context.Context, stack *v1.Stack, d decision) error {
	key, value := d.Annotation, d.Value
	var patch struct {
		Metadata struct {
			// The UID keeps a decision from reaching a new Stack of the same name.
			UID         types.UID          `json:"uid,omitempty"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = stack.UID, map[string]*string{key: nil}
	if value != "" {
		patch.Metadata.Annotations[key] = &value
	}
	if key == v1.AnnotationApprove && stack.Annotations[key] != value {
		if me := t.whoAmI(ctx); me != "" {
			patch.Metadata.Annotations[v1.AnnotationApprovedBy] = new(value + " " + me)
		}
	}
	if d.request != "" {
		patch.Metadata.Annotations[v1.AnnotationRequest] = &d.request
	}
	stored := storedStack()
	stored.SetNamespace(stack.Namespace)
	stored.SetName(stack.Name)
	body, err := json.Marshal(patch)
	if err == nil {
		err = t.Patch(ctx, stored, client.RawPatch(types.MergePatchType, body), client.FieldOwner("stackjob-cli"))
	}
	if err != nil {
		return fmt.Errorf("setting %s on the Stack %s: %w", key, t.key(t.name), err)
	}
	*stack = *readable(stored)
	return nil
}

// whoAmI is empty if the cluster does not say.
func (c *cluster) whoAmI(ctx context.Context) string {
	me := &authenticationv1.SelfSubjectReview{}
	_ = c.Create(ctx, me) // then nobody is named
	return me.Status.UserInfo.Username
}
