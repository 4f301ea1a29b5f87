package decide

import (
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const (
	triggerRequest = "a request"
	triggerResync  = "a resync"
	triggerRestore = "a restored status"
)

// due says why the Stack has to run now, such as "a new revision". If it does not have to, trigger is empty and later is the time of the
// next retry or resync, or zero if there is none.
func (f facts) due() (trigger string, later time.Time) {
	last := f.Status.LastUpdate
	if last == nil {
		return "a new Stack", time.Time{}
	}
	if change := f.changeSince(last.Input, last.LastAttemptedCommit); change != "" {
		return change, time.Time{}
	}
	if last.ResourcesAdded {
		return "what an operation has added", time.Time{}
	}
	if last.State == v1.OutcomeFailed {
		trigger, later = f.retryDue(last)
	} else if f.repairsDrift() && f.current().RepairIsDue() {
		trigger = triggerDrift
	}
	if trigger != "" || !later.IsZero() {
		return trigger, later
	}
	return f.dueAt(f.nextResync(last), triggerResync)
}

// nextResync returns the time of the next resync, or zero if there is none. A Stack that has run out of retries still resyncs, since the
// cause of the failure may have passed. It does not resync if its last run needs a person.
func (f facts) nextResync(last *v1.LastUpdate) time.Time {
	needsPerson := last.Final || f.hasUnansweredCreates()
	if !f.Stack.Spec.ContinueResyncOnCommitMatch || f.Stack.Suspended() || f.headsForDestroy() || needsPerson {
		return time.Time{}
	}
	return last.LastResyncTime.Add(f.Stack.Spec.ResyncPeriod())
}

func (f facts) dueAt(at time.Time, trigger string) (string, time.Time) {
	if at.IsZero() || !f.reached(at) {
		return "", at
	}
	return trigger, at
}
