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
