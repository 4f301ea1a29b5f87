package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// inspectTimeout bounds the reads that follow an operation, which no cancellation stops.
const inspectTimeout = 10 * time.Minute

// operate runs the operation that the request is for.
func (r *run) operate(ctx context.Context) error {
	op := pulumi.Operation{Type: r.request.Operation, Options: r.request.Options}
	// Without the program Pulumi refuses to delete a resource that has a hook, and deletes the others.
	op.RunProgram = op.RunProgram && !r.project.standIn

	switch r.request.Purpose {
	case v1.PurposeRecover:
		return nil
	case v1.PurposeDriftCheck:
		return r.checkDrift(ctx, op)
	}
	if op.ExpectNoRefreshChanges {
		if err := r.expectNoDrift(ctx, op); err != nil {
			return err
		}
	}
	if r.request.Purpose == v1.PurposePlan {
		return r.makePlan(ctx, op)
	}
	if r.request.Plan != nil {
		if err := r.holdToPlan(ctx, &op); err != nil {
			return err
		}
	}
	if err := r.uninstallAdopted(ctx, op); err != nil {
		return err
	}

	report, err := r.do(ctx, op)
	r.keep(report)
	if r.request.ReadOnly() {
		return err
	}
	command, ran := errors.AsType[*pulumi.Error](err)
	killed := ran && command.Killed
	r.result.Touched = report.Touched || report.Incomplete || killed || err == nil
	if killed {
		r.result.Inspected, r.result.PendingOperations = false, interrupted(report)
		return err
	}
	after, cancel := context.WithTimeout(r.guard.alive, inspectTimeout)
	defer cancel()
	return r.inspect(after, report, err)
}

func (r *run) do(ctx context.Context, op pulumi.Operation) (*pulumi.Report, error) {
	return r.engine(ctx, func() (*pulumi.Report, error) { return r.cli.Do(ctx, op) })
}

// engine runs the engine, past the lock of a dead run if there is one, and explains a failure.
// An operation that was told to stop is no success, although a destroy then exits with 0.
func (r *run) engine(ctx context.Context, start func() (*pulumi.Report, error)) (report *pulumi.Report, err error) {
	err = r.unlocking(ctx, func() (bool, error) {
		report, err = start()
		return report.Began, err
	})
	if err != nil {
		return report, r.diagnose(ctx, report, err)
	}
	return report, context.Cause(ctx)
}

// keep puts what an engine run did into the result.
func (r *run) keep(report *pulumi.Report) {
	r.result.Changes, r.result.Permalink, r.steps = report.Changes, r.secrets.String(report.Permalink), nil
	r.permalink = report.Permalink
	for _, step := range report.Steps {
		shown := step.Step
		shown.URN, shown.Properties = r.secrets.String(shown.URN), []string{r.secrets.String(strings.Join(shown.Properties, ", "))}
		r.steps = append(r.steps, shown)
	}
	if report.Incomplete {
		r.result.FlagCut(protocol.KeySummary)
	}
}

// inspect looks at what an operation left, and returns the run's outcome.
func (r *run) inspect(ctx context.Context, report *pulumi.Report, outcome error) error {
	destroy := r.request.Operation == v1.OperationDestroy
	if outcome == nil && !destroy {
		r.readOutputs(ctx, report)
		return nil
	}
	if outcome != nil && !report.Touched {
		return outcome
	}
	adopted := r.mendHelmAfterCrash(ctx, report)
	r.result.PendingOperations = slices.DeleteFunc(interrupted(report), func(op v1.PendingOperation) bool { return slices.Contains(adopted, op.URN) })
	state, err := r.cli.Export(ctx, false)
	if err != nil {
		return cmp.Or[error](outcome,
			fail(v1.ReasonDestroyIncomplete, "The destroy ended, but the state cannot be read to see that it is empty: %v", err))
	}
	r.result.PendingOperations = protocol.JoinPending(pendingIn(state), r.result.PendingOperations)
	if outcome != nil {
		// A Stack whose first update made nothing needs no destroy, which might well fail for the same reason.
		r.result.Touched = destroy || !state.Bare() || len(r.result.PendingOperations) > 0
		return outcome
	}
	return r.confirmEmpty(ctx, state)
}

// confirmEmpty is what makes a destroy count.
func (r *run) confirmEmpty(ctx context.Context, state *pulumi.State) error {
	if len(r.result.PendingOperations) > 0 {
		return errPending
	}
	if left := slices.Sorted(maps.Keys(state.Resources)); len(left) > 0 {
		why := fail(v1.ReasonDestroyIncomplete, "The destroy ended with %d resource(s) still in the state: %s",
			len(left), strings.Join(left[:min(len(left), 10)], ", "))
		if why.final = len(r.request.Options.Targets) > 0; why.final {
			why.message += ". It was limited by spec.updateTemplate.spec.target."
		}
		// A targeted destroy that the spec asks for in place of an update has done its job.
		if !why.final || r.request.Teardown != nil {
			return why
		}
		return nil
	}
	if r.request.Teardown == nil {
		r.outputs = newOutputs()
	}
	if r.request.Options.Remove {
		if err := r.cli.RemoveStack(ctx); err != nil {
			return fmt.Errorf("the stack is empty, but cannot be removed: %w", err)
		}
	}
	return nil
}

// checkDrift previews a refresh, which reads every resource and writes nothing.
func (r *run) checkDrift(ctx context.Context, op pulumi.Operation) error {
	op.Type, op.DryRun, op.ExpectNoChanges = v1.OperationRefresh, true, false
	report, err := r.do(ctx, op)
	r.keep(report)
	for _, step := range r.steps {
		resourceType, name := step.TypeAndName()
		what := map[string]string{"delete": "gone", "update": "changed"}[step.Op]
		if what != "" {
			r.result.Drifted = append(r.result.Drifted, fmt.Sprintf("%s (%s, %s)", name, resourceType, what))
		}
	}
	return err
}

// expectNoDrift only previews the refresh. A real one would record the difference, and the retry would pass.
func (r *run) expectNoDrift(ctx context.Context, op pulumi.Operation) error {
	if err := r.checkDrift(ctx, op); err != nil || len(r.result.Drifted) == 0 {
		return err
	}
	return fail(v1.ReasonRefreshChanges, "spec.expectNoRefreshChanges is set, and these resources differ from the state: %s",
		strings.Join(r.result.Drifted, ", "))
}
