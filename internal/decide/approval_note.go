package decide

import (
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// maxNoteBytes limits a note, which becomes part of a condition's message.
const maxNoteBytes = 1 << 10

// rememberWhyPlanFailed keeps the reason for which a run could not follow its plan, so that the next plan can show it. Without that,
// a person would approve one plan after another that looks the same. Only this file writes status.planNote.
func (d *draft) rememberWhyPlanFailed(run *v1.CurrentUpdate, result *protocol.Result) {
	switch {
	case result.Reason == v1.ReasonPlanChanged, result.Reason == v1.ReasonPlanIncomplete:
		// The lines after the first are Pulumi's own account, which has values in it.
		summary, _, _ := strings.Cut(result.Message, "\n")
		text := protocol.Line("Run "+run.Name+": "+summary, maxNoteBytes)
		d.Status.PlanNote = &v1.PlanNote{Input: run.Input, Revision: run.Commit, Text: text}
	case result.Succeeded() && result.Touched:
		d.Status.PlanNote = nil
	}
}

// noteFor returns the note for a plan of this input and revision, or "".
func (f facts) noteFor(input v1.Input, revision string) string {
	if note := f.Status.PlanNote; note != nil && note.Input == input && note.Revision == revision {
		return note.Text
	}
	return ""
}

// takeNote returns the note for the plan that a run has made, and removes it from the status.
func (d *draft) takeNote(run *v1.CurrentUpdate) string {
	text := d.noteFor(run.Input, run.Commit)
	d.Status.PlanNote = nil
	return text
}
