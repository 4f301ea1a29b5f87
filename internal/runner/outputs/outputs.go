// Package outputs holds a stack's outputs, and formats them for the two places that publish them: outputs.json in the run's ConfigMap,
// which has no secret values, and the Stack's outputs Secret, which has all values.
package outputs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
)

// maxHeldBytes bounds the memory that outputs take. Once it is reached, further outputs count as too large.
const maxHeldBytes = 8 << 20

// Set holds a stack's outputs.
type Set struct {
	// values has each output as compact JSON, or nil if the output is too large.
	values    map[string]json.RawMessage
	secret    map[string]bool
	heldBytes int
}

// New returns a set without outputs.
func New() *Set {
	return &Set{values: map[string]json.RawMessage{}, secret: map[string]bool{}}
}

// Put adds an output, or replaces its value.
func (s *Set) Put(name string, value json.RawMessage) {
	s.heldBytes -= len(s.values[name])
	s.values[name] = nil

	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil || compact.Len() > protocol.MaxObjectBytes || s.heldBytes >= maxHeldBytes {
		return
	}
	s.values[name] = compact.Bytes()
	s.heldBytes += compact.Len()
}

// Has reports whether there is an output of this name.
func (s *Set) Has(name string) bool {
	_, found := s.values[name]
	return found
}

// MarkSecret keeps an output's value out of the ConfigMap.
func (s *Set) MarkSecret(name string) { s.secret[name] = true }

// ShareSecrets adds the secret outputs to the values that the run masks. If any other output contains a masked value,
// it marks that output as secret too, since a program may export a password without marking it.
func (s *Set) ShareSecrets(secrets *mask.Set) {
	for name, value := range s.values {
		if s.secret[name] {
			secrets.Add(string(unquoted(value)))
		}
	}
	for name, value := range s.values {
		if secrets.Contains(value) || secrets.Contains(unquoted(value)) {
			s.MarkSecret(name)
		}
	}
}

// unquoted returns a JSON string without its quotes and escapes, and any other value as it is.
func unquoted(value json.RawMessage) []byte {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return []byte(text)
	}
	return value
}

// smallestFirst returns the outputs' names in order of the size of their values,
// so that a few large outputs do not push out the many small ones.
func (s *Set) smallestFirst() []string {
	names := slices.Sorted(maps.Keys(s.values))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(s.values[a]), len(s.values[b])) })
	return names
}

// quotedSize is the most bytes that a name takes as a JSON string.
func quotedSize(name string) int {
	quoted, _ := json.Marshal(name) // A string always encodes.
	return len(quoted)
}
