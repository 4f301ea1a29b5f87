package protocol

import (
	"strconv"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
)

// diffContext is how many unchanged lines of a text are shown around those that change.
const diffContext = 2

// ValueLines shows the values of a change as a diff. Each line is plain text that begins with "+", "-", "~" or a space.
func (c Change) ValueLines() []string {
	var lines []string
	for _, property := range c.Values {
		lines = append(lines, property.lines()...)
	}
	if c.ValuesCut {
		lines = append(lines, "  (there was no room for more values)")
	}
	for i := range lines {
		lines[i] = Line(lines[i], 3*maxValueBytes)
	}
	return lines
}

func (c PropertyChange) lines() []string {
	sign := "~ "
	switch {
	case c.Before == nil:
		sign = "+ "
	case c.After == nil:
		sign = "- "
	}
	if c.hasTextOfSeveralLines() {
		before, _ := c.Before.Text()
		after, _ := c.After.Text()
		return append([]string{sign + c.Path + ":"}, diffLines(before, after)...)
	}
	var sides []string
	for _, side := range []*Value{c.Before, c.After} {
		if side != nil {
			sides = append(sides, side.String())
		}
	}
	return []string{sign + c.Path + ": " + strings.Join(sides, " => ")}
}

// hasTextOfSeveralLines reports whether each value that the change has is a string, and one of them has a line break.
func (c PropertyChange) hasTextOfSeveralLines() bool {
	before, wasText := c.Before.Text()
	after, isText := c.After.Text()
	onlyText := (wasText || c.Before == nil) && (isText || c.After == nil)
	return onlyText && strings.Contains(before+after, "\n")
}

// String writes a value on one line. A string is quoted, so that it cannot pass for the mark of a secret or an unknown value.
func (v *Value) String() string {
	switch text, isText := v.Text(); {
	case v.Secret:
		return SecretMask
	case v.Unknown:
		return "[unknown]"
	case isText:
		return strconv.Quote(text)
	case len(v.JSON) == 0:
		return CutMark
	}
	return string(v.JSON)
}

// diffLines returns the lines in which two texts differ, and some lines around them. A bar stands before each line of the text,
// because bots on a forge obey a line that begins with a command such as /merge, even in a block of code.
func diffLines(before, after string) (lines []string) {
	signs := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	diff, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContext) // It fails only for edits of another text.
	for i, hunk := range diff.Hunks {
		if i > 0 {
			lines = append(lines, "    ⋮")
		}
		for _, line := range hunk.Lines {
			lines = append(lines, signs[line.Kind]+"   │ "+strings.TrimSuffix(line.Content, "\n"))
		}
	}
	return lines
}
