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

// format is the value of the flag --output. It implements pflag.Value.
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

// emit prints a command's answer to standard output. With -o json it prints the value, and otherwise the text.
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

// table aligns rows in columns, and passes each cell through view.Line. A very wide cell sticks out, and does not widen its column.
func table(rows [][]string) string {
	const widest = 64
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(view.Line(cell)), widest))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		var cells strings.Builder
		for i, cell := range row {
			fmt.Fprintf(&cells, "%-*s  ", widths[i], view.Line(cell))
		}
		text.WriteString(strings.TrimRight(cells.String(), " ") + "\n")
	}
	return text.String()
}

// fieldList is a list of lines such as "Reason:    UpdateFailed", with the values aligned.
type fieldList struct{ strings.Builder }

// add appends a line, unless the value is empty. The value has to be safe to print already, and may have several lines.
func (l *fieldList) add(label, value string) {
	const labelWidth = 11
	if value != "" {
		aligned := strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", labelWidth))
		fmt.Fprintf(l, "%-*s%s\n", labelWidth, label+":", aligned)
	}
}

// addLine is like add, but first makes the value safe to print. Use it for text that comes straight from the cluster.
func (l *fieldList) addLine(label, value string) { l.add(label, view.Line(value)) }

// age says how long ago a time was, as kubectl does. It is empty for the zero time.
func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(time.Since(since), 0))
}
