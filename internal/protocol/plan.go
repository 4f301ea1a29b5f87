package protocol

import (
	"encoding/json"
)

// SavedPlan is how a plan is stored between the preview that makes it and the update that follows it. It is packed, and split
// over several Secrets if it is large.
type SavedPlan struct {
	Header
	// Plan is the file that `pulumi preview --save-plan` wrote.
	Plan json.RawMessage `json:"plan"`
	// Encryption has the settings with which the secret values in Plan are encrypted.
	Encryption Encryption `json:"encryption"`
	// Fingerprints has the fingerprint of each resource, by its URN.
	Fingerprints map[string]Fingerprint `json:"fingerprints,omitempty"`
}

// Fingerprint has digests of one resource's values in a preview. They cover secret values too, so they are stored only in a Secret.
type Fingerprint struct {
	// Given is a digest of the resource's inputs as the program has given them. Checked is a digest of those inputs once the provider has
	// added its defaults.
	Given   string `json:"given"`
	Checked string `json:"checked,omitempty"`
	// Outputs is a digest of the outputs that the program has given to a component or to the stack.
	Outputs string `json:"outputs,omitempty"`
}

// PlanKey is the key of a plan's part in its Secret.
const PlanKey = "plan"

// MaxPlanParts is the most Secrets that a plan, or a copy of the state, may be split over.
const MaxPlanParts = 64

// Encryption is the part of a stack's settings that says how its secrets are encrypted.
type Encryption struct {
	Provider     string `json:"provider,omitempty"`
	EncryptedKey string `json:"encryptedKey,omitempty"`
	Salt         string `json:"salt,omitempty"`
}
