package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stackjob/stackjob/internal/view"
)

// All text from the cluster passes through one of these before it is printed.
var line, paragraph, shortRevision = view.Line, view.Paragraph, view.ShortRevision

func indent(text, prefix string) string { return prefix + strings.ReplaceAll(text, "\n", "\n"+prefix) }

// format is the value of --output.
type format struct {
	name    string
	choices []string
}

const (
	formatText     = "text"
	formatJSON     = "json"
	formatMarkdown = "markdown"
)

func outputFlag(cmd *cobra.Command, more ...string) *format {
	f := &format{name: formatText, choices: append([]string{formatText, formatJSON}, more...)}
	cmd.Flags().VarP(f, "output", "o", "one of "+strings.Join(f.choices, ", "))
	return f
}

func (f *format) String() string { return f.name }

func (f *format) Type() string { return "format" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("use one of %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}

// emit prints a command's answer: value for a program, or text for a person.
func emit[V any](cmd *cobra.Command, f *format, value V, text string) error {
	if f.name == formatJSON {
		encoded, err := json.MarshalIndent(value, "", "  ")
		if err != nil {
			return err
		}
		text = escapeControls(string(encoded)) + "\n"
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text)
	return err
}

// escapeControls escapes the characters that JSON leaves as they are but a terminal would act on.
func escapeControls(encoded string) string {
	var escaped strings.Builder
	for _, r := range encoded {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// table aligns rows in columns. One very wide cell does not widen its whole column.
func table(rows [][]string) string {
	const widest = 64
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(line(cell)), widest))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		var cells strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&cells, "%-*s  ", widths[i], line(cell))
		}
		text.WriteString(strings.TrimRight(cells.String(), " ") + "\n")
	}
	return text.String()
}

func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(time.Since(since), 0))
}
