// Package helm finds and mends a Helm release that a killed run left in mid-operation.
package helm

import (
	"cmp"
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

// text is a property as a string, or else as JSON. It may be wrapped as a secret.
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

// Locate reads where a release is from its inputs and those of its provider, as the provider does.
// dir is the project's directory, where the provider runs.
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
			if config, err = clientcmd.LoadFromFile(resolve(kubeconfig, dir)); err != nil {
				return found, errors.New("the provider's kubeconfig is neither a configuration nor a file that holds one")
			}
		}
		found.cluster = clientcmd.NewDefaultClientConfig(*config, overrides)
	}
	ambient, _, _ := found.cluster.Namespace() // without one, the next line has a default
	found.Namespace = cmp.Or(found.Namespace, ambient, "default")
	return found, nil
}

func resolve(path, dir string) string {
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
