package pulumi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/stackjob/stackjob/internal/protocol"
)

// maxBatch keeps a batch of values below 128 KiB, which is the most that Linux allows for one environment variable.
const maxBatch = 120 << 10

// Encrypt has the stack's secrets provider encrypt values for a settings file. It also returns the key that was used,
// since the CLI makes one if it is given none. The CLI only encrypts into a settings file, so it is given a scratch file.
//
// Each start of the CLI takes up to a second to open the key, so the values are sent in batches with `config set-all`.
// That command takes values only in a flag, which any process could read. So the flag is passed as the variable
// PULUMI_OPTION_JSON. No program or provider inherits the variable, because the command starts none.
func (c *CLI) Encrypt(ctx context.Context, key protocol.Encryption, values [][]byte) ([]string, protocol.Encryption, error) {
	file := filepath.Join(c.Scratch, "ciphertexts.yaml")
	settings := &sdk.ProjectStack{SecretsProvider: key.Provider, EncryptedKey: key.EncryptedKey, EncryptionSalt: key.Salt}
	if err := settings.Save(file); err != nil {
		return nil, key, err
	}
	runConfig := func(start call, args ...string) error {
		start.stop = kill
		args = slices.Concat([]string{"config"}, args, []string{"--config-file", file, "--stack", c.Stack})
		if err := c.run(ctx, start, args...); err != nil {
			return err
		}
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return encoding.YAML.Unmarshal(content, settings)
	}

	for _, batch := range batches(values) {
		// A batch of one value is left to `config set` below. The exception is a stack with remote configuration,
		// which `config set` refuses.
		if len(batch) == 1 && c.settingsFile == "" {
			continue
		}
		argument := "{" + strings.Join(batch, ",") + "}"
		if err := runConfig(call{env: []string{"PULUMI_OPTION_JSON=" + argument}}, "set-all"); err != nil {
			return nil, key, err
		}
	}

	ciphertexts := make([]string, len(values))
	for i, value := range values {
		name := scratchKey(i)
		// A value is still missing if it was in no batch, or if the CLI is older than 3.208 and has ignored PULUMI_OPTION_JSON.
		if !settings.Config[name].Secure() {
			// The CLI trims one line feed from its standard input, so one is added to keep the value as it is.
			input := bytes.NewReader(append(slices.Clip(value), '\n'))
			if err := runConfig(call{stdin: input, operands: []string{name.String()}}, "set", "--secret"); err != nil {
				return nil, key, err
			}
		}
		if !settings.Config[name].Secure() {
			return nil, key, fmt.Errorf("pulumi config set has written no secure value to %s", file)
		}
		ciphertexts[i], _ = settings.Config[name].Value(config.NopDecrypter) // NopDecrypter returns the ciphertext, and never fails.
	}
	used := protocol.Encryption{Provider: settings.SecretsProvider, EncryptedKey: settings.EncryptedKey, Salt: settings.EncryptionSalt}
	return ciphertexts, used, nil
}

// scratchKey is the configuration key of a value in the scratch settings file.
func scratchKey(index int) config.Key { return config.MustMakeKey("stackjob", "v"+strconv.Itoa(index)) }

// batches groups the values for `config set-all --json`. Each batch lists the members of one JSON object.
// A value that is too large, or is not UTF-8, is in no batch.
func batches(values [][]byte) (all [][]string) {
	var members []string
	size := 0
	flush := func() {
		if len(members) > 0 {
			all = append(all, members)
		}
		members, size = nil, 0
	}
	for i, value := range values {
		text, _ := json.Marshal(string(value)) // A string always encodes.
		member := fmt.Sprintf(`"%s":{"secret":true,"value":%s}`, scratchKey(i), text)
		if !utf8.Valid(value) || len(member) > maxBatch {
			continue
		}
		if size+len(member) > maxBatch {
			flush()
		}
		members = append(members, member)
		size += len(member) + len(",")
	}
	flush()
	return all
}
