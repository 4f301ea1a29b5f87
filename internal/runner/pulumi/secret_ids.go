package pulumi

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"github.com/stackjob/stackjob/internal/protocol"
)

// minSecretInID is the shortest secret that is looked for in an ID. A shorter one could be there by chance.
const minSecretInID = 4

// hasSecrets reports whether the resource exists in a cloud and has a secret property, whether encrypted, masked or in clear.
func (r *Resource) hasSecrets() bool {
	marked := func(properties json.RawMessage) bool {
		return bytes.Contains(properties, []byte(sig.Secret)) || bytes.Contains(properties, []byte(protocol.SecretMask))
	}
	return r.Provider != "" && r.ID != "" && (marked(r.Inputs) || marked(r.Outputs))
}

// hasSecretInID reports whether the resource's ID contains one of its secrets.
// It works only if the state was exported with its secrets decrypted.
func (r *Resource) hasSecretInID() bool {
	id := strings.ToLower(r.ID)
	secrets := slices.Concat(secretStrings(decodeProperties(r.Inputs), false), secretStrings(decodeProperties(r.Outputs), false))
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return len(secret) >= minSecretInID && strings.Contains(id, strings.ToLower(secret))
	})
}

// secretStrings walks a property's value, and lists the strings that are part of a secret.
func secretStrings(value any, inSecret bool) (found []string) {
	switch value := value.(type) {
	case string:
		if inSecret {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			found = append(found, secretStrings(item, inSecret)...)
		}
	case map[string]any:
		if value[sig.Key] == sig.Secret {
			var revealed any
			plaintext, _ := value["plaintext"].(string)
			_ = json.Unmarshal([]byte(plaintext), &revealed) // This fails for an encrypted secret, which has no plaintext.
			return secretStrings(revealed, true)
		}
		for _, item := range value {
			found = append(found, secretStrings(item, inSecret)...)
		}
	}
	return found
}
