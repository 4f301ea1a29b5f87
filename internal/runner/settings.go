package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// configure lays the Stack's configuration over the checked-in settings file. Plain values are
// written straight into it, which takes no CLI start and has no limit on size.
func (r *run) configure(ctx context.Context, state *pulumi.State) error {
	settings, err := r.loadSettings()
	if err != nil {
		return err
	}
	saved, err := r.loadPlan(ctx)
	if err != nil {
		return err
	}
	// Without a checked-in file, each fresh pod would make a new salt or key that fits no earlier run.
	encryption := cmp.Or(encryptionOf(settings), state.Encryption, saved)
	if provider := r.request.SecretsProvider; encryption == (protocol.Encryption{}) && len(state.Resources) == 0 && strings.Contains(provider, "://") {
		encryption.Provider = provider // the stack was created, but nothing was encrypted yet
	}
	if saved != (protocol.Encryption{}) && len(state.Resources) == 0 {
		encryption = saved
	}
	settings.SecretsProvider, settings.EncryptedKey, settings.EncryptionSalt = encryption.Provider, encryption.EncryptedKey, encryption.Salt

	secrets, err := r.setPlainConfig(settings.Config)
	if err != nil {
		return err
	}
	for _, name := range r.request.Environments {
		if settings.Environment == nil || !slices.Contains(settings.Environment.Imports(), name) {
			settings.Environment = settings.Environment.Append(name)
		}
	}
	if err := settings.Save(r.project.settingsPath(r.request.Stack)); err != nil {
		return fmt.Errorf("writing the stack's settings: %w", err)
	}
	for _, item := range secrets {
		if err := r.cli.SetSecret(ctx, item.Key, item.Value, item.Path); err != nil {
			return fmt.Errorf("%s: %w", item.Field, err)
		}
	}
	return r.retainFirst(ctx)
}

func (r *run) loadSettings() (*workspace.ProjectStack, error) {
	path := r.project.settingsPath(r.request.Stack)
	if err := normalizeText(path); err != nil {
		return nil, err
	}
	sink := diag.DefaultSink(io.Discard, io.Discard, diag.FormatOptions{Color: colors.Never})
	loaded, err := workspace.LoadProjectStack(sink, r.project.Project, path)
	if err != nil {
		return nil, failForGood(v1.ReasonWorkspaceFailed, "The stack's settings file cannot be used: %v", err)
	}
	// A copy, because the SDK saves a loaded file by editing its text, in the style that each value had.
	settings := &workspace.ProjectStack{
		SecretsProvider: loaded.SecretsProvider, EncryptedKey: loaded.EncryptedKey, EncryptionSalt: loaded.EncryptionSalt,
		Config: loaded.Config, Environment: loaded.Environment,
	}
	if settings.Config == nil {
		settings.Config = config.Map{}
	}
	return settings, nil
}

func encryptionOf(settings *workspace.ProjectStack) protocol.Encryption {
	if settings.EncryptedKey == "" && settings.EncryptionSalt == "" && !strings.Contains(settings.SecretsProvider, "://") {
		return protocol.Encryption{}
	}
	return protocol.Encryption{Provider: settings.SecretsProvider, EncryptedKey: settings.EncryptedKey, Salt: settings.EncryptionSalt}
}
