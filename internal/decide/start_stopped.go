package decide

import (
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A run that is stopped before it changes anything is replaced at once, and does not count as a failure. But a policy or a pruning tool may
// stop every run. The Stack then waits longer and longer between runs, and says so in its conditions.

// stopsBeforeBackoff is how many runs in a row must be stopped before the Stack starts to wait. A drain or a preemption stops fewer.
const stopsBeforeBackoff = 3

// countStop counts the runs in a row that something else has stopped. Any other end of a run resets the count.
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

// pausedByStops says until when the next run has to wait. It is zero if there is no pause.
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
