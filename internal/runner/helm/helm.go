// Package helm finds and mends a Helm release that a killed run left in mid-operation.
package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// Ours says whether a revision that was begun at that time is the work of a Helm that is known to be dead.
type Ours func(begun time.Time) bool

// Release is a Helm release, and the cluster that it is in.
type Release struct {
	Name, Namespace string
	cluster         clientcmd.ClientConfig
}

// text is a string property, which may be wrapped as a secret.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	var secret struct {
		Plaintext string `json:"plaintext"`
	}
	if json.Unmarshal(raw, &secret) == nil {
		raw = []byte(cmp.Or(secret.Plaintext, `""`))
	}
	return json.Unmarshal(raw, (*string)(t))
}

// Locate reads where a release is from its inputs and those of its provider, as the provider does.
func Locate(releaseInputs, providerInputs json.RawMessage) (Release, error) {
	var release struct {
		Name      text `json:"name"`
		Namespace text `json:"namespace"`
	}
	var provider struct {
		Kubeconfig text `json:"kubeconfig"`
		Context    text `json:"context"`
		Cluster    text `json:"cluster"`
		Namespace  text `json:"namespace"`
	}
	if err := json.Unmarshal(releaseInputs, &release); err != nil {
		return Release{}, fmt.Errorf("reading the release's inputs: %w", err)
	}
	if len(providerInputs) > 0 {
		if err := json.Unmarshal(providerInputs, &provider); err != nil {
			return Release{}, fmt.Errorf("reading the provider's inputs: %w", err)
		}
	}

	overrides := &clientcmd.ConfigOverrides{CurrentContext: string(provider.Context)}
	overrides.Context.Cluster = string(provider.Cluster)
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	found := Release{
		Name: string(release.Name), Namespace: cmp.Or(string(release.Namespace), string(provider.Namespace)),
		cluster: clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides),
	}
	if kubeconfig := string(provider.Kubeconfig); kubeconfig != "" {
		config, err := clientcmd.Load([]byte(kubeconfig))
		if err != nil { // then it is a path
			home, _ := os.UserHomeDir() // the runner sets HOME
			if config, err = clientcmd.LoadFromFile(strings.Replace(kubeconfig, "~", home, 1)); err != nil {
				return found, errors.New("the provider's kubeconfig is neither a configuration nor a file that holds one")
			}
		}
		found.cluster = clientcmd.NewDefaultClientConfig(*config, overrides)
	}
	ambient, _, _ := found.cluster.Namespace() // without one, the next line has a default
	found.Namespace = cmp.Or(found.Namespace, ambient, "default")
	return found, nil
}

// ID is the release's ID in Pulumi.
func (r Release) ID() string { return r.Namespace + "/" + r.Name }

// revisions lists the Secrets in which Helm keeps the release.
func (r Release) revisions(ctx context.Context, selector string) (corev1client.SecretInterface, []corev1.Secret, error) {
	config, err := r.cluster.ClientConfig()
	if err != nil {
		return nil, nil, err
	}
	config.Timeout = 30 * time.Second
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	secrets := client.Secrets(r.Namespace)
	list, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, nil, err
	}
	return secrets, list.Items, nil
}

func (r Release) selector() string { return "owner=helm,name=" + r.Name }
