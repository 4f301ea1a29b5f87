// Package cluster reads Stacks and their runs, logs and outputs with a person's own credentials.
// The CLI and the web page both read through it, and get their results as the types of the package view. The operator does not use it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl has this auth provider built in, so a kubeconfig may rely on it.
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// RetryPause is the time between two attempts to reach the API server or a pod's log.
const RetryPause = 500 * time.Millisecond

// Client is one person's connection to a cluster.
type Client struct {
	client.WithWatch
	// OpenLog streams a pod's log, which controller-runtime's client cannot do.
	OpenLog func(ctx context.Context, pod client.ObjectKey, options *corev1.PodLogOptions) (io.ReadCloser, error)

	// user is the answer to WhoAmI, once there is one.
	user     string
	userLock sync.Mutex
}

// Connect returns a Client. It does not contact the API server yet.
func Connect(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// client-go's own limit of five requests a second would hold up a screen of the page, and a command for many Stacks.
	config.QPS = -1
	objects, err := client.NewWithWatch(config, client.Options{Scheme: NewScheme(), Mapper: knownKinds()})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	openLog := func(ctx context.Context, pod client.ObjectKey, options *corev1.PodLogOptions) (io.ReadCloser, error) {
		return core.Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	}
	return &Client{WithWatch: objects, OpenLog: openLog}, nil
}

// NewScheme returns a scheme with every type that the CLI and the web page use.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(
		corev1.AddToScheme(scheme),
		authenticationv1.AddToScheme(scheme),
		authorizationv1.AddToScheme(scheme),
		v1.AddToScheme(scheme),
		opv1.AddToScheme(scheme),
	))
	return scheme
}

// knownKinds lists the kinds by hand, so that no command has to wait for the API server's discovery.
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

// WhoAmI returns the name of the client's user. Once the API server has told it, it is not asked again.
func (c *Client) WhoAmI(ctx context.Context) (string, error) {
	c.userLock.Lock()
	defer c.userLock.Unlock()
	if c.user != "" {
		return c.user, nil
	}
	identity, err := c.Identity(ctx)
	if err != nil {
		return "", err
	}
	c.user = identity.Username
	return c.user, nil
}

// Identity asks the API server whom it takes the client for.
func (c *Client) Identity(ctx context.Context) (authenticationv1.UserInfo, error) {
	me := &authenticationv1.SelfSubjectReview{}
	err := c.Create(ctx, me)
	return me.Status.UserInfo, err
}

// IsDenied reports whether the API server has refused a request because of the person's credentials or rights.
// Trying again does not help then.
func IsDenied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }
