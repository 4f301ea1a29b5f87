package outputs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/stackjob/stackjob/internal/protocol"
)

// maxConfigMapBytes is how much of the run's ConfigMap the outputs' values may take.
const maxConfigMapBytes = 400 << 10

// ForConfigMap renders outputs.json, in which secret values are masked. It reports whether a value or a whole output did not fit.
func (s *Set) ForConfigMap() (text string, cut bool) {
	// In this document the names take room too, so they count towards an output's size.
	names := s.smallestFirst()
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a)+len(s.values[a]), len(b)+len(s.values[b])) })

	shown := map[string]json.RawMessage{}
	room := maxConfigMapBytes
	for _, name := range names {
		value := s.values[name]
		switch {
		case s.secret[name]:
			value = json.RawMessage(strconv.Quote(protocol.SecretMask))
		case value == nil || quotedSize(name)+len(value) > room:
			value = json.RawMessage(strconv.Quote(protocol.CutOutput))
			cut = true
		}
		// An entry whose value is masked or cut may exceed the limit a little, so that its name is still listed.
		size := quotedSize(name) + len(value) + len(":,")
		if size > room+protocol.MaxMessageBytes {
			cut = true
			continue
		}
		shown[name] = value
		room -= size
	}

	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // Escaping characters such as < could make a value six times as long.
	_ = encoder.Encode(shown)    // Put has checked that each value is JSON.
	return encoded.String(), cut
}
