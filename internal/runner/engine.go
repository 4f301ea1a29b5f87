package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// engine runs the commands of Pulumi's engine. It gets them past the lock of a dead run, and explains their failures.
type engine struct {
	*workspace
	shield *shield
}

// shownRun is the engine run that the report describes, with secrets masked.
type shownRun struct {
	changes map[string]int32
	// steps is empty if the run found no changes, and nil if it failed before it found any.
	steps      []protocol.Step
	permalink  string
	violations []protocol.Violation
	// unmaskedPermalink is never reported. It tells which organization the update went to.
	unmaskedPermalink string
	// incomplete says that an event of this or an earlier shown run could not be read.
	incomplete bool
}

func (s *shownRun) count(op string) {
	if s.changes == nil {
		s.changes = map[string]int32{}
	}
	s.changes[op]++
}

func (e *engine) do(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error) {
	return e.run(ctx, func() (*pulumi.Report, error) { return e.cli.Do(ctx, op) })
}

// show is do for an operation that the report describes. Of several, the report has the last.
func (e *engine) show(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error) {
	report, err := e.do(ctx, op)
	shown := shownRun{
		changes: report.Changes, permalink: e.secrets.String(report.Permalink), unmaskedPermalink: report.Permalink,
		incomplete: report.Incomplete || e.facts.shown.incomplete,
	}
	if err == nil {
		shown.steps = []protocol.Step{}
	}
	for _, step := range report.Steps {
		masked := step.Step
		masked.URN, masked.From = e.secrets.String(step.URN), e.secrets.String(step.From)
		masked.Properties = e.secrets.List(step.Properties, ", ")
		masked.Because = e.secrets.List(step.Because, ", ")
		shown.steps = append(shown.steps, masked)
	}
	for _, v := range report.Violations {
		mask := func(text string) string { return plainMasked(e.secrets, text) }
		shown.violations = append(shown.violations, protocol.Violation{URN: mask(v.URN), Pack: mask(v.Pack), Rule: mask(v.Rule), Message: mask(v.Message), Mandatory: v.Mandatory})
	}
	e.facts.shown = shown
	return report, err
}

// run fails an operation that was told to stop, although a destroy then exits with 0.
func (e *engine) run(ctx context.Context, start func() (*pulumi.Report, error)) (report *pulumi.Report, err error) {
	e.renewLogin(ctx)
	defer e.renewLogin(context.WithoutCancel(ctx)) // a run that was stopped still reads the state
	err = e.unlocking(ctx, func() (bool, error) {
		report, err = start()
		return report.Began, err
	})
	if err != nil {
		return report, e.diagnose(ctx, report, err)
	}
	return report, context.Cause(ctx)
}

// unlocking runs a command that takes the stack's lock. If every holder is a run of this Stack
// that is proven dead, it removes their locks and runs the command again.
func (e *engine) unlocking(ctx context.Context, attempt func() (began bool, err error)) error {
	for mayUnlock := true; ; mayUnlock = false {
		began, err := attempt()
		command, ran := errors.AsType[*pulumi.Error](err)
		if !ran || began { // after the engine has begun, a conflict in the output may be the program's own text
			return err
		}
		locks, held := pulumi.ParseConflict(command.Stderr)
		if !held {
			return err
		}
		if isCloud(e.backend()) {
			return e.cloudConflict(ctx, err)
		}
		if !mayUnlock || len(locks) == 0 || slices.ContainsFunc(locks, e.heldByStranger) {
			var holders []string
			for _, lock := range slices.DeleteFunc(locks, func(lock pulumi.Lock) bool { return !e.heldByStranger(lock) }) {
				holders = append(holders, lock.Holder())
			}
			return fail(v1.ReasonUpdateConflict, "Someone else holds the stack, and their lock is left alone. %v", err).blockedBy(holders...)
		}
		e.say("removing the lock of %s, which is dead", locks[0].Hostname)
		if err := e.cli.RemoveLocks(ctx); err != nil {
			return err
		}
	}
}

// heldByStranger holds unless the lock is a dead run's. A hostname that is the dead pod's name proves
// that. Any other hostname, such as the node's, may be shared, so the state and the time have to fit too.
func (e *engine) heldByStranger(lock pulumi.Lock) bool {
	return !slices.ContainsFunc(e.request.DeadRuns, func(dead v1.DeadRun) bool {
		return dead.Hostname == lock.Hostname && (dead.Hostname == dead.Pod || (dead.StateID == e.stateID && during(dead, lock.Taken, 0)))
	})
}

func during(dead v1.DeadRun, at time.Time, slack time.Duration) bool {
	return !at.Before(dead.Since.Add(-slack)) && !at.After(dead.Until.Add(slack))
}
