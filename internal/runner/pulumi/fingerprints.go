package pulumi

import (
	"encoding/json"
	"maps"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// An update that skips its own preview notices a value which departs from its plan only on reaching that resource, when it has
// changed others already. So the runner compares the preview before the update with the preview that was approved.
//
// The two plan files cannot be compared, because each preview has its own random seeds, from which providers make names.
// Fingerprints tell such a difference from one that the program has made.

// Fingerprints returns the fingerprint of each resource in a preview that was run with Operation.ListPlan.
func (r *Report) Fingerprints() map[string]protocol.Fingerprint {
	all := map[string]protocol.Fingerprint{}
	for urn, given := range r.given {
		all[urn] = protocol.Fingerprint{Given: given.inputs, Checked: r.checked[urn], Outputs: given.outputs}
	}
	return all
}

// RepeatsValues reports whether the program has given the same values in this preview as in an earlier one. A value may differ
// if it can come from a resource whose inputs differ, as when a provider has made up another name for that resource.
func (r *Report) RepeatsValues(earlier map[string]protocol.Fingerprint) bool {
	now := r.Fingerprints()
	inputsDiffer := func(urn string) bool { return now[urn].Checked != earlier[urn].Checked }
	anyInputsDiffer := slices.ContainsFunc(slices.Collect(maps.Keys(now)), inputsDiffer)
	for urn, fingerprint := range now {
		before, known := earlier[urn]
		switch {
		case !known:
			return false
		case fingerprint.Given != before.Given && !slices.ContainsFunc(r.given[urn].dependencies, inputsDiffer):
			return false
		case fingerprint.Outputs != before.Outputs && !anyInputsDiffer:
			return false
		}
	}
	return len(now) > 0
}

// givenValues describes the values that the program has given for one resource.
type givenValues struct {
	// inputs and outputs are digests. Only a component and the stack itself get their outputs from the program.
	inputs, outputs string
	dependencies    []string
}

// digestOf returns a short digest of a resource's properties. The URN is part of it, so that equal secrets get different digests.
func digestOf(urn string, properties json.RawMessage) string {
	return v1.Digest(urn, string(properties))[:16]
}
