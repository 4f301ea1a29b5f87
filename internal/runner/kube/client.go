// Package kube is the runner's client of the Kubernetes API. It uses the run's own token,
// which allows little more than editing the run's logbook (its ConfigMap) and a few named Secrets, and reading the run's pod.
package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const (
	// envPatience overrides how long the runner keeps trying to reach the API server.
	envPatience     = "STACKJOB_API_PATIENCE"
	defaultPatience = 5 * time.Minute
)

// ErrTaken says that another pod has claimed the run, or that the operator has withdrawn it.
var ErrTaken = errors.New("the run is not this pod's")

// ErrForeignSecret says that a Secret has the expected name, but someone other than the operator has made it.
var ErrForeignSecret = errors.New("the Secret was not made by the operator")

// Config is what New needs.
type Config struct {
	Namespace string
	// Run is the name of the run, and of its ConfigMap.
	Run string
	// CredentialDir has the run's token and the certificate of the cluster's CA.
	CredentialDir string
	// Env has the container's variables, which name the pod and the API server.
	Env environ.Variables
	Log *runlog.Log
	// Secrets is the set of masked values. The client adds each token to it, so that no token is ever shown.
	Secrets *mask.Set
}

// Client makes one pod's calls to the API server.
type Client struct {
	run, pod   string
	patience   time.Duration
	configMaps corev1client.ConfigMapInterface
	secrets    corev1client.SecretInterface
	pods       corev1client.PodInterface
}

// New returns a client. It sends no request yet.
func New(config Config) (*Client, error) {
	connection, err := restConfig(config)
	if err != nil {
		return nil, err
	}
	core, err := corev1client.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	patience := defaultPatience
	if text := config.Env[envPatience]; text != "" {
		patience, err = time.ParseDuration(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", envPatience, err)
		}
	}
	return &Client{
		run:        config.Run,
		pod:        config.Env[protocol.EnvPod],
		patience:   patience,
		configMaps: core.ConfigMaps(config.Namespace),
		secrets:    core.Secrets(config.Namespace),
		pods:       core.Pods(config.Namespace),
	}, nil
}

// Patience is how long a request is retried while the API server is out of reach.
func (c *Client) Patience() time.Duration { return c.patience }

// OwnPod reads the pod that this process runs in. It tries only once.
func (c *Client) OwnPod(ctx context.Context) (*corev1.Pod, error) {
	return c.pods.Get(ctx, c.pod, metav1.GetOptions{})
}

// ReadLogbook reads the run's ConfigMap. It tries only once.
func (c *Client) ReadLogbook(ctx context.Context) (protocol.Logbook, error) {
	cm, err := c.configMaps.Get(ctx, c.run, metav1.GetOptions{})
	if err != nil {
		return protocol.Logbook{}, err
	}
	return protocol.ReadLogbook(cm), nil
}

// EditLogbook changes the run's ConfigMap, and starts over if someone else has written it in between. It returns ErrTaken if another
// pod has claimed the run or the operator has withdrawn it. So if two pods try to claim a run, only one succeeds.
func (c *Client) EditLogbook(ctx context.Context, edit func(*corev1.ConfigMap)) error {
	return Retry(ctx, c.patience, func(ctx context.Context) error {
		cm, err := c.configMaps.Get(ctx, c.run, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if Taken(protocol.ReadLogbook(cm), c.pod) {
			return ErrTaken
		}
		edit(cm)
		_, err = c.configMaps.Update(ctx, cm, metav1.UpdateOptions{})
		return err
	})
}

// Taken reports whether a pod can no longer carry out a run, because another pod has claimed it or the operator has withdrawn it.
func Taken(logbook protocol.Logbook, pod string) bool {
	claimedByPod := logbook.Claim != nil && logbook.Claim.Pod == pod
	return !logbook.Open() && !claimedByPod
}

// AwaitStop waits until the logbook asks the run to stop, and returns the reason. It returns "" if ctx ends first.
func (c *Client) AwaitStop(ctx context.Context) (reason string) {
	// The only possible error is the end of ctx.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		reason = c.watchForStop(ctx)
		return reason != "", nil
	})
	return reason
}

// watchForStop watches the logbook for a few seconds only, so that a connection that has died without notice is soon replaced.
func (c *Client) watchForStop(ctx context.Context) (reason string) {
	changes, err := c.configMaps.Watch(ctx, metav1.ListOptions{
		FieldSelector:  fields.OneTermEqualSelector(metav1.ObjectNameField, c.run).String(),
		TimeoutSeconds: new(int64(requestTimeout.Seconds()) - 1),
	})
	if err != nil {
		return ""
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		cm, isConfigMap := change.Object.(*corev1.ConfigMap)
		if !isConfigMap {
			continue
		}
		if stop := protocol.ReadLogbook(cm).Stop; stop != "" {
			return stop
		}
	}
	return ""
}

// ReadSecretKey returns one value of a Secret, or nil if the Secret lacks the key.
func (c *Client) ReadSecretKey(ctx context.Context, name, key string) (value []byte, err error) {
	err = Retry(ctx, c.patience, func(ctx context.Context) error {
		secret, err := c.secrets.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		value = secret.Data[key]
		return nil
	})
	return value, err
}

// EditSecret changes a Secret that the operator has made and labelled with the given component.
// It returns ErrForeignSecret if the Secret lacks that label.
func (c *Client) EditSecret(ctx context.Context, name, component string, edit func(*corev1.Secret)) error {
	return Retry(ctx, c.patience, func(ctx context.Context) error {
		secret, err := c.secrets.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if secret.Labels[v1.LabelComponent] != component {
			return ErrForeignSecret
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		edit(secret)
		_, err = c.secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
}
