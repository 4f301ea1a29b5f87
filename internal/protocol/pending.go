package protocol

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// JoinPending joins lists of pending operations. Of several with the same URN and type, it keeps the first. It returns at most MaxPending.
func JoinPending(lists ...[]v1.PendingOperation) []v1.PendingOperation {
	var all []v1.PendingOperation
	for _, op := range slices.Concat(lists...) {
		listed := slices.ContainsFunc(all, func(other v1.PendingOperation) bool { return other.URN == op.URN && other.Type == op.Type })
		if !listed && len(all) < MaxPending {
			all = append(all, op)
		}
	}
	return all
}

// Unlisted returns the pending operations that Pulumi's state does not know of.
func Unlisted(pending []v1.PendingOperation) []v1.PendingOperation {
	return slices.DeleteFunc(slices.Clone(pending), func(op v1.PendingOperation) bool { return !op.Unlisted })
}

const (
	// maxQuotedURN limits a URN once it is quoted for a shell, so that a command which names it fits into a condition's message.
	maxQuotedURN = 4 << 10
	// maxAlteredURN is the length to which a URN is cut. Even if each character has to be escaped, it stays within maxQuotedURN.
	maxAlteredURN = 640
)

var (
	digestSuffix = regexp.MustCompile(`~\[[0-9a-f]{12}\]$`)
	numberSuffix = regexp.MustCompile(`~\[\d+/\d+\]$`)
)

// ShowURN returns a URN as a status shows it: with secrets masked, in plain text, on one line and not too long. Most URNs
// come back unchanged. One that had to be cut or cleaned ends in a digest, which tells it from similar ones.
// The digest is of the masked URN, so it does not help anyone to guess a secret.
func ShowURN(urn string, mask func(string) string) string {
	masked, limit := mask(urn), maxNameBytes
	if plain := Plain(masked); plain != masked && mask(plain) != plain { // a control character had split a secret
		masked = mask(plain)
	}
	if masked != urn {
		limit = maxAlteredURN
	}
	quoted, _ := json.Marshal(masked) // a string always encodes
	// In a shell command the URN stands between single quotes, and each single quote in the URN takes four bytes.
	commandBytes := len(quoted) + 2 + 3*strings.Count(masked, "'")
	if Line(masked, limit) == masked && commandBytes <= maxQuotedURN {
		return masked
	}
	return Line(masked, maxAlteredURN) + "~[" + v1.Digest(masked)[:12] + "]"
}

// ShowPending applies ShowURN to pending operations. URNs that look the same once masked get a suffix such as ~[2/3], in the
// alphabetical order of the real URNs. The total is in the suffix so that an old answer no longer fits once the list has changed.
func ShowPending(pending []v1.PendingOperation, mask func(string) string) []v1.PendingOperation {
	shown, alike := slices.Clone(pending), map[[2]string][]string{}
	for i := range shown {
		op := &shown[i]
		op.URN = ShowURN(op.URN, mask)
		op.Parent = ShowURN(op.Parent, mask)
		op.Provider = ShowURN(op.Provider, mask)
		key := [2]string{op.Type, op.URN}
		alike[key] = append(alike[key], pending[i].URN)
	}
	for i, op := range shown {
		if urns := slices.Compact(slices.Sorted(slices.Values(alike[[2]string{op.Type, op.URN}]))); len(urns) > 1 {
			shown[i].URN += fmt.Sprintf("~[%d/%d]", slices.Index(urns, pending[i].URN)+1, len(urns))
		}
	}
	return shown
}

// Unnumbered removes the suffix, such as ~[2/3], that ShowPending may have added to a URN.
func Unnumbered(shown string) string { return numberSuffix.ReplaceAllString(shown, "") }

// HidesURNs reports whether any URN of a pending operation in a status was masked, cut or cleaned, and so may differ from the real URN.
func HidesURNs(op v1.PendingOperation) bool {
	return slices.ContainsFunc([]string{op.URN, op.Parent, op.Provider}, func(shown string) bool {
		return strings.Contains(shown, SecretMask) || strings.Contains(shown, CutMark) || digestSuffix.MatchString(Unnumbered(shown))
	})
}

// HiddenURNs has the real URNs of a pending operation that the status shows in a masked or shortened form.
type HiddenURNs struct {
	// Shown is the operation's URN in the status.
	Shown string              `json:"shown"`
	Real  v1.PendingOperation `json:"real"`
	// Secrets has the secret values that were masked in the URNs.
	Secrets []string `json:"secrets,omitempty"`
}

// Of reports whether h belongs to the given pending operation from a status.
func (h HiddenURNs) Of(op v1.PendingOperation) bool {
	return h.Shown == op.URN && h.Real.Type == op.Type
}

// retainedWithURNs is the retained files together with the real URNs of pending operations that the status shows masked. The URNs are
// stored with the files because a run with a target gets the files in its request, and cannot read their Secret.
type retainedWithURNs struct {
	RetainedFiles
	Pending []HiddenURNs `json:"pending,omitempty"`
}

// WithHiddenURNs replaces the hidden URNs in packed RetainedFiles, and returns the files packed again.
func WithHiddenURNs(packed []byte, hidden []HiddenURNs) ([]byte, error) {
	retained, err := Unpack[retainedWithURNs](packed)
	if err != nil {
		return nil, fmt.Errorf("the retained files cannot be read: %w", err)
	}
	retained.Pending = hidden
	return Pack(*retained)
}

// HiddenURNsIn looks up the real URNs of these pending operations in packed RetainedFiles. It returns nil if the files cannot be read.
func HiddenURNsIn(packed []byte, pending []v1.PendingOperation) []HiddenURNs {
	var kept []HiddenURNs
	if retained, err := Unpack[retainedWithURNs](packed); err == nil {
		for _, op := range pending {
			if i := slices.IndexFunc(retained.Pending, func(h HiddenURNs) bool { return h.Of(op) }); i >= 0 {
				kept = append(kept, retained.Pending[i])
			}
		}
	}
	return kept
}
