package cluster

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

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
	// From is the Stack as the caller has just seen or changed it. The wait compares later versions with it, to tell whether a new run has
	// started or a newer change has come. If it is nil, the first version that the wait reads takes its place.
	From *v1.Stack
	// Timeout ends the wait with the outcome "timed-out". Zero means "for ever".
	Timeout  time.Duration
	Observer Observer
}

// Wait follows the Stack until it has reached the goal, or until it is clear that it will not. A Stack that fails and a timeout are
// outcomes in the Verdict, and not errors. If the Stack does not exist at the start, the error is a NoStackError, unless the goal is its
// deletion. Wait closes the Observer, which must not be nil.
func (s StackReader) Wait(ctx context.Context, options WaitOptions) (view.Verdict, error) {
	defer options.Observer.Close()
	limited, cancel := WithTimeout(ctx, options.Timeout)
	defer cancel()

	w := newWaiter(s, options.Goal, options.From)
	watch := &stackWatch{client: s.Client, stacks: []client.ObjectKey{s.key(s.Name)}, onOutage: options.Observer.Problem}
	watch.onVersion = func(_ client.ObjectKey, stack *v1.Stack) bool {
		before := w.last
		over := w.judge(stack)
		options.Observer.Changed(limited, before, stack, over)
		return over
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
	return w.verdict(ctx, s.Client.newBatch(), options.Observer.Problem), nil
}

// waiter holds what a wait has seen of one Stack so far.
type waiter struct {
	goal  view.Goal
	stack StackReader

	// first and last are the first and the last version of the Stack that the wait has seen.
	first, last *v1.Stack
	// lastRun names the last run that was in progress during the wait.
	lastRun string
	outcome view.Outcome
	message string
}

func newWaiter(stack StackReader, goal view.Goal, from *v1.Stack) *waiter {
	return &waiter{goal: goal, stack: stack, first: from, last: from}
}

func (w *waiter) name() view.StackName {
	return view.StackName{Namespace: w.stack.Namespace, Stack: w.stack.Name}
}

// judge records the next version of the Stack, which is nil if the Stack has gone. It reports whether the wait is over.
func (w *waiter) judge(stack *v1.Stack) (over bool) {
	if w.first == nil {
		w.first = stack
	}
	w.outcome, w.message = w.goal.Judge(w.first, stack)
	if stack != nil && stack.UID == w.first.UID {
		w.last = stack
		if current := stack.Status.CurrentUpdate; current != nil {
			w.lastRun = current.Name
		}
	}
	return w.outcome != view.OutcomeOpen
}

func (w *waiter) verdict(ctx context.Context, b *batch, onProblem func(string)) view.Verdict {
	v := view.Verdict{Namespace: w.stack.Namespace, Stack: w.stack.Name, Outcome: w.outcome, Message: w.message}
	stack := w.last
	if stack == nil {
		return v
	}
	v.Generation, v.Request = stack.Generation, stack.Request()
	v.Overtaken = w.outcome == view.OutcomeOvertaken || (!w.goal.Deleted && view.Overtakes(stack, w.first))
	v.Run = w.readRun(ctx, b, onProblem)
	switch w.outcome {
	case view.OutcomeOvertaken:
		return v
	case view.OutcomeDeleted:
		if stack.Abandoned() {
			v.Message = "It was abandoned, so its resources may still exist."
		}
		// Only a destroy belongs in the verdict on a deletion.
		if v.Run != nil && v.Run.Kind.Yields != protocol.YieldsEmptyState {
			v.Run = nil
		}
		return v
	case view.OutcomeAwaitingApproval:
		b.addPlan(ctx, v.Run, stack)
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
	return v
}

// runOfVerdict names the run that has the details of the outcome, or returns "" if there is none.
func (w *waiter) runOfVerdict() string {
	switch {
	case w.last == nil, w.outcome == view.OutcomeOvertaken:
		return ""
	case w.outcome == view.OutcomeDeleted && w.last.Abandoned():
		return ""
	case w.outcome == view.OutcomeDeleted:
		return w.lastRun
	case w.last.CurrentSettled() == nil:
		return ""
	}
	return w.last.CurrentSettled().Run
}

// readRun reads the run for the verdict. It returns nil if there is none or it cannot be read, and only reports an error to onProblem.
// The outcome is known by now, so the wait must not fail for lack of details.
func (w *waiter) readRun(ctx context.Context, b *batch, onProblem func(string)) *view.Run {
	name := w.runOfVerdict()
	if name == "" {
		return nil
	}
	run, err := b.run(ctx, w.name(), name)
	if err != nil {
		onProblem(view.Line(err.Error()))
	}
	return run
}
