package decide

import (
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// start begins a run. It waits instead if the operator is paused, if the last runs were all stopped from outside, or if there is no slot.
func start(f facts, run v1.CurrentUpdate) *ruling {
	switch until := f.pausedByStops(); {
	case f.Paused:
		return progress(v1.ReasonPaused, "A run is due, but the operator is paused (--paused). To lift the pause of the default install: "+
			"kubectl -n stackjob-system set env deployment/stackjob STACKJOB_PAUSED-")
	case !f.reached(until):
		return showStops(f, until).wakeAt(until)
	case !f.HasSlot:
		queued := progress(v1.ReasonQueued, "A run is due, and waits for one of the operator's slots (--max-concurrent-runs).")
		return queued.withQueueing(&run)
	}
	begun := f.numbered(run)
	message := fmt.Sprintf("Run %s (%s) starts because of %s.", begun.Name, describeRun(begun), begun.Trigger)
	return showRun(f, begun, "").withStart(begun).withEvent(Event{Reason: "StackUpdateDetected", Message: message})
}

// mayRunInBackground reports whether a drift check or a recovery could start.
func (f facts) mayRunInBackground() bool {
	return !f.Paused && !f.Stack.Suspended() && f.Source.Availability == SourceKnown
}

// startInBackground begins a drift check or a recovery. The Stack goes on showing its last update meanwhile.
// The run is always a refresh, and waits for neither an approval nor a window. The caller must check mayRunInBackground.
func startInBackground(f facts, purpose v1.Purpose, trigger string) *ruling {
	run := v1.CurrentUpdate{Purpose: purpose, Type: v1.OperationRefresh, Trigger: trigger, Commit: f.Source.Revision, SourceID: f.Source.ID}
	switch until := f.pausedByStops(); {
	case !f.reached(until):
		return rest(f).wakeAt(until)
	case !f.HasSlot:
		return rest(f).withQueueing(&run)
	}
	return rest(f).withStart(f.numbered(run))
}

// numbered gives a run the Stack's next name, the present input and its start time.
func (f facts) numbered(run v1.CurrentUpdate) *v1.CurrentUpdate {
	run.Name = f.Stack.RunName(f.Status.Sequence + 1)
	run.Input = f.input()
	run.StartTime = f.timestamp()
	return &run
}

func (r *ruling) withStart(run *v1.CurrentUpdate) *ruling {
	r.start = run
	return r.withAction(Launch).wakeAt(run.StartTime.Add(startPoll))
}

// withQueueing puts the Stack in line for a slot. Nobody waits for a resync, so it has the low priority whatever its kind.
func (r *ruling) withQueueing(run *v1.CurrentUpdate) *ruling {
	r.wantsSlot = protocol.KindOf(run).Queue
	if run.Trigger == triggerResync {
		r.wantsSlot = protocol.Routine
	}
	return r
}

// showRun returns the ruling for a run that is going normally. The conditions mention a drift check or a recovery only while a
// new input is waiting for it to end.
func showRun(f facts, run *v1.CurrentUpdate, note string) *ruling {
	message := fmt.Sprintf("Run %s (%s) is in progress.", run.Name, describeRun(run))
	switch {
	case f.outdated(run):
		message += " What has changed since it began waits for its end."
	case protocol.KindOf(run).For == protocol.ForUpkeep:
		return rest(f)
	}
	return progress(v1.ReasonProcessing, message+note)
}
