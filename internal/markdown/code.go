package markdown

import (
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Fenced returns text as a block of code.
func Fenced(text string) string { return fenced("text", text) }

func fenced(language, text string) string {
	text = protocol.Plain(text)
	fence := fenceFor(text, 3)
	return fence + language + "\n" + text + "\n" + fence + "\n"
}

// Code returns text as a span of code on one line.
func Code(text string) string {
	text = strings.TrimSpace(protocol.Line(text, 200))
	if text == "" {
		return ""
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := fenceFor(text, 1)
	return fence + " " + text + " " + fence
}

// Cell returns text as code for a cell of a table. A bar ends the cell even between backticks, so bars are replaced.
// Escaping them would not be enough, because some renderers let a backslash in the text cancel the escape.
func Cell(text string) string { return Code(strings.ReplaceAll(text, "|", "¦")) }

// fenceFor returns more backticks than the text has in a row, so that the text cannot end the code that it is put into.
func fenceFor(text string, minimum int) string {
	longest, inARow := 0, 0
	for _, r := range text {
		if r == '`' {
			inARow++
		} else {
			inARow = 0
		}
		longest = max(longest, inARow)
	}
	return strings.Repeat("`", max(minimum, longest+1))
}
