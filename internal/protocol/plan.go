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
	// Encryption is what the plan's secrets are encrypted with.
	Encryption Encryption `json:"encryption"`
	// Fingerprints has the fingerprint of each resource, by its URN.
	Fingerprints map[string]Fingerprint `json:"fingerprints,omitempty"`
}

// Fingerprint has digests of one resource's values in a preview. They cover secret values too, so they are stored only in a Secret.
type Fingerprint struct {
	// Given is of the inputs as the program has given them, and Checked of the inputs once the provider has added its defaults.
	Given   string `json:"given"`
	Checked string `json:"checked,omitempty"`
	// Outputs is of the outputs that the program has given to a component or to the stack.
	Outputs string `json:"outputs,omitempty"`
}

// PlanKey is the key of a plan's part in its Secret.
const PlanKey = "plan"

// MaxPlanParts bounds the Secrets of one plan.
const MaxPlanParts = 64

// Encryption is the part of a stack's settings that says how its secrets are encrypted.
type Encryption struct {
	Provider     string `json:"provider,omitempty"`
	EncryptedKey string `json:"encryptedKey,omitempty"`
	Salt         string `json:"salt,omitempty"`
}
