package decide

import (
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// start records a run, unless the operator is paused, the last ones were stopped, or there is no slot for it.
func (d *decider) start(run *v1.CurrentUpdate) bool {
	if d.Paused {
		return d.progress(v1.ReasonPaused, "A run is due, but the operator is paused (--paused). It starts when the pause is lifted.")
	}
	if until, waits := d.pauseAfterStops(); waits {
		return d.showStops(until)
	}
	if !d.HasSlot {
		d.Waiting = Urgent
		if run.Trigger == triggerResync {
			d.Waiting = Routine
		}
		return d.progress(v1.ReasonQueued, "A run is due, and waits for one of the operator's slots (--max-concurrent-runs).")
	}
	d.begin(run)
	d.inform("StackUpdateDetected", fmt.Sprintf("Run %s (%s) starts because of %s.", run.Name, describe(run), run.Trigger))
	return d.showRun(run, "")
}

// canRunAside reports whether a run that nobody waits for could start.
func (d *decider) canRunAside() bool {
	return !d.Paused && !d.Stack.Suspended() && d.Source.State == SourceKnown
}

// startAside records a refresh that the conditions do not follow.
func (d *decider) startAside(purpose v1.Purpose, trigger string) {
	if _, waits := d.pauseAfterStops(); waits {
		return
	}
	if !d.HasSlot {
		d.Waiting = Routine
		return
	}
	d.begin(&v1.CurrentUpdate{
		Purpose: purpose, Type: v1.OperationRefresh, Trigger: trigger, Commit: d.Source.Revision, SourceID: d.Source.ID,
	})
}

func (d *decider) begin(run *v1.CurrentUpdate) {
	d.Status.Sequence++
	run.Name, run.Input, run.StartTime = d.Stack.RunName(d.Status.Sequence), d.input(), d.timestamp()
	d.Status.CurrentUpdate = run
	d.Action = Launch
	d.wakeIn(startPoll)
}

// showRun sets the conditions for a run that is going as it should. A drift check or a recovery
// leaves them as the last real run did, unless it is in the way of the next.
func (d *decider) showRun(run *v1.CurrentUpdate, note string) bool {
	if run.Purpose.Aside() && !d.outdated(run) {
		if d.Status.LastUpdate.State == v1.OutcomeFailed {
			return d.restAfterFailure()
		}
		d.showReady()
		return true
	}
	message := fmt.Sprintf("Run %s (%s) is in progress.", run.Name, describe(run))
	if d.outdated(run) {
		message += " What has changed since it began waits for its end."
	}
	return d.progress(v1.ReasonProcessing, message+note)
}

// outdated reports whether a run that started now would be given something else.
func (d *decider) outdated(run *v1.CurrentUpdate) bool {
	revision := run.Commit
	if run.Purpose.Aside() && d.Source.Equivalent != "" { // spec.paths compares with the last real run
		revision = d.Source.Equivalent
	}
	return d.changeSince(run.Input, revision) != ""
}

func describe(run *v1.CurrentUpdate) string {
	if run.Purpose == v1.PurposePlan || run.Purpose.Aside() {
		return string(run.Purpose)
	}
	return string(run.Type)
}
