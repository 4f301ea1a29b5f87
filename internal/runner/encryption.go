package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// Three places can say which key encrypts a stack's secrets: the settings file, the state and an approved plan.
// They differ if the source has no settings file, or if someone has run `pulumi stack change-secrets-provider`.

// keyIn returns the key that a stack's settings name. The key is empty if they name none, or if Pulumi Cloud does the encrypting.
func keyIn(settings *sdk.ProjectStack) protocol.Encryption {
	if settings.EncryptedKey == "" && settings.EncryptionSalt == "" && !isKMS(settings.SecretsProvider) {
		return protocol.Encryption{}
	}
	return protocol.Encryption{Provider: settings.SecretsProvider, EncryptedKey: settings.EncryptedKey, Salt: settings.EncryptionSalt}
}

// isKMS reports whether a secrets provider is a URL such as awskms://alias/pulumi, and not a word such as "passphrase".
func isKMS(secretsProvider string) bool { return strings.Contains(secretsProvider, "://") }

// keyID is the same for two keys that decrypt the same ciphertexts, and empty if there is no key.
func keyID(key protocol.Encryption) string {
	return cmp.Or(key.EncryptedKey, key.Salt)
}

// chooseKey returns the key for this run. If it is empty, the CLI makes a new key, or Pulumi Cloud does the encrypting.
func (c *configurer) chooseKey(
	ctx context.Context, settings *sdk.ProjectStack, state *pulumi.State, planKey protocol.Encryption,
) (protocol.Encryption, error) {
	var none protocol.Encryption
	settingsKey := keyIn(settings)
	// The state's key is the first fallback. Without it, each new pod would create a new key that matches no earlier run's.
	key := cmp.Or(settingsKey, state.Encryption, planKey)

	outdated, err := c.isOutdated(ctx, settingsKey, state)
	if err != nil {
		return none, err
	}
	if outdated {
		key = state.Encryption
		if err := c.dropSecureValues(settings.Config); err != nil {
			return none, err
		}
	}

	if len(state.Resources) > 0 {
		if keyID(planKey) != "" && keyID(key) != keyID(planKey) && keyID(key) == keyID(state.Encryption) {
			return none, planChanged(c.request.Plan, "The state's secrets provider was changed since.")
		}
		return key, nil
	}
	// A stack without resources is not tied to a key yet, so the plan's key or the Stack's secrets provider may decide.
	if planKey != none {
		return planKey, nil
	}
	if key == none && isKMS(c.request.SecretsProvider) {
		key.Provider = c.request.SecretsProvider
	}
	return key, nil
}

// isOutdated reports whether the key in the settings dates from before a `pulumi stack change-secrets-provider`.
func (c *configurer) isOutdated(ctx context.Context, settingsKey protocol.Encryption, state *pulumi.State) (bool, error) {
	if !state.HasSecretsProvider || keyID(settingsKey) == keyID(state.Encryption) {
		return false, nil
	}
	if keyID(settingsKey) == "" {
		// The settings of a source often name no key, which is harmless. But retained settings lack a key only if Pulumi Cloud did the
		// encrypting at the time, so the provider has been changed since.
		return c.workspace.settingsAreRetained, nil
	}
	if c.workspace.asDeployed && !c.request.Options.RunProgram {
		return true, nil
	}
	// The program needs the secure values of the settings, and a new commit may mean to change the key.
	// So the key of the settings is kept if it still works. Encrypting an empty value tests that.
	c.log.Say("the state and the stack's settings have different keys; trying that of the settings")
	_, _, err := c.cli.Encrypt(ctx, settingsKey, [][]byte{nil})
	if pulumi.ExitedWithError(err) {
		return true, nil
	}
	return false, err
}

// dropSecureValues removes the values that an outdated key has encrypted. A destroy can go on without them, because the state
// has the configuration of its providers. Any other run fails, unless the Stack has given new values in their place.
func (c *configurer) dropSecureValues(values config.Map) error {
	var dropped []string
	for key, value := range values {
		if value.Secure() {
			delete(values, key)
			dropped = append(dropped, key.String())
		}
	}
	slices.Sort(dropped)
	c.log.Say("the state's key takes the place of that in the stack's settings")
	if len(dropped) == 0 {
		return nil
	}
	if c.workspace.asDeployed {
		c.log.Say("the run goes without %s, which the former key encrypted", strings.Join(dropped, ", "))
		return nil
	}
	return failure.New(v1.ReasonWorkspaceFailed,
		"The stack's settings file has another key than the state, and that key does not open. It encrypts %s. "+
			"After `pulumi stack change-secrets-provider`, commit the file that the command rewrote.", strings.Join(dropped, ", "))
}
