package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth provider that kubectl still has built in
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
)

// cluster is a connection to one namespace.
type cluster struct {
	client.WithWatch
	namespace string
	openLog   func(ctx context.Context, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error)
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

// stacks lists Stacks, and returns the version from which a watch goes on.
func (c *cluster) stacks(ctx context.Context, options ...client.ListOption) (stacks []*v1.Stack, version string, err error) {
	list := storedStacks()
	err = c.List(ctx, list, options...)
	return mapped(list.Items, func(stored unstructured.Unstructured) *v1.Stack { return lenient.Stack(&stored) }), list.GetResourceVersion(), err
}

// whoAmI is empty if the cluster does not say.
func (c *cluster) whoAmI(ctx context.Context) string {
	me := &authenticationv1.SelfSubjectReview{}
	_ = c.Create(ctx, me) // then nobody is named
	return me.Status.UserInfo.Username
}
