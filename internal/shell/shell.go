// Package shell quotes the commands that messages suggest, so that people can paste them.
package shell

import (
	"regexp"
	"strings"
)

// bareWord matches a word that needs no quotes. Such a word may not begin with an equals sign, because zsh would expand it.
var bareWord = regexp.MustCompile(`^[-\w./:@%+,][-\w./:=@%+,]*$`)

// Word quotes text so that a shell takes it as one word, whatever characters it contains.
func Word(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
