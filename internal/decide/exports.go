package decide

import (
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/exports"
)

// Exports is how the objects of spec.exports stand once the controller has written what it could.
type Exports struct {
	// Seen is false if the controller has not looked at them in this pass.
	Seen bool
	// Remaining is the next status.exports.
	Remaining []v1.Exported
	Problems  []exports.Problem
}

// noteExports writes status.exports and the condition ExportsFailing. An output may be missing only until the next update has ended, so a
// problem is shown once the Stack is Ready. A write that has failed is shown, and tried again, in any state.
func (d *draft) noteExports(next *ruling) {
	if !d.Exports.Seen {
		return
	}
	d.Status.ExportsFrom = d.Inputs.ExportsFrom
	if !slices.Equal(d.Status.Exports, d.Exports.Remaining) {
		d.Status.Exports = d.Exports.Remaining
		next.wakeAt(d.now.Add(atOnce)) // an object is created only by a pass that finds it in the stored status
	}
	problems := d.Exports.Problems
	if len(problems) == 0 {
		d.unset(v1.ConditionExportsFailing)
		return
	}
	if d.ended != nil {
		next.wakeAt(d.now.Add(atOnce)) // an object loses a key only by a pass that finds the update's success in the stored status
	}
	writeFailed := slices.ContainsFunc(problems, func(problem exports.Problem) bool { return problem.Reason == v1.ReasonRequestFailed })
	if writeFailed {
		next.wakeAt(d.now.Add(patience))
	}
	if next.shows != ready && !writeFailed {
		return
	}
	var messages []string
	for _, problem := range problems {
		messages = append(messages, problem.Message)
	}
	d.showWarning(v1.ConditionExportsFailing, problems[0].Reason, strings.Join(messages, " "))
}
