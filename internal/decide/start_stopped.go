package decide

import (
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// If a run's Job or pod is deleted before the run changes anything, a new run starts at once, and no failure is counted. But a policy or a
// pruning tool may stop every run in that way. The Stack then waits longer and longer between runs, and says so in its conditions.

// stopsBeforeBackoff is how many runs in a row must be stopped before the Stack starts to wait. A drain or a preemption stops fewer.
const stopsBeforeBackoff = 3

// countStop counts in status.stoppedRuns how many runs in a row, all with the same input, were stopped from outside before they changed
// anything, as by a drain or the deletion of the Job. Any other end of a run resets the count, including a withdrawal for a new input.
func (d *draft) countStop(run *v1.CurrentUpdate, result *protocol.Result) {
	before := d.Status.StoppedRuns
	d.Status.StoppedRuns = nil
	outOfDate := d.outdated(run) || d.usesOtherObjects()
	gaveWay := outOfDate || d.stackOpComesFirst(run) || d.followsRejectedPlan(run) || (d.Stack.Suspended() && !isForStackOp(run))
	if result.Reason != v1.ReasonReplaced || result.Touched || d.Run.Job == nil || gaveWay {
		return
	}
	d.Status.StoppedRuns = &v1.StoppedRuns{Input: run.Input, Count: 1, Run: run.Name, Message: result.Message, Time: d.timestamp()}
	if before != nil && before.Input == run.Input {
		d.Status.StoppedRuns.Count += before.Count
	}
}

// pausedByStops returns the end of the backoff that follows when stopsBeforeBackoff or more runs in a row were stopped from outside. It is
// zero if fewer were stopped, or if the input has changed since.
func (f facts) pausedByStops() time.Time {
	stopped := f.Status.StoppedRuns
	if stopped == nil || stopped.Count < stopsBeforeBackoff || f.changeSince(stopped.Input, "") != "" {
		return time.Time{}
	}
	return stopped.Time.Add(Backoff(stopped.Count-stopsBeforeBackoff, f.Stack.Spec.RetryMaxBackoffDurationSeconds))
}

func showStops(f facts, until time.Time) *ruling {
	stopped := f.Status.StoppedRuns
	return progress(v1.ReasonRepeatedlyStopped, fmt.Sprintf(
		"%d runs in a row were stopped before they changed anything. Look for what deletes this Stack's Jobs or pods. "+
			"The last was %s: %s\nThe next attempt is at %s.%s",
		stopped.Count, stopped.Run, stopped.Message, describeTime(until), f.orAbandon()))
}
