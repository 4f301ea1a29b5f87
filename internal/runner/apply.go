package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/outputs"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const (
	// inspectTimeout bounds the reading of the state after an operation, which goes on even if the run was stopped.
	inspectTimeout = 10 * time.Minute
	// maxLeftoverURNs is how many resources the message of an incomplete destroy names.
	maxLeftoverURNs = 10
)

// applier carries out an update, a refresh, an import or a destroy, and then looks at what the operation has left.
type applier struct {
	// destroysRecordedState is set for the destroy of a deleted or expired Stack, which has to empty an entry of status.states.
	// It is not set for a destroy that the spec asks for in place of an update.
	destroysRecordedState bool
	leeway                protocol.Leeway
	// lifetime is a context that lasts even if the run is stopped, so that the state can still be read afterwards.
	lifetime context.Context
	engine   *engine
	planner  *planner
	helm     *helmRepair
	progress *progressWriter
	cli      pulumiCLI
	api      kubeAPI
	log      *runlog.Log
	secrets  *mask.Set
}

func (a *applier) apply(ctx context.Context, w work) (operationResult, error) {
	if w.plan != nil {
		return a.applyApproved(ctx, w)
	}
	return a.carryOut(ctx, w, true)
}

// carryOut runs the operation, and then finds out what it has left in the state, unless the CLI was killed. Before a destroy it
// uninstalls any half-installed Helm releases. anyValues is false if the properties must get exactly the values that a plan has.
func (a *applier) carryOut(ctx context.Context, w work, anyValues bool) (operationResult, error) {
	if err := a.helm.uninstallHalfInstalled(ctx, w.op); err != nil {
		return operationResult{effect: touched}, err
	}

	ran := a.runInRounds(ctx, w, anyValues)
	if pulumi.WasKilled(ran.outcome) {
		a.secrets.Add(ran.report.IDsBesideSecrets...) // The state is not read to find out which of them are secret.
		pending := somePending(unlistedAfter(ran.report))
		return operationResult{changes: a.changesOf(ran), effect: killedMidway, pending: pending}, ran.outcome
	}

	ctx, cancel := context.WithTimeout(a.lifetime, inspectTimeout)
	defer cancel()
	result, err := a.inspect(ctx, w, ran.report, ran.outcome)
	// The changes are masked last, because inspect learns of more secrets.
	result.changes = a.changesOf(ran)
	result.refused = ran.refused
	return result, err
}

func (a *applier) changesOf(ran rounds) *changes {
	shown := changesIn(ran.report, ran.outcome, a.secrets)
	if ran.outcome != nil {
		shown.callOff()
	}
	return shown
}

// inspect finds out what an operation has left: the pending operations after a failure, whether a destroy has emptied the state, and the
// outputs of an update. It also has the run mask the new IDs that contain a secret. outcome is the error of Pulumi's operation. The
// returned error is the one that the run ends with, and may be set although outcome is nil, as after an incomplete destroy.
func (a *applier) inspect(ctx context.Context, w work, report *pulumi.Report, outcome error) (operationResult, error) {
	stateInClear := maskSecretIDs(ctx, report.IDsBesideSecrets, a.cli, a.secrets, a.log)
	switch {
	case outcome != nil && !report.Touched && !report.Incomplete:
		return operationResult{effect: untouched}, outcome
	case outcome != nil:
		return a.inspectFailure(ctx, w.op, report), outcome
	case w.op.Type == v1.OperationDestroy:
		return a.inspectDestroy(ctx, w.op, report)
	}

	result := operationResult{effect: touched}
	if w.op.Type == v1.OperationUp {
		result.outputs, result.outputsProblem = a.readOutputs(ctx, w.op, report)
	}
	// A state gets its identity when the stack's own resource is created, and keeps it. So only a first update has to read it.
	if w.state.Root == "" {
		result.after = a.readNewIdentity(ctx, stateInClear)
	}
	return result, nil
}

