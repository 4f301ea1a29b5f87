package decide

import (
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A rule checks one reason for which a Stack might run, wait or be removed. It returns nil if that reason does not apply.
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

// forRun turns a function into a rule by supplying its second argument, the run that is about to start.
func forRun(run v1.CurrentUpdate, ask func(facts, v1.CurrentUpdate) *ruling) rule {
	return func(f facts) *ruling { return ask(f, run) }
}

// A ruling is what a rule returns: what the Stack shows, and what is done next.
type ruling struct {
	shows           readiness
	reason, message string
	// settled becomes status.settled, which tells pipelines that nothing more will happen by itself.
	settled *v1.Settled
	// restartClock resets the lastTransitionTime of the condition Reconciling to the time of this pass.
	restartClock bool

	action Action
	result *protocol.Result
	steps  []protocol.Step
	// start is a new run to begin. It becomes status.currentUpdate.
	start *v1.CurrentUpdate
	// planIsObsolete says that the Stack's pending plan, if it has one, is not going to be applied, and is to be removed from the status.
	planIsObsolete bool
	// prerequisiteWaits is set if the Stack waits for a prerequisite that waits for a person.
	prerequisiteWaits waitingPrerequisite
	// window is set if a run waits for one of spec.windows.
	window *v1.ClosedWindow
	// stackOp is what to show in the status of the StackOperation that status.operation names.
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

// stallForNow returns a stall that may end by itself. It is reported to pipelines as a failure only once it has lasted as
// long as the constant patience says.
func stallForNow(reason, message string) *ruling {
	return &ruling{shows: stalledForNow, reason: reason, message: message}
}

// stallForGood returns a stall that keeps a run from starting, and that only a person or a new input can end. It is
// reported to pipelines as a failure at once.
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

// showAs makes r show the condition, the reason, the message and the status.settled of another ruling. The action and the
// timers of r stay as they are.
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
