package cluster

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// Awaited is one of the Stacks of a wait for many.
type Awaited struct {
	// From is the Stack as the caller has just seen or changed it.
	From *v1.Stack
	Goal view.Goal
}

// WaitAllOptions say which Stacks to wait for, and who is told of the progress.
type WaitAllOptions struct {
	// Stacks must not be empty.
	Stacks []Awaited
	// Timeout gives the outcome "timed-out" to each Stack that has no other by then. Zero means "for ever".
	Timeout time.Duration
	// OnOutcome is called once for each Stack that has an outcome before the timeout, with the number of Stacks that have none yet.
	OnOutcome func(stack view.StackName, outcome view.Outcome, open int)
	// OnProblem reports a problem that does not end the wait, such as an outage of the API server.
	OnProblem func(text string)
}

// WaitAll follows many Stacks with one watch, until each has the outcome that StackReader.Wait would give it.
// It returns their verdicts in the order of the options.
func (c *Client) WaitAll(ctx context.Context, options WaitAllOptions) ([]view.Verdict, error) {
	limited, cancel := WithTimeout(ctx, options.Timeout)
	defer cancel()

	var waiters []*waiter
	watch := &stackWatch{client: c, onOutage: options.OnProblem}
	open := map[client.ObjectKey]*waiter{}
	for _, awaited := range options.Stacks {
		key := client.ObjectKeyFromObject(awaited.From)
		open[key] = newWaiter(c.Stack(key.Namespace, key.Name), awaited.Goal, awaited.From)
		waiters = append(waiters, open[key])
		watch.stacks = append(watch.stacks, key)
	}
	watch.onVersion = func(key client.ObjectKey, stack *v1.Stack) bool {
		if w := open[key]; w != nil && w.judge(stack) {
			delete(open, key)
			options.OnOutcome(w.name(), w.outcome, len(open))
		}
		return len(open) == 0
	}
	if err := watch.run(limited); err != nil && !errors.Is(limited.Err(), context.DeadlineExceeded) {
		return nil, err
	}
	for _, w := range open {
		w.outcome = view.OutcomeTimedOut
	}
	return c.verdictsOf(ctx, waiters, options.OnProblem), nil
}

func (c *Client) verdictsOf(ctx context.Context, waiters []*waiter, onProblem func(string)) []view.Verdict {
	var logbooks []client.ObjectKey
	for _, w := range waiters {
		if run := w.runOfVerdict(); run != "" {
			logbooks = append(logbooks, w.stack.key(run))
		}
	}
	b := c.newBatch()
	b.preload(ctx, logbooks)
	var verdicts []view.Verdict
	for _, w := range waiters {
		verdicts = append(verdicts, w.verdict(ctx, b, onProblem))
	}
	return verdicts
}
