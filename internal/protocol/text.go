package protocol

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// CutMark ends text that was too long.
const CutMark = "…[cut]"

var terminalSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\))`)

// colorTag is Pulumi's own markup for colours, such as <{%fg 1%}>. The CLI leaves some in its output even with --color never.
var colorTag = regexp.MustCompile(`<\{%[a-z0-9 ]*%\}>`)

// WithoutColorTags removes Pulumi's markup for colours.
func WithoutColorTags(text string) string {
	if !strings.Contains(text, "<{%") {
		return text
	}
	return colorTag.ReplaceAllString(text, "")
}

// Plain removes everything from text that a terminal would act on, or that changes the
// direction in which it reads. Tabs and line feeds stay.
func Plain(text string) string {
	text = terminalSequence.ReplaceAllString(strings.ToValidUTF8(WithoutColorTags(text), "?"), "")
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, text)
}

// Clip shortens text to at most limit bytes. Text that it has shortened ends with CutMark.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(limit-len(CutMark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + CutMark
}

var lineBreaks = strings.NewReplacer("\n", " ", "\t", " ")

// Line makes one plain line of at most limit bytes.
func Line(text string, limit int) string { return Clip(lineBreaks.Replace(Plain(text)), limit) }
