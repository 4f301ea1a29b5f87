package view

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Line makes text from the cluster safe to show on one line. It removes control characters, and cuts the text at 1 KiB.
func Line(text string) string { return protocol.Line(text, 1<<10) }

// Paragraph makes a message from the cluster safe to show. It removes control characters except line breaks and tabs,
// and truncates a very long message.
func Paragraph(text string) string {
	return strings.TrimSpace(protocol.Clip(protocol.Plain(text), 2*protocol.MaxMessageBytes))
}

// Indent puts two spaces before each line of the text.
func Indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

var longDigest = regexp.MustCompile(`([0-9a-f]{12})[0-9a-f]{28,}`)

// ShortRevision shortens the commit or the digest in a revision to twelve digits.
func ShortRevision(revision string) string { return longDigest.ReplaceAllString(Line(revision), "$1") }

// Timestamp formats a time as Kubernetes does, in UTC.
func Timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// Count returns a number with its noun, as in "1 plan" or "3 plans".
func Count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(number) + " " + noun + "s"
}
