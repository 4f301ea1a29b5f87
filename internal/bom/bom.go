// Package bom reads text that may begin with a byte-order mark. Notepad saves UTF-8 with such a mark, and PowerShell
// writes the output of a command in UTF-16.
package bom

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode converts content that begins with a byte-order mark to UTF-8, and removes the mark. Any other content is returned as it is.
func Decode(content []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return content
	}
	return text
}
