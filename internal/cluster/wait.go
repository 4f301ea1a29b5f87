package cluster

import (
	"context"
	"errors"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// DefaultTimeout is how long a wait lasts unless the person chooses another time.
const DefaultTimeout = time.Hour

// WithTimeout is like context.WithTimeout, but takes a timeout of zero to mean "for ever".
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// An Observer is told what happens during a wait, so that it can show progress.
type Observer interface {
	// Changed is called for each version of the Stack. The argument before is nil for the first version, and now is nil if
	// the Stack has gone. If over is true, this version ends the wait.
	Changed(ctx context.Context, before, now *v1.Stack, over bool)
	// Problem reports a problem that does not end the wait, such as an outage of the API server.
	Problem(text string)
	// Close is called once, at the end of the wait.
	Close()
}

// Silent is the Observer for a wait whose progress nobody sees.
type Silent struct{}

func (Silent) Changed(context.Context, *v1.Stack, *v1.Stack, bool) {}
func (Silent) Problem(string)                                      {}
func (Silent) Close()                                              {}

// WaitOptions say what to wait for, and who is told of the progress.
type WaitOptions struct {
	Goal view.Goal
	// From is the Stack as the caller has just seen or changed it. If it is nil, the wait begins with the first version that it reads.
	From *v1.Stack
	// Timeout ends the wait with the outcome "timed-out". Zero means "for ever".
	Timeout  time.Duration
	Observer Observer
}

// Wait follows the Stack until it has reached the goal, or until it is clear that it will not.
func (s StackReader) Wait(ctx context.Context, options WaitOptions) (view.Verdict, error) {
	defer options.Observer.Close()
	limited, cancel := WithTimeout(ctx, options.Timeout)
	defer cancel()

	w := &waiter{WaitOptions: options, stack: s, first: options.From, last: options.From}
	watch := &stackWatch{
		stack:     s,
		onVersion: func(stack *v1.Stack) bool { return w.judge(limited, stack) },
		onOutage:  options.Observer.Problem,
	}
	err := watch.run(limited)
	switch {
	case err != nil && errors.Is(limited.Err(), context.DeadlineExceeded):
		w.outcome = view.OutcomeTimedOut
	case err != nil:
		return view.Verdict{}, err
	case w.outcome == view.OutcomeMissing:
		return view.Verdict{}, &NoStackError{Namespace: s.Namespace, Name: s.Name}
	}
	return w.verdict(ctx), nil
}

// waiter holds what one wait has seen so far.
type waiter struct {
	WaitOptions
	stack StackReader

	// first and last are the first and the last version of the Stack that the wait has seen.
	first, last *v1.Stack
	// lastRun names the last run that was in progress during the wait.
	lastRun string
	outcome view.Outcome
	message string
}

// judge processes the next version of the Stack, and reports whether the wait is over.
func (w *waiter) judge(ctx context.Context, stack *v1.Stack) (over bool) {
	if w.first == nil {
		w.first = stack
	}
	w.outcome, w.message = w.Goal.Judge(w.first, stack)
	over = w.outcome != view.OutcomeOpen
	w.Observer.Changed(ctx, w.last, stack, over)
	if stack != nil && stack.UID == w.first.UID {
		w.last = stack
		if current := stack.Status.CurrentUpdate; current != nil {
			w.lastRun = current.Name
		}
	}
	return over
}

func (w *waiter) verdict(ctx context.Context) view.Verdict {
	v := view.Verdict{Namespace: w.stack.Namespace, Stack: w.stack.Name, Outcome: w.outcome, Message: w.message}
	stack := w.last
	if stack == nil {
		return v
	}
	v.Generation, v.Request = stack.Generation, stack.Request()
	v.Overtaken = w.outcome == view.OutcomeOvertaken || (!w.Goal.Deleted && view.Overtakes(stack, w.first))
	switch w.outcome {
	case view.OutcomeOvertaken:
		return v
	case view.OutcomeDeleted:
		if stack.Abandoned() {
			v.Message = "It was abandoned, so its resources may still exist."
		} else {
			v.Run = w.lastDestroy(ctx)
		}
		return v
	case view.OutcomeFailed, view.OutcomeRejected, view.OutcomeTimedOut, view.OutcomePinned, view.OutcomeExpired:
		situation := view.SituationOf(stack)
		v.Reason, v.Message = situation.Reason, situation.Message
	}
	isAboutPlan := w.outcome == view.OutcomeAwaitingApproval || w.outcome == view.OutcomeRejected
	if plan := stack.Status.PendingPlan; plan != nil && isAboutPlan {
		v.Plan = view.Line(plan.ID)
	}
	if w.outcome != view.OutcomeSucceeded {
		v.Suggestions = view.Suggestions(stack)
	}
	if settled := stack.CurrentSettled(); settled != nil {
		v.Run = w.readRun(ctx, settled.Run)
		if w.outcome == view.OutcomeAwaitingApproval {
			w.stack.AddPlan(ctx, v.Run, stack)
		}
	}
	return v
}

// lastDestroy returns the last run of the wait if that run was a destroy, and otherwise nil.
func (w *waiter) lastDestroy(ctx context.Context) *view.Run {
	run := w.readRun(ctx, w.lastRun)
	if run == nil || run.Kind.Yields != protocol.YieldsEmptyState {
		return nil
	}
	return run
}

// readRun returns nil if the run cannot be read. The outcome is known by now, so the wait must not fail for lack of details.
func (w *waiter) readRun(ctx context.Context, name string) *view.Run {
	if name == "" {
		return nil
	}
	run, err := w.stack.Run(ctx, name)
	if err != nil {
		w.Observer.Problem(view.Line(err.Error()))
	}
	return run
}
