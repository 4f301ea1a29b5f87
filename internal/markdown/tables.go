package markdown

import (
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Header returns the first two lines of a table with these columns, preceded by the empty line that a table needs.
func Header(columns ...string) string {
	return "\n" + Row(columns...) + strings.Repeat("|---", len(columns)) + "|\n"
}

// Row returns one line of a table. The cells have to be Markdown already, so pass a program's text through Cell.
func Row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// ChangeTable writes a table with a row for each change to a resource. It returns the header and the rows separately,
// so that the caller can stop when its text is full.
type ChangeTable struct {
	// WithStack adds a first column that names the Stack, for a table with the changes of several Stacks.
	WithStack bool
	// WithProgress adds a last column that says whether the change is planned, done or has failed.
	WithProgress bool
}

// Header returns the lines above the first row.
func (t ChangeTable) Header() string {
	return Header(t.columns("Stack", []string{"Change", "Type", "Name", "Properties"}, "State")...)
}

// Row returns the line for one change of the named Stack.
func (t ChangeTable) Row(stack string, c protocol.Change) string {
	return Row(t.columns(Cell(stack), []string{Cell(c.Op), Cell(c.Type), Cell(c.Name), Cell(c.Details())}, c.State.Words())...)
}

func (t ChangeTable) columns(stack string, always []string, progress string) []string {
	var columns []string
	if t.WithStack {
		columns = append(columns, stack)
	}
	columns = append(columns, always...)
	if t.WithProgress {
		columns = append(columns, progress)
	}
	return columns
}

// ViolationTable returns a table of policy violations, or the empty string if there are no violations.
func ViolationTable(violations []protocol.Violation) string {
	if len(violations) == 0 {
		return ""
	}
	table := Header("Policy", "Resource", "Rule", "Objection")
	for _, v := range violations {
		level := "advisory"
		if v.Mandatory {
			level = "mandatory"
		}
		table += Row(level, Cell(v.Resource()), Cell(v.Pack+"/"+v.Rule), Cell(v.Message))
	}
	return table
}
