package cli

import (
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// change is a row of the table in a run's summary.
type change struct {
	Op         string             `json:"op"`
	Type       string             `json:"type"`
	Name       string             `json:"name"`
	Properties []string           `json:"properties,omitempty"`
	State      protocol.StepState `json:"state"`
}

var stepStates = []protocol.StepState{protocol.StepPlanned, protocol.StepStarted, protocol.StepDone, protocol.StepFailed}

// parseChanges reads the table that protocol.Summary writes, and skips everything else.
func parseChanges(summary string) []change {
	changes := []change{}
	fence := ""
	for text := range strings.Lines(protocol.Plain(summary)) {
		text = strings.TrimSpace(text)
		// An error message is fenced, and may look like anything.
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

func parseChange(row string) (change, bool) {
	cells := strings.Split(row, "|")
	if len(cells) != 7 {
		return change{}, false
	}
	c := change{Op: uncode(cells[1]), Type: uncode(cells[2]), Name: uncode(cells[3]), State: protocol.StepState(strings.TrimSpace(cells[5]))}
	if properties := uncode(cells[4]); properties != "" {
		c.Properties = strings.Split(properties, ", ")
	}
	return c, slices.Contains(stepStates, c.State)
}

// uncode returns the text of a Markdown code span.
func uncode(cell string) string {
	return line(strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), "`")))
}

// diff is what a run changed, or would.
type diff struct {
	Run     run      `json:"run"`
	Changes []change `json:"changes"`
	// Cut says that the run had more changes than its summary has room for.
	Cut bool `json:"cut"`
}

// diffOf needs a run that has a result.
func diffOf(r run) diff {
	return diff{Run: r, Changes: parseChanges(r.summary), Cut: slices.Contains(r.Result.Cut, protocol.KeySummary)}
}

const cutNotice = "\nThis list is not complete: the run's summary was cut.\n"

func (d diff) text() string {
	text := d.Run.headline() + "\n"
	if !d.Run.Result.Succeeded() && d.Run.Result.Message != "" {
		text += indent(paragraph(d.Run.Result.Message), "  ") + "\n"
	}
	if len(d.Changes) > 0 {
		rows := [][]string{{"  CHANGE", "TYPE", "NAME", "STATE", "PROPERTIES"}}
		for _, c := range d.Changes {
			rows = append(rows, []string{symbol(c.Op) + " " + c.Op, c.Type, c.Name, string(c.State), strings.Join(c.Properties, ", ")})
		}
		text += "\n" + table(rows)
	}
	if d.Cut {
		text += cutNotice
	}
	return text
}

// markdown renders the summary afresh, so that one which a program wrote itself cannot bring
// links, images or mentions to the page that it is pasted into.
func (d diff) markdown(stack string) string {
	steps := make([]protocol.Step, len(d.Changes))
	for i, c := range d.Changes {
		urn := strings.Join([]string{"urn:pulumi:stack", "project", c.Type, c.Name}, "::")
		steps[i] = protocol.Step{Op: c.Op, State: c.State, URN: urn, Properties: c.Properties}
	}
	result := *d.Run.Result
	if !slices.Contains([]v1.Operation{v1.OperationUp, v1.OperationPreview, v1.OperationRefresh, v1.OperationDestroy}, result.Operation) {
		result.Operation = "run"
	}
	text, cut := protocol.Summary(stack, &result, steps)
	if d.Cut && !cut {
		text += cutNotice
	}
	return text
}
