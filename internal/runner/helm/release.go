// Package helm finds and repairs a Helm release that a killed run has left in the middle of an install or an upgrade.
// It edits the Secrets in which Helm stores the release's revisions, and needs no Helm binary.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
)

// Release is a Helm release, and the cluster that it is in.
type Release struct {
	Name, Namespace string
	cluster         clientcmd.ClientConfig
}

// secretSignature marks a secret in a state or an event.
const secretSignature = "1b47061264138c4ac30d75fd1eb44270"

// text decodes a property that Pulumi may have wrapped as a secret. A property that is not a string is kept as JSON.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	var secret struct {
		Signature string `json:"4dabf18193072939515e22adb298388d"`
		Plaintext string `json:"plaintext"`
	}
	if json.Unmarshal(raw, &secret) == nil && secret.Signature == secretSignature {
		raw = []byte(cmp.Or(secret.Plaintext, `""`))
	}
	if json.Unmarshal(raw, (*string)(t)) != nil {
		*t = text(raw)
	}
	return nil
}

// Locate works out a release's cluster and namespace in the same way as Pulumi's Kubernetes provider, from the inputs of the
// release and of the provider. dir is the project's directory, from which a relative path to a kubeconfig starts.
func Locate(releaseInputs, providerInputs json.RawMessage, dir string) (Release, error) {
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
	if err := json.Unmarshal(providerInputs, &provider); err != nil && len(providerInputs) > 0 {
		return Release{}, fmt.Errorf("reading the provider's inputs: %w", err)
	}

	overrides := &clientcmd.ConfigOverrides{CurrentContext: string(provider.Context)}
	overrides.Context.Cluster = string(provider.Cluster)
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	found := Release{
		Name:      string(release.Name),
		Namespace: string(cmp.Or(release.Namespace, provider.Namespace)),
		cluster:   clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides),
	}
	if kubeconfig := string(provider.Kubeconfig); kubeconfig != "" {
		// The provider's kubeconfig is either the configuration itself, or the path of a file.
		config, err := clientcmd.Load([]byte(kubeconfig))
		if err != nil {
			config, err = clientcmd.LoadFromFile(absolutePath(kubeconfig, dir))
		}
		if err != nil {
			return found, errors.New("the provider's kubeconfig is neither a configuration nor a file that holds one")
		}
		found.cluster = clientcmd.NewDefaultClientConfig(*config, overrides)
	}
	ofKubeconfig, _, _ := found.cluster.Namespace() // If the kubeconfig cannot be used, the namespace is "default".
	found.Namespace = cmp.Or(found.Namespace, ofKubeconfig, "default")
	return found, nil
}

func absolutePath(path, dir string) string {
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		return os.Getenv("HOME") + rest
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// ID is the release's ID in Pulumi.
func (r Release) ID() string { return r.Namespace + "/" + r.Name }

// InProgress is part of the text of Helm's error about a release whose last revision is pending.
const InProgress = "another operation (install/upgrade/rollback) is in progress"

// NameInUse is part of the text of Helm's error about the install of a release that exists already, whether or not it is pending.
const NameInUse = "a name that is still in use"

// NotFound is part of the text of Helm's error about a release that has no revision.
const NotFound = "release: not found"

// HasSecrets reports whether any of a release's inputs, from a state or an event, is secret.
func HasSecrets(inputs json.RawMessage) bool {
	return bytes.Contains(inputs, []byte(secretSignature)) || bytes.Contains(inputs, []byte(`"[secret]"`))
}

// Pending reports whether the release's last revision is pending.
func (r Release) Pending(ctx context.Context) (bool, error) {
	history, err := r.history(ctx)
	return len(history) > 0 && history[0].pending(), err
}
