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

// InProgress is in Helm's error about a release whose last revision is pending.
const InProgress = "another operation (install/upgrade/rollback) is in progress"

// NameInUse is in Helm's error about an install over a release that exists, be it pending or not.
const NameInUse = "a name that is still in use"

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

func (r Release) pendingSelector() string {
	return fmt.Sprintf("owner=helm,name=%s,status in (pending-install,pending-upgrade,pending-rollback)", r.Name)
}

// MendCommand is the command by which a person mends the release.
func (r Release) MendCommand() string {
	return fmt.Sprintf("kubectl -n %s delete secret -l '%s'", r.Namespace, r.pendingSelector())
}

// Pending reports whether the release has a pending revision.
func (r Release) Pending(ctx context.Context) (bool, error) {
	_, pending, err := r.pendingRevisions(ctx)
	return len(pending) > 0, err
}

// Mend removes the release's pending revisions that were begun when ours says that a dead run
// was at work, and returns their names. Any other may belong to a Helm that is still running.
func (r Release) Mend(ctx context.Context, ours func(begun time.Time) bool) ([]string, error) {
	secrets, pending, err := r.pendingRevisions(ctx)
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, revision := range pending {
		if !ours(revision.CreationTimestamp.Time) {
			continue
		}
		unchanged := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &revision.ResourceVersion}}
		if err := secrets.Delete(ctx, revision.Name, unchanged); err != nil {
			return removed, err
		}
		removed = append(removed, revision.Name)
	}
	return removed, nil
}

func (r Release) pendingRevisions(ctx context.Context) (corev1client.SecretInterface, []corev1.Secret, error) {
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
	pending, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: r.pendingSelector()})
	if err != nil {
		return nil, nil, err
	}
	return secrets, pending.Items, nil
}
