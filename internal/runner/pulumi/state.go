package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stackjob/stackjob/internal/protocol"
)

// State is a stack's state, without most of the inputs and outputs of its resources: see Resource.slim.
type State struct {
	Resources  map[string]*Resource
	Pending    []PendingOperation
	Encryption protocol.Encryption
	// HasSecretsProvider says that the state names its secrets provider. If it is true and Encryption is empty,
	// the provider is Pulumi Cloud.
	HasSecretsProvider bool
	// Root is the URN of the stack's root resource, whose type is pulumi:pulumi:Stack.
	Root string
	// Identity is the creation time of the stack's root resource, in UTC. It stays the same when the state is moved or renamed.
	Identity string
	// IDsBesideSecrets has the IDs of the resources that have a secret property.
	IDsBesideSecrets []string
	// SecretIDs has the IDs that contain a secret. It is empty unless the state was exported with its secrets in clear.
	SecretIDs []string
}

// URNs returns the URNs of the resources, sorted.
func (s *State) URNs() []string { return slices.Sorted(maps.Keys(s.Resources)) }

// Bare reports whether the state has nothing that exists in a cloud: at most the root resource and providers, and no pending operation.
func (s *State) Bare() bool {
	for urn, resource := range s.Resources {
		if urn != s.Root && !strings.HasPrefix(resource.Type, providerType) {
			return false
		}
	}
	return len(s.Pending) == 0
}

// PendingOperation is an operation that a state lists as begun and not ended.
type PendingOperation struct {
	Resource *Resource `json:"resource"`
	Type     string    `json:"type"`
}

// Export reads the state as a stream. Secrets stay encrypted unless they are asked for.
func (c *CLI) Export(ctx context.Context, showSecrets bool) (*State, error) {
	args := append([]string{"stack", "export", "--stack", c.Stack}, flagIf(showSecrets, "--show-secrets")...)
	state := &State{Resources: map[string]*Resource{}}
	return state, c.decode(ctx, state.read, args...)
}

// ExportTo writes the whole state, with its secrets encrypted.
func (c *CLI) ExportTo(ctx context.Context, out io.Writer) error {
	return c.run(ctx, call{stop: kill, stdout: out}, "stack", "export", "--stack", c.Stack)
}

// ReadState reads what ExportTo wrote. It consumes the whole reader, so that a caller which copies the stream gets all of it.
func ReadState(export io.Reader) (*State, error) {
	state := &State{Resources: map[string]*Resource{}}
	err := state.read(json.NewDecoder(clipStrings(export, maxString)))
	_, restErr := io.Copy(io.Discard, export)
	return state, errors.Join(err, restErr)
}

// ImportState replaces the state with an export.
func (c *CLI) ImportState(ctx context.Context, path string) error {
	return c.run(ctx, call{stop: killLater}, "stack", "import", "--file", path, "--stack", c.Stack)
}

// Outputs calls each for every output of the stack. Secrets are masked unless they are asked for, and very long strings are cut.
func (c *CLI) Outputs(ctx context.Context, showSecrets bool, each func(name string, value json.RawMessage)) error {
	args := append([]string{"stack", "output", "--json", "--stack", c.Stack}, flagIf(showSecrets, "--show-secrets")...)
	return c.decode(ctx, func(decoder *json.Decoder) error {
		return eachMember(decoder, func(name string) error {
			var value json.RawMessage
			err := decoder.Decode(&value)
			each(name, value)
			return err
		})
	}, args...)
}

func (s *State) read(decoder *json.Decoder) error {
	found := false
	err := eachMember(decoder, func(name string) error {
		if name != "deployment" {
			return skip(decoder)
		}
		found = true
		return eachMember(decoder, func(name string) error { return s.readMember(decoder, name) })
	})
	// An export in an unknown format must not be taken for an empty state.
	if err == nil && !found {
		return errors.New("it has no deployment")
	}
	return err
}

func (s *State) readMember(decoder *json.Decoder, name string) error {
	switch name {
	case "resources":
		return eachElement(decoder, s.addResource)
	case "pending_operations":
		return eachElement(decoder, func(op *PendingOperation) {
			s.Pending = append(s.Pending, PendingOperation{Resource: op.Resource.slim(), Type: op.Type})
		})
	case "secrets_providers":
		return s.readSecretsProvider(decoder)
	}
	return skip(decoder)
}

func (s *State) addResource(resource *Resource) {
	// During a replacement the state has two entries with one URN. The second is the old resource, which awaits deletion.
	if s.Resources[resource.URN] == nil {
		s.Resources[resource.URN] = resource.slim()
	}
	if resource.hasSecrets() {
		s.IDsBesideSecrets = append(s.IDsBesideSecrets, resource.ID)
		if resource.hasSecretInID() {
			s.SecretIDs = append(s.SecretIDs, resource.ID)
		}
	}
	if resource.Type == StackType && s.Root == "" {
		s.Root = resource.URN
		if !resource.Created.IsZero() {
			s.Identity = resource.Created.UTC().Format(time.RFC3339Nano)
		}
	}
}

func (s *State) readSecretsProvider(decoder *json.Decoder) error {
	var provider struct {
		Type  string `json:"type"`
		State struct {
			Salt         string `json:"salt"`
			URL          string `json:"url"`
			EncryptedKey string `json:"encryptedkey"`
		} `json:"state"`
	}
	if err := decoder.Decode(&provider); err != nil {
		return err
	}
	s.HasSecretsProvider = provider.Type != ""
	s.Encryption.Salt = provider.State.Salt
	// "cloud" is Pulumi's type for a key in a service such as AWS KMS. It does not mean Pulumi Cloud.
	if provider.Type == "cloud" {
		s.Encryption.Provider = provider.State.URL
		s.Encryption.EncryptedKey = provider.State.EncryptedKey
	}
	return nil
}
