package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// outcome is how a wait ended.
type outcome string

const (
	outcomeSucceeded        outcome = "succeeded"
	outcomeDeleted          outcome = "deleted"
	outcomeFailed           outcome = "failed"
	outcomeAwaitingApproval outcome = "awaiting-approval"
	outcomeTimedOut         outcome = "timed-out"
	outcomeOvertaken        outcome = "overtaken"
	outcomePinned           outcome = "pinned"
	outcomeExpired          outcome = "expired"
	// outcomeMissing is a Stack that was never there. It is reported as an error, not as a verdict.
	outcomeMissing outcome = "missing"
	// outcomeOpen is a wait that goes on.
	outcomeOpen outcome = ""
)

var exitCodes = map[outcome]exitCode{
	outcomeFailed:           exitFailed,
	outcomeAwaitingApproval: exitAwaitingApproval,
	outcomeTimedOut:         exitTimedOut,
	outcomeOvertaken:        exitOvertaken,
	outcomePinned:           exitPinned,
	outcomeExpired:          exitExpired,
}

func (o outcome) exit() error {
	if code, unsuccessful := exitCodes[o]; unsuccessful {
		return code
	}
	return nil
}

// verdict is the JSON of the wait command.
type verdict struct {
	Namespace string  `json:"namespace"`
	Stack     string  `json:"stack"`
	Outcome   outcome `json:"outcome"`
	Reason    string  `json:"reason,omitempty"`
	Message   string  `json:"message,omitempty"`
	// Generation and Request are those of the Stack as last seen.
	Generation int64  `json:"generation,omitempty"`
	Request    string `json:"request,omitempty"`
	// Overtaken says that the generation and request are not the ones that the wait began with.
	Overtaken bool         `json:"overtaken"`
	Plan      string       `json:"plan,omitempty"`
	Run       *view.Run    `json:"run,omitempty"`
	Next      []suggestion `json:"next,omitempty"`
}

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait STACK",
		Short: "Follow a Stack until it has succeeded, failed or needs approval",
		Long: `Follow a Stack, across retries and newer changes, until nothing more will happen
by itself. Progress goes to standard error and the verdict to standard output.
Ending the wait does not end the run.

Exit codes:
  0  it succeeded, or its deletion is complete
  1  the command could not find out
  2  it failed
  3  a plan awaits approval
  4  the timeout passed
  5  it was deleted meanwhile, or with --request, a newer change overtook it
  6  it succeeded, but is pinned at an earlier revision
  7  it has expired, and its resources are destroyed`,
		Example: "  kubectl apply -k overlays/dev\n  stackjob wait dev-app --timeout 30m",
	}
	var g goal
	cmd.Flags().StringVar(&g.request, "request", "", "accept only the outcome of this value of "+v1.AnnotationRequest)
	cmd.Flags().BoolVar(&g.deleted, "deleted", false, "wait until the Stack is gone; one that is gone already counts")
	cmd.Flags().BoolVar(&g.throughApproval, "through-approval", false, "keep waiting while a plan awaits approval")
	cmd.MarkFlagsMutuallyExclusive("request", "deleted")
	timeout, output := timeoutFlag(cmd), outputFlag(cmd)
	cmd.RunE = a.onTarget(func(cmd *cobra.Command, t target, _ []string) error {
		return waitAndReport(cmd, t, &waiter{goal: g}, *timeout, output)
	})
	return cmd
}

func timeoutFlag(cmd *cobra.Command) *time.Duration {
	timeout := cmd.Flags().Duration("timeout", time.Hour, "how long to wait; 0 is for ever")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *timeout < 0 {
			return usageError(cmd, errors.New("--timeout cannot be negative"))
		}
		return nil
	}
	return timeout
}

// withTimeout applies the value of that flag.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

func waitAndReport(cmd *cobra.Command, t target, w *waiter, timeout time.Duration, output *format) error {
	w.narrator = narrator{target: t, progress: newProgress(cmd.ErrOrStderr())}
	if err := w.wait(cmd.Context(), timeout); err != nil {
		return err
	}
	v := w.verdict(cmd.Context())
	if err := emit(cmd, output, v, v.describe(timeout)); err != nil {
		return err
	}
	return v.Outcome.exit()
}

func (w *waiter) verdict(ctx context.Context) verdict {
	v := verdict{Namespace: w.namespace, Stack: w.name, Outcome: w.outcome, Message: w.why}
	stack := w.last
	if stack == nil {
		return v
	}
	v.Generation, v.Request = stack.Generation, stack.Request()
	v.Overtaken = w.outcome == outcomeOvertaken || !w.deleted && overtakes(stack, w.first)
	switch w.outcome {
	case outcomeOvertaken:
		return v
	case outcomeDeleted:
		if stack.Abandoned() {
			v.Message = "It was abandoned, so its resources may still exist."
		} else if w.lastRun != nil && w.lastRun.Kind.Yields == protocol.YieldsEmptyState {
			v.Run = w.lastRun
		}
		return v
	case outcomeAwaitingApproval:
		if plan := stack.Status.PendingPlan; plan != nil {
			v.Plan = line(plan.ID)
		}
	case outcomeFailed, outcomeTimedOut, outcomePinned, outcomeExpired:
		s := view.StateOf(stack)
		v.Reason, v.Message = s.Reason, s.Message
	}
	if w.outcome != outcomeSucceeded {
		v.Next = w.suggest.next(stack)
	}
	if settled := stack.Verdict(); settled != nil && settled.Run != "" {
		var err error
		if v.Run, err = w.findRun(ctx, settled.Run); err != nil {
			w.progress.say(line(err.Error())) // the outcome stands without the details
		}
	}
	return v
}

func (v verdict) describe(timeout time.Duration) string {
	var changes string
	if v.Run.Ended() {
		changes = ": " + protocol.DescribeChanges(v.Run.Result.Changes)
	}
	text := "Stack " + v.Stack + " " + map[outcome]string{
		outcomeSucceeded:        "succeeded" + changes,
		outcomeDeleted:          "is gone" + changes,
		outcomeFailed:           "failed: " + cmp.Or(v.Reason, "no reason given"),
		outcomeAwaitingApproval: "awaits approval of the plan " + v.Plan + changes,
		outcomeTimedOut:         fmt.Sprintf("has not settled after %s", timeout),
		outcomePinned:           "is pinned, so no newer revision was deployed",
		outcomeExpired:          "has expired",
		outcomeOvertaken:        "was overtaken by a newer change",
	}[v.Outcome] + ".\n"
	if v.Message != "" {
		text += indent(v.Message, "  ") + "\n"
	}
	return text + describeNext(v.Next)
}
