package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/bom"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
	"github.com/stackjob/stackjob/internal/runner/stackconfig"
)

// configurer writes the stack's settings file, Pulumi.<stack>.yaml, with the Stack's configuration laid over the source's. It writes
// the file itself, because `pulumi config set` would start the CLI once for each value. The CLI is used only to encrypt the secrets.
type configurer struct {
	request   *protocol.Request
	workspace *workspace
	cloud     *cloudStack
	cli       pulumiCLI
	log       *runlog.Log
	secrets   *mask.Set
}

// load returns the settings that the stack has before the Stack's configuration is added.
func (c *configurer) load(ctx context.Context) (*sdk.ProjectStack, error) {
	if len(c.request.Config) == 0 && len(c.request.Environments) == 0 {
		return c.workspace.loadSettings()
	}
	remote, err := c.cloud.remoteSettings(ctx)
	if err != nil {
		return nil, err
	}
	if remote == nil {
		return c.workspace.loadSettings()
	}
	// If Pulumi Cloud keeps a stack's configuration, the CLI ignores the settings file unless it is told to use that file.
	c.cli.UseSettingsFile(c.workspace.settingsPath())
	return remote, nil
}

// write adds the Stack's configuration to the settings, and saves them. planKey is the key that encrypted the secrets of the approved
// plan, if there is a plan.
func (c *configurer) write(ctx context.Context, settings *sdk.ProjectStack, state *pulumi.State, planKey protocol.Encryption) error {
	values, err := c.addValues(settings.Config)
	if err != nil {
		return err
	}
	key, err := c.chooseKey(ctx, settings, state, planKey)
	if err != nil {
		return err
	}
	// If chooseKey has returned no key, the CLI creates a key as it encrypts, and the new key has to be saved in the settings.
	err = values.EncryptSecrets(func(plaintexts [][]byte) (ciphertexts []string, err error) {
		ciphertexts, key, err = c.cli.Encrypt(ctx, key, plaintexts)
		return ciphertexts, err
	})
	if err != nil {
		return err
	}
	settings.SecretsProvider = key.Provider
	settings.EncryptedKey = key.EncryptedKey
	settings.EncryptionSalt = key.Salt

	for _, name := range c.request.Environments {
		if settings.Environment == nil || !slices.Contains(settings.Environment.Imports(), name) {
			settings.Environment = settings.Environment.Append(name)
		}
	}
	if err := settings.Save(c.workspace.settingsPath()); err != nil {
		return fmt.Errorf("writing the stack's settings: %w", err)
	}
	return nil
}

// addValues sets the Stack's plain values. The secret values are set only when the caller calls EncryptSecrets on the result.
func (c *configurer) addValues(into config.Map) (*stackconfig.Config, error) {
	values := stackconfig.New(c.workspace.project.name(), filepath.Base(c.workspace.settingsPath()), into, c.log.Say)
	for _, item := range c.request.Config {
		if err := c.addValue(values, item); err != nil {
			return nil, failure.Final(v1.ReasonSpecInvalid, "%s: %v", item.Field, err)
		}
	}
	// A destroy, a drift check and a recovery must work with whatever configuration was deployed, even if it overrides a secret.
	mustGoOn := c.workspace.asDeployed || c.request.Kind().For == protocol.ForUpkeep
	if lost := values.LostSecrets(); len(lost) > 0 && !mustGoOn {
		return nil, failure.Final(v1.ReasonSpecInvalid, "%s", strings.Join(lost, "\n"))
	}
	return values, nil
}

func (c *configurer) addValue(values *stackconfig.Config, item protocol.ConfigItem) (err error) {
	item.Value, err = c.valueOf(item)
	if err != nil {
		return err
	}
	if item.Secret {
		c.secrets.Add(string(item.Value))
	}
	if item.JSON && !item.Absent {
		item.Value = bom.Decode(item.Value)
		if !json.Valid(item.Value) {
			return errors.New("the value is not JSON")
		}
	}
	return values.Set(item)
}

// valueOf returns an item's value, which may be in one of the container's files or variables, where the operator cannot read it.
func (c *configurer) valueOf(item protocol.ConfigItem) ([]byte, error) {
	switch {
	case item.FromFile != "":
		return os.ReadFile(item.FromFile)
	case item.FromEnv != "":
		value, isSet := c.workspace.env[item.FromEnv]
		if !isSet {
			return nil, fmt.Errorf("the variable %s is not set", item.FromEnv)
		}
		return []byte(value), nil
	}
	return item.Value, nil
}
