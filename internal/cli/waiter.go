package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/view"
)

// goal is what a wait is for.
type goal struct {
	// request, if set, is the only request whose outcome counts.
	request         string
	deleted         bool
	throughApproval bool
	// newRun says that no outcome counts until another run has started.
	newRun bool
	// pin is the revision at which a success counts although the Stack is pinned.
	pin string
}

// judge decides whether a wait is over, and says why where the Stack's own message does not.
// first is the Stack as the wait found it and now as it is; either is nil if there was none.
func (g goal) judge(first, now *v1.Stack) (outcome, string) {
	gone := now == nil || now.UID != first.UID
	switch {
	case gone && (g.deleted || first != nil && first.Deleting()):
		return outcomeDeleted, ""
	case first == nil:
		return outcomeMissing, ""
	case gone:
		return outcomeOvertaken, "It was deleted during the wait."
	case g.deleted && !now.Deleting(), g.newRun && now.Status.Sequence == first.Status.Sequence:
		return outcomeOpen, ""
	case g.request != "" && now.Request() != g.request:
		return outcomeOvertaken, fmt.Sprintf("Its request is %q, not %q.", line(now.Request()), g.request)
	case g.request != "" && now.Generation != first.Generation:
		return outcomeOvertaken, fmt.Sprintf("It went from generation %d to %d.", first.Generation, now.Generation)
	}
	switch phase := view.PhaseOf(now); {
	case phase == view.PhaseReady && now.Pin() != "" && now.Pin() != g.pin:
		return outcomePinned, ""
	case phase == view.PhaseExpired:
		return outcomeExpired, ""
	case phase == view.PhaseReady:
		return outcomeSucceeded, ""
	case phase == view.PhaseFailed, phase == view.PhaseStalled && view.DestroyKeepsFailing(now):
		return outcomeFailed, ""
	case phase == view.PhaseAwaitingApproval && !g.throughApproval:
		return outcomeAwaitingApproval, ""
	}
	return outcomeOpen, ""
}

// overtakes reports whether now asks for something else than before did.
func overtakes(now, before *v1.Stack) bool {
	return now.Generation != before.Generation || now.Request() != before.Request()
}

const (
	// retryPause is the time between attempts to reach the API server, or a pod's log.
	retryPause = 500 * time.Millisecond
	// watchLifetime bounds how long a connection that was dropped silently can go unnoticed.
	watchLifetime = time.Minute
)

// waiter follows one Stack to its goal.
type waiter struct {
	goal
	narrator
	// first and last are the versions of the Stack that were seen first and last.
	first, last *v1.Stack
	outcome     outcome
	why         string
	// reached says that the API server has answered at least once, and troubled that it has been lost since.
	reached, troubled bool
}

func (w *waiter) wait(ctx context.Context, timeout time.Duration) error {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	defer w.progress.animate()()
	defer w.close()
	err := w.watch(ctx)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		w.outcome = outcomeTimedOut
		return nil
	case w.outcome == outcomeMissing:
		return w.missing()
	}
	return err
}

// see judges and narrates one version of the Stack.
func (w *waiter) see(ctx context.Context, stack *v1.Stack) (done bool) {
	w.first = cmp.Or(w.first, stack)
	w.outcome, w.why = w.judge(w.first, stack)
	done = w.outcome != outcomeOpen
	w.tell(ctx, w.last, stack, done)
	if stack != nil && stack.UID == w.first.UID {
		w.last = stack
	}
	return done
}

// watch passes each version of the Stack to see, and nil if there is none, until the wait is over.
// It fails at once if the cluster was never reached or refuses, and outlasts every other error.
func (w *waiter) watch(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, retryPause, true, func(ctx context.Context) (bool, error) {
		done, err := w.listAndWatch(ctx)
		switch {
		case err == nil || ctx.Err() != nil:
		case !w.reached || refused(err):
			return false, fmt.Errorf("watching the Stack %s: %w", w.key(w.name), err)
		case !w.troubled:
			w.troubled = true
			w.progress.say("Lost the API server, and trying again: " + line(err.Error()))
		}
		return done, nil //nolint:nilerr // the poll tries again
	})
}

func (w *waiter) listAndWatch(ctx context.Context) (done bool, err error) {
	connection, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	namespace, name := client.InNamespace(w.namespace), client.MatchingFields{metav1.ObjectNameField: w.name}
	stacks, version, err := w.stacks(connection, namespace, name)
	if err != nil {
		return false, err
	}
	w.reached, w.troubled = true, false
	var stack *v1.Stack
	if len(stacks) > 0 {
		stack = stacks[0]
	}
	if w.see(ctx, stack) {
		return true, nil
	}

	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version}}
	events, err := w.Watch(connection, storedStacks(), from, namespace, name)
	if err != nil {
		return false, err
	}
	context.AfterFunc(connection, events.Stop)
	for event := range events.ResultChan() {
		stored, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			break // an error event carries no Stack, and calls for a new list as the end of the watch does
		}
		if stack = lenient.Stack(stored); event.Type == watch.Deleted {
			stack = nil
		}
		if w.see(ctx, stack) {
			return true, nil
		}
	}
	return false, nil
}

func refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }
