// Package mask keeps known secret values out of text.
package mask

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	// A value shorter than minValue is not masked, since it would occur in any text by chance.
	// For the same reason, a single line or field of a longer value is masked separately only if it has at least minLine bytes.
	minValue = 4
	minLine  = 8
	// maxPattern bounds the cost of a search. A longer value is split into pieces of this size, and each piece is masked.
	maxPattern = 4 << 10
	// maxFields bounds how many credentials are picked out of one value, such as a kubeconfig.
	maxFields = 1000
	// shownByPulumi is the length to which Pulumi cuts each line of a long property when it prints a diff.
	shownByPulumi = 150
	// maxLine is how much of an unfinished line a Writer buffers.
	maxLine = 64 << 10
)

// Set is a set of secret values. It is safe for concurrent use.
type Set struct {
	mu sync.RWMutex
	// patterns is sorted with the longest first. If a short secret inside a longer one were masked first, the rest would show.
	patterns [][]byte
}

// Add adds secret values, with the forms in which programs tend to print them: quoted, URL-encoded and in base64.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		s.addValue(value)
		for _, part := range credentialsIn(value) {
			if len(part) >= minLine {
				s.addValue(part)
			}
		}
	}
	slices.SortFunc(s.patterns, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	s.patterns = slices.CompactFunc(s.patterns, bytes.Equal)
}

// secretField finds the value of a field with a name such as "password" in JSON, YAML, INI or a connection string.
var secretField = regexp.MustCompile(
	`(?i)(?:token|secret|passw|passphrase|credential|key)[-\w]*"?` + // the name
		`[ \t]*[:=][ \t]*` +
		`("(?:[^"\\]|\\.)*"|[^\s;,{\[]+)`, // the value, with or without quotes
)

// urlInText finds the URLs in a list of package indexes, or in a package manager's settings.
var urlInText = regexp.MustCompile(`\w+://[^\s,"']+`)

// credentialsIn returns the passwords and tokens inside a URL or a document. They have to be masked by themselves,
// because Pulumi prints a string that is JSON or YAML field by field, and the value as a whole would then never match.
func credentialsIn(value string) []string {
	_, parts := protocol.SplitURL(strings.TrimSpace(value))
	for _, address := range urlInText.FindAllString(value, maxFields) {
		_, credentials := protocol.SplitURL(address)
		parts = append(parts, credentials...)
	}
	for _, match := range secretField.FindAllStringSubmatch(value, maxFields) {
		var part string
		if json.Unmarshal([]byte(match[1]), &part) != nil {
			part = strings.Trim(match[1], `"'`)
		}
		parts = append(parts, part)
	}
	return parts
}

// addValue adds a value, and also each of its lines separately. Pulumi indents what a program prints,
// so a value of several lines would not match as a whole.
func (s *Set) addValue(value string) {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < minValue {
		return
	}
	s.addSpellings(trimmed)
	s.addPieces(url.QueryEscape(trimmed))
	s.addPieces(base64.StdEncoding.EncodeToString([]byte(value)))
	for line := range strings.Lines(value) {
		for _, shown := range []string{line, line[:min(len(line), shownByPulumi)]} {
			shown = strings.TrimSpace(shown)
			if len(shown) >= minLine {
				s.addSpellings(shown)
			}
		}
	}
}

// addSpellings adds text as it is, and with the escapes that it has in a Go string and in a JSON string.
func (s *Set) addSpellings(text string) {
	s.addPieces(text)
	quoted := []string{strconv.Quote(text)}
	for _, forHTML := range []bool{true, false} {
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(forHTML)
		_ = encoder.Encode(text) // A string always encodes.
		quoted = append(quoted, strings.TrimSpace(encoded.String()))
	}
	for _, form := range quoted {
		withoutQuotes := form[1 : len(form)-1]
		if withoutQuotes != text {
			s.addPieces(withoutQuotes)
		}
	}
}

func (s *Set) addPieces(form string) {
	for piece := range slices.Chunk([]byte(form), maxPattern) {
		if len(piece) >= minLine || len(piece) == len(form) {
			s.patterns = append(s.patterns, piece)
		}
	}
}

// Bytes returns text with every known value replaced.
func (s *Set) Bytes(text []byte) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, pattern := range s.patterns {
		if bytes.Contains(text, pattern) {
			text = bytes.ReplaceAll(text, pattern, []byte(protocol.SecretMask))
		}
	}
	return text
}

// String is Bytes for a string.
func (s *Set) String(text string) string { return string(s.Bytes([]byte(text))) }

// Plain masks text and removes its terminal escape sequences. It masks both before and after the removal,
// because an escape sequence may be part of a secret, or may split one.
func (s *Set) Plain(text string) string { return s.String(protocol.Plain(s.String(text))) }

// List masks texts that will be shown joined by a separator. A secret such as "a, b" could be spread over two of them.
// In that case List returns a single text, which it has joined first and then masked.
func (s *Set) List(texts []string, separator string) (masked []string) {
	for _, text := range texts {
		masked = append(masked, s.String(text))
	}
	if whole := s.String(strings.Join(texts, separator)); whole != strings.Join(masked, separator) {
		return []string{whole}
	}
	return masked
}

// Contains reports whether any of the secret values occurs in text.
func (s *Set) Contains(text []byte) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.ContainsFunc(s.patterns, func(pattern []byte) bool { return bytes.Contains(text, pattern) })
}

// In returns the secret values that occur in text, each in the form that it has there, such as base64.
func (s *Set) In(text string) (found []string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, pattern := range s.patterns {
		if strings.Contains(text, string(pattern)) {
			found = append(found, string(pattern))
		}
	}
	return found
}

// Writer masks a stream, however it is split into writes. It is not safe for concurrent use.
type Writer struct {
	set  *Set
	out  io.Writer
	held []byte
}

// Writer returns a writer that passes masked text on to out, whole lines at a time where it can.
func (s *Set) Writer(out io.Writer) *Writer { return &Writer{set: s, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	end := bytes.LastIndexByte(w.held, '\n') + 1
	if len(w.held)-end > maxLine {
		// The line is too long to buffer, so most of it is written now. It is masked first, so that the cut cannot split a secret.
		// The last bytes stay in the buffer, since they may be the start of a secret that the next write completes.
		w.held = w.set.Bytes(w.held)
		end = max(len(w.held)-maxPattern, 0)
	}
	return len(p), w.pass(end)
}

// Flush passes on an unfinished last line.
func (w *Writer) Flush() error { return w.pass(len(w.held)) }

func (w *Writer) pass(end int) error {
	if end == 0 {
		return nil
	}
	_, err := w.out.Write(w.set.Bytes(w.held[:end]))
	w.held = append(w.held[:0], w.held[end:]...)
	return err
}
