package web

import (
	"slices"
	"strconv"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

// historySection is the table "History" of a Stack's screen.
type historySection struct {
	// Rows has the runs, newest first. If they cannot be read, Problem says why.
	Rows    []historyRow
	Problem string
	// LatestRun names the run whose log is shown.
	LatestRun string
	// Rollbacks and Restores are what the forms at the foot of the screen offer as their run.
	Rollbacks, Restores []choice
}

type historyRow struct {
	view.Run
	// Form is set if the Stack can be taken back to the run's commit, or to the state before the run.
	Form *form
}

// choice is an option of a datalist.
type choice struct{ Value, Label string }

func (v *visit) historySection(stack *v1.Stack, history []view.Run, current *view.Run) historySection {
	var section historySection
	if latest := view.Latest(history); latest != nil {
		section.LatestRun = latest.Name
	}
	if current != nil {
		section.Rows = append(section.Rows, historyRow{Run: *current})
	}
	for _, run := range slices.Backward(history) {
		if current != nil && run.Name == current.Name {
			continue
		}
		section.Rows = append(section.Rows, historyRow{Run: run, Form: v.formToGoBack(stack, &run)})
		if run.SavedCopyOfState() {
			section.Restores = append(section.Restores, choice{Value: runLabel(run.Name), Label: run.Activity()})
		}
	}
	// The status remembers a deployment for longer than its logbook is kept.
	for _, deployed := range slices.Backward(stack.Status.Deployed) {
		if deployed.Run != "" && view.CanRollBackTo(stack, deployed.Revision) {
			section.Rollbacks = append(section.Rollbacks, choice{Value: runLabel(deployed.Run), Label: view.ShortRevision(deployed.Revision)})
		}
	}
	return section
}

func (v *visit) formToGoBack(stack *v1.Stack, run *view.Run) *form {
	var f form
	switch {
	case run.SavedCopyOfState():
		f = v.form(stack, (&actions.Restore{Run: run.Name}).Describe())
		f.Label = "Take this back"
	case run.Deployed() && view.CanRollBackTo(stack, run.Result.Revision):
		f = v.form(stack, (&actions.Rollback{Run: run.Name}).Describe())
		f.Label = "Roll back to this"
	default:
		return nil
	}
	return &f
}

// runLabel returns what the page calls a run, such as "#4".
func runLabel(run string) string { return "#" + strconv.FormatInt(v1.RunSequence(run), 10) }

// runLink is a link to a run's screen.
type runLink struct{ URL, Label string }

// linkToRun returns nil if the name is empty.
func (v *visit) linkToRun(run string) *runLink {
	if run == "" {
		return nil
	}
	return &runLink{URL: v.link(v.name, run), Label: runLabel(run)}
}
