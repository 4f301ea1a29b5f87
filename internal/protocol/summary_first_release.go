package protocol

import (
	"slices"
	"strings"
)

// ParseFirstReleaseSummary reads the changes of a report that has no changes.json from the table
// in its summary.md, which is the only place where the first release stored them.
func ParseFirstReleaseSummary(summary string) []Change {
	var changes []Change
	fence := ""
	for text := range strings.Lines(Plain(summary)) {
		text = strings.TrimSpace(text)
		// The fenced error message is skipped, since it may look like a row of the table.
		switch {
		case fence != "":
			if text == fence {
				fence = ""
			}
		case strings.HasPrefix(text, "```") && strings.TrimLeft(text, "`") == "text":
			fence = strings.TrimSuffix(text, "text")
		default:
			if c, ok := parseChange(text); ok {
				changes = append(changes, c)
			}
		}
	}
	return changes
}

func parseChange(row string) (Change, bool) {
	cells := strings.Split(row, "|")
	if len(cells) != 7 {
		return Change{}, false
	}
	c := Change{Op: uncode(cells[1]), Type: uncode(cells[2]), Name: uncode(cells[3]), State: StepState(strings.TrimSpace(cells[5]))}
	if properties := uncode(cells[4]); properties != "" {
		c.Properties = strings.Split(properties, ", ")
	}
	return c, slices.Contains(stepStates, c.State)
}

// uncode returns the text of a Markdown code span.
func uncode(cell string) string {
	return Line(strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), "`")), maxNameBytes)
}
