package decide

import (
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A rule looks at one reason for which a Stack might run, wait or go. It returns nil if that reason does not apply.
type rule func(facts) *ruling

// firstRuling asks the rules in their order, and stops at the first that applies.
func (f facts) firstRuling(rules ...rule) *ruling {
	for _, ask := range rules {
		if next := ask(f); next != nil {
			return next
		}
	}
	return nil
}

// forRun makes a rule of a function that also has to know which run is about to start.
func forRun(run v1.CurrentUpdate, ask func(facts, v1.CurrentUpdate) *ruling) rule {
	return func(f facts) *ruling { return ask(f, run) }
}

// A ruling is what a rule returns: what the Stack shows, and what is done next.
type ruling struct {
	shows           readiness
	reason, message string
	// settled becomes status.settled, which tells pipelines that nothing more will happen by itself.
	settled *v1.Settled
	// restartClock gives the condition Reconciling the time of this pass.
	restartClock bool

	action Action
	result *protocol.Result
	// start is a run to put into the status.
	start *v1.CurrentUpdate
	// planIsObsolete says that the Stack's pending plan, if it has one, is not going to be carried out.
	planIsObsolete bool
	// prerequisiteWaits is set if the Stack waits for a prerequisite that waits for a person.
	prerequisiteWaits waitingPrerequisite
	// window is set if a run waits for one of spec.windows.
	window *v1.ClosedWindow
	// stackOp is what the StackOperation that has its turn shows in its own status.
	stackOp   *stackOpReport
	wantsSlot protocol.Priority
	requests  map[string]string
	events    []Event
	// wakes are the times at which the ruling may change by itself. Times that have passed are ignored.
	wakes []time.Time
}

// readiness says which of the conditions Ready, Reconciling and Stalled is true.
type readiness int

const (
	ready readiness = iota
	reconciling
	stalled
	// stalledForNow is a stall that something else in the cluster may end at any moment, as when a missing Secret is applied.
	stalledForNow
)

func progress(reason, message string) *ruling {
	return &ruling{shows: reconciling, reason: reason, message: message}
}

func stall(reason, message string) *ruling {
	return &ruling{shows: stalled, reason: reason, message: message}
}

// stallForNow is a stall that pipelines are told of as a failure only after it has lasted for a while. See patience.
func stallForNow(reason, message string) *ruling {
	return &ruling{shows: stalledForNow, reason: reason, message: message}
}

// stallForGood is a stall before any run, which only a person or a new input ends. Pipelines are told at once.
func stallForGood(f facts, reason, message string) *ruling {
	return stall(reason, message).settle(v1.OutcomeFailed, "", f.Source.Revision)
}

func (r *ruling) settle(outcome v1.Outcome, run, revision string) *ruling {
	r.settled = &v1.Settled{Outcome: outcome, Run: run, Revision: revision}
	return r
}

func (r *ruling) withAction(action Action) *ruling {
	r.action = action
	return r
}

func (r *ruling) wakeAt(at time.Time) *ruling {
	r.wakes = append(r.wakes, at)
	return r
}

func (r *ruling) withEvent(event Event) *ruling {
	r.events = append(r.events, event)
	return r
}

// showAs takes over what another ruling shows, and keeps this one's action and timers.
func (r *ruling) showAs(other *ruling) {
	r.shows, r.settled = other.shows, other.settled
	r.reason, r.message = other.reason, other.message
}

// wakeAfter is the time from now until the first of the wakes, or zero if there is none.
func (r *ruling) wakeAfter(now time.Time) (soonest time.Duration) {
	for _, at := range r.wakes {
		if delay := at.Sub(now); delay > 0 && (soonest == 0 || delay < soonest) {
			soonest = delay
		}
	}
	return soonest
}