// readNewIdentity describes the state after its first update, which has given the state its identity. The argument is the state if the
// caller has read it since that update. If it is nil, the state is read here, and the result is nil if that fails.
func (a *applier) readNewIdentity(ctx context.Context, state *pulumi.State) *protocol.SeenState {
	if state != nil {
		return describeContents(state, nil)
	}
	state, err := a.cli.Export(ctx, false)
	if err != nil {
		a.log.Say("the state cannot be read, so the next run will learn its identity: %v", err)
		return nil
	}
	return describeContents(state, nil)
}

// readBack reads the state after an operation that may have changed resources, and works out which operations are pending now. First it
// repairs any Helm releases that a crashed provider was working on.
func (a *applier) readBack(ctx context.Context, report *pulumi.Report) (operationResult, *pulumi.State, error) {
	repaired := a.helm.repairAfterCrash(ctx, report)
	unlisted := slices.DeleteFunc(unlistedAfter(report), func(op v1.PendingOperation) bool { return slices.Contains(repaired, op.URN) })
	state, err := a.cli.Export(ctx, false)
	if err != nil {
		return operationResult{effect: touched, pending: somePending(unlisted)}, nil, err
	}
	pending := protocol.JoinPending(pendingIn(state), unlisted)
	return operationResult{effect: touched, pending: allPending(pending), after: describeContents(state, pending)}, state, nil
}

// inspectFailure reads the state after an operation that failed when it may have begun to change resources. The result lists the pending
// operations, and says whether anything may have changed.
func (a *applier) inspectFailure(ctx context.Context, op pulumi.Operation, report *pulumi.Report) operationResult {
	result, state, err := a.readBack(ctx, report)
	// A first update that failed without creating anything counts as untouched. Deleting its Stack then needs no destroy,
	// which could well fail for the same reason as the update.
	if err == nil && op.Type != v1.OperationDestroy && state.Bare() && len(result.pending.list) == 0 {
		result.effect = untouched
	}
	return result
}

// inspectDestroy reads the state after a destroy that Pulumi calls a success, and fails if the state has pending operations, or resources
// that were meant to go. If the state is empty, it also removes the stack from the backend if op.Remove asks for that.
func (a *applier) inspectDestroy(ctx context.Context, op pulumi.Operation, report *pulumi.Report) (operationResult, error) {
	result, state, err := a.readBack(ctx, report)
	switch {
	case err != nil:
		return result, failure.New(v1.ReasonDestroyIncomplete,
			"The destroy ended, but the state cannot be read to see that it is empty: %v", err)
	case len(result.pending.list) > 0:
		return result, errPending
	case len(state.Resources) > 0:
		return result, a.judgeLeftovers(op, state.URNs())
	}

	// The empty set makes the run clear the outputs Secret. For a deleted or expired Stack the operator clears it instead, and the run is
	// not allowed to write that Secret.
	if !a.destroysRecordedState {
		result.outputs = outputs.New()
	}
	if op.Remove {
		if err := a.cli.RemoveStack(ctx); err != nil {
			return result, fmt.Errorf("the stack is empty, but cannot be removed: %w", err)
		}
	}
	return result, nil
}

// judgeLeftovers returns the failure of a destroy that has left resources in the state, or nil if it was meant to leave them.
func (a *applier) judgeLeftovers(op pulumi.Operation, left []string) error {
	named := strings.Join(left[:min(len(left), maxLeftoverURNs)], ", ")
	message := fmt.Sprintf("The destroy ended with %d resource(s) still in the state: %s", len(left), named)
	switch {
	case len(op.Targets) == 0:
		return failure.New(v1.ReasonDestroyIncomplete, "%s", message)
	case a.destroysRecordedState:
		return failure.Final(v1.ReasonDestroyIncomplete, "%s. It was limited by spec.updateTemplate.spec.target.", message)
	}
	// The spec asks for a destroy of some resources only, in place of an update, and that is done.
	return nil
}
