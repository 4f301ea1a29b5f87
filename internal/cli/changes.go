package cli

import (
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// diff is what a run changed, or would.
type diff struct {
	Run     run               `json:"run"`
	Changes []protocol.Change `json:"changes"`
	// Cut says that the run had more changes than its summary has room for.
	Cut bool `json:"cut"`
}

// diffOf needs a run that has a result.
func diffOf(r run) diff {
	return diff{Run: r, Changes: protocol.ParseSummary(r.summary), Cut: slices.Contains(r.Result.Cut, protocol.KeySummary)}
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
