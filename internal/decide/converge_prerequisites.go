package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// catchUp is how long a Stack waits for changes to related objects. The real wait is between two and three seconds, because it is counted
// from a condition's lastTransitionTime, which is rounded down to the second.
const catchUp = 3 * time.Second

// awaitPrerequisites delays a run until every prerequisite exists and is up to date. If a prerequisite's last success is older than
// succeededWithinDuration allows, it asks that prerequisite to run again. It stalls the Stack if the prerequisites form a cycle, or if
// one of them needs a person.
func awaitPrerequisites(f facts, run v1.CurrentUpdate) *ruling {
	if cycle := f.findCycle([]string{f.Stack.Name}, OutlineOf(f.Stack).Prerequisites, map[string]bool{}); cycle != nil {
		return stallForGood(f, v1.ReasonPrerequisiteCycle,
			"spec.prerequisites: these Stacks wait for each other: "+strings.Join(cycle, " -> ")+". Take one link out.")
	}
	// Prerequisites are asked to run only after the approval. That may take days, and their success would be too old again by then.
	aboutToStart := awaitApproval(f, run) == nil
	var unmet []string
	next := &ruling{shows: reconciling, reason: v1.ReasonPrerequisite, requests: map[string]string{}}
	for _, prerequisite := range f.Stack.Spec.Prerequisites {
		name, other := prerequisite.Name, f.Prerequisites[prerequisite.Name]
		switch within := freshness(prerequisite); {
		case other == nil:
			unmet = append(unmet, fmt.Sprintf("Stack %s does not exist", name))
			f.stallIfStillMissing(next)
		case other.Behind != "":
			unmet = append(unmet, fmt.Sprintf("Stack %s %s", name, other.Behind))
			if other.NeedsPerson { // stall, so that a pipeline which waits for this Stack does not hang
				next.shows = stalledForNow
			} else if other.WaitsFor != "" {
				next.prerequisiteWaits = waitingPrerequisite{Name: name, Reason: other.WaitsFor}
			}
		case aboutToStart && f.tooOld(other.LastRunEnd, within):
			unmet = append(unmet, fmt.Sprintf("Stack %s has not succeeded within %s, and is asked to run again", name, within))
			next.requests[name] = "after-" + other.LastRun
		}
	}
	if len(unmet) == 0 {
		return nil
	}
	next.message = "Waiting for prerequisites: " + strings.Join(unmet, "; ") + "."
	return next
}

// stallIfStillMissing turns the wait for a prerequisite that does not exist into a stall, since its name may be misspelt.
// It first waits a moment, because one commit creates Stacks one by one.
func (f facts) stallIfStillMissing(next *ruling) {
	stalledAlready := showsReason(&f.Status, v1.ConditionStalled, v1.ReasonPrerequisite) && !f.newlyAsked()
	moment := awaitRelatedChanges(f)
	if stalledAlready || moment == nil {
		next.shows = stalledForNow
		return
	}
	next.wakes, next.restartClock = moment.wakes, moment.restartClock
}

// waitingPrerequisite is a prerequisite that waits for a person. Argo CD's health check sees one Stack at a time, and needs to know.
type waitingPrerequisite struct{ Name, Reason string }

func (w waitingPrerequisite) message() string {
	if w.Name == "" {
		return ""
	}
	return fmt.Sprintf("The prerequisite %s waits for a person, or for another Stack that does.", w.Name)
}

// tooOld reports whether a prerequisite has to run again because its last success is too old. Each prerequisite is asked only once per run
// of this Stack. Otherwise two slow prerequisites could take turns for ever, each growing too old while the other runs.
func (f facts) tooOld(success time.Time, within time.Duration) bool {
	asked := f.Status.PrerequisitesAsked
	return within > 0 && f.now.Sub(success) > within && (asked == nil || success.Before(asked.Time))
}

// notePrerequisitesAsked sets status.prerequisitesAsked to the time at which the Stack first asks a prerequisite to run. It clears the
// field when the Stack starts its run, gets an outcome in status.settled, stalls or is suspended.
func (d *draft) notePrerequisitesAsked(next *ruling) {
	stuck := next.shows == stalledForNow && d.Failures.Acting == ""
	switch {
	case next.start != nil || next.settled != nil || stuck || d.Stack.Suspended():
		d.Status.PrerequisitesAsked = nil
	case len(next.requests) > 0 && d.Status.PrerequisitesAsked == nil:
		d.Status.PrerequisitesAsked = new(d.timestamp())
	}
}

func freshness(prerequisite v1.Prerequisite) time.Duration {
	if prerequisite.Requirement == nil {
		return 0
	}
	return prerequisite.Requirement.SucceededWithinDuration.Value()
}

// letPrerequisitesCatchUp delays a Stack with prerequisites for a moment after its run has become due. A kubectl command or a commit
// changes its Stacks one at a time, so it may be about to change a prerequisite too.
func letPrerequisitesCatchUp(f facts) *ruling {
	if len(f.Stack.Spec.Prerequisites) == 0 {
		return nil
	}
	return awaitRelatedChanges(f)
}

func awaitRelatedChanges(f facts) *ruling {
	since := f.timestamp()
	if busy := f.condition(v1.ConditionReconciling); busy != nil && !f.newlyAsked() {
		since = busy.LastTransitionTime
	}
	until := since.Add(catchUp)
	if f.reached(until) {
		return nil
	}
	next := progress(v1.ReasonProcessing, "Waiting a moment, in case related objects are changing too.").wakeAt(until)
	next.restartClock = f.newlyAsked()
	return next
}

// findCycle returns a chain of prerequisites that leads from the Stack back to itself, if there is one.
func (f facts) findCycle(path, prerequisites []string, visited map[string]bool) []string {
	for _, name := range prerequisites {
		longer := append(slices.Clone(path), name)
		if name == f.Stack.Name {
			return longer
		}
		if next := f.Prerequisites[name]; next != nil && !visited[name] {
			visited[name] = true
			if found := f.findCycle(longer, next.Prerequisites, visited); found != nil {
				return found
			}
		}
	}
	return nil
}
