package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// editor carries out the StackOperations that change the state or its lock without Pulumi's engine:
// protect, unprotect, forget, rename, restore and unlock.
type editor struct {
	request   *protocol.Request
	root      rootDir
	workspace *workspace
	locks     *stackLocks
	parts     *secretParts
	cli       pulumiCLI
	log       *runlog.Log
	secrets   *mask.Set
}

// edit is a change that has been checked against the state, but not made yet.
type edit struct {
	steps []protocol.Step
	// assumptions are the facts, other than the steps, that an approval of the edit depends on,
	// such as the time at which a lock was taken. If any of them changes, the approval is void.
	assumptions []string
	// write makes the change with a single command, so a kill leaves either the old state or the new one.
	write func(context.Context) error
	// after describes the state once the edit is made. It is set only by a restore, which replaces the whole state.
	after *protocol.SeenState
}

// planEdit is the action that works out an edit without making it, so that a person can approve it.
func (e *editor) planEdit(ctx context.Context, w work) (operationResult, error) {
	prepared, err := e.prepare(ctx, w)
	if err != nil {
		return operationResult{}, err
	}
	return operationResult{changes: e.show(prepared, protocol.StepPlanned), planDigest: e.digest(prepared, w)}, nil
}

// edit is the action that keeps a copy of the state, and then makes an edit.
func (e *editor) edit(ctx context.Context, w work) (operationResult, error) {
	prepared, err := e.prepare(ctx, w)
	if err != nil {
		return operationResult{}, err
	}
	result := operationResult{changes: e.show(prepared, protocol.StepPlanned)}
	if w.plan != nil && w.plan.Digest != e.digest(prepared, w) {
		return result,
			failure.New(v1.ReasonPlanChanged, "Plan %s is void, and nothing was changed: the state is different now.", w.plan.ID)
	}
	if len(prepared.steps) == 0 {
		return result, nil
	}

	if e.request.StackOperation.Verb == opv1.VerbUnlock {
		// Removing a lock leaves the state as it is, so it needs no copy.
		err = prepared.write(ctx)
	} else {
		result.effect, err = e.backUpAndWrite(ctx, prepared)
	}
	if err != nil {
		return result, err
	}
	result.changes = e.show(prepared, protocol.StepDone)
	result.after = prepared.after
	return result, nil
}

func (e *editor) backUpAndWrite(ctx context.Context, prepared edit) (effect, error) {
	if err := e.backUp(ctx); err != nil {
		return untouched, err
	}
	err := e.locks.run(ctx, func() (bool, error) { return false, prepared.write(ctx) })
	if err != nil && !pulumi.WasKilled(err) {
		return untouched, err
	}
	return touched, err
}

// prepare checks the StackOperation against the state, and works out what it would change.
func (e *editor) prepare(ctx context.Context, w work) (edit, error) {
	stackOp := e.request.StackOperation
	switch stackOp.Verb {
	case opv1.VerbUnlock:
		return e.prepareUnlock(ctx, stackOp)
	case opv1.VerbRestore:
		return e.prepareRestore(ctx, stackOp, w.state)
	case opv1.VerbRename:
		return e.prepareRename(w.state, w.resources[0], stackOp.Name)
	case opv1.VerbForget:
		return e.prepareForget(ctx, w)
	}
	return e.prepareProtection(ctx, w, stackOp.Verb)
}

// digest identifies an edit for its approval. It includes the IDs of the resources,
// so that the approval is void if a resource has been replaced since the plan.
func (e *editor) digest(prepared edit, w work) string {
	parts := append([]string{e.workspace.stateID}, prepared.assumptions...)
	for _, step := range prepared.steps {
		parts = append(parts, step.Op, step.URN, step.From)
	}
	for _, urn := range w.resources {
		parts = append(parts, w.state.Resources[urn].ID)
	}
	return v1.Digest(parts...)
}

func (e *editor) show(prepared edit, progress protocol.StepState) *changes {
	shown := &changes{steps: []protocol.Step{}}
	for _, step := range prepared.steps {
		step.State = progress
		step.URN = e.secrets.String(step.URN)
		step.From = e.secrets.String(step.From)
		shown.add(step)
	}
	return shown
}

// prepareProtection returns the edit that protects or unprotects resources. It skips those that already have the wanted setting.
func (e *editor) prepareProtection(ctx context.Context, w work, verb opv1.Verb) (edit, error) {
	wanted := verb == opv1.VerbProtect
	urns := slices.DeleteFunc(slices.Clone(w.resources), func(urn string) bool { return w.state.Resources[urn].Protect == wanted })
	return e.prepareStateCommand(ctx, verb, string(verb), urns)
}

func (e *editor) prepareForget(ctx context.Context, w work) (edit, error) {
	for _, urn := range w.resources {
		staying := slices.DeleteFunc(w.state.URNs(), func(other string) bool {
			return slices.Contains(w.resources, other) || !w.state.Resources[other].DependsOn(urn)
		})
		if len(staying) > 0 {
			return edit{}, invalid(
				"These resources depend on %s. Forget them with it, or first take the dependency out of the program:%s",
				urn, listed(staying))
		}
	}
	return e.prepareStateCommand(ctx, opv1.VerbForget, "delete", w.resources)
}

// prepareStateCommand returns the edit that runs `pulumi state COMMAND URN...`. It fails if the image's CLI is too old for the command.
func (e *editor) prepareStateCommand(ctx context.Context, verb opv1.Verb, command string, urns []string) (edit, error) {
	prepared := edit{write: func(ctx context.Context) error { return e.cli.EditState(ctx, command, urns) }}
	for _, urn := range urns {
		prepared.steps = append(prepared.steps, protocol.Step{Op: string(verb), URN: urn})
	}
	switch {
	case len(urns) > 1:
		return prepared, requireCLI(ctx, e.cli, pulumi.WithManyEdits, "an edit of several resources")
	case verb == opv1.VerbProtect:
		return prepared, requireCLI(ctx, e.cli, pulumi.WithProtect, "protect")
	}
	return prepared, nil
}

func (e *editor) prepareRename(state *pulumi.State, urn, newName string) (edit, error) {
	_, oldName := protocol.SplitURN(urn)
	newURN := strings.TrimSuffix(urn, oldName) + newName
	if state.Resources[newURN] != nil {
		return edit{}, invalid("The state has %s already.", newURN)
	}
	return edit{
		steps: []protocol.Step{{Op: protocol.OpRename, URN: newURN, From: urn}},
		write: func(ctx context.Context) error { return e.cli.Rename(ctx, urn, newName) },
	}, nil
}

// prepareUnlock checks that every lock belongs to the holder that the StackOperation names or to a dead run,
// because the CLI can only remove all locks at once.
func (e *editor) prepareUnlock(ctx context.Context, stackOp *protocol.StackOperation) (edit, error) {
	if isCloud(e.workspace.backend) {
		return edit{}, invalid("Pulumi Cloud has no locks to remove. Cancel the update on its page there.")
	}
	locks, err := e.readLocks(ctx)
	if err != nil {
		return edit{}, err
	}
	prepared := edit{write: e.cli.RemoveLocks}
	for _, lock := range locks {
		if lock.Holder() != stackOp.Holder && !e.locks.belongsToDeadRun(lock) {
			return edit{}, invalid("%s holds a lock of the stack, and the operation names %s.", lock.Holder(), stackOp.Holder)
		}
		if lock.Taken.After(stackOp.Created) {
			return edit{}, invalid("%s took a lock after this operation was asked for, and so is not dead.", lock.Holder())
		}
		prepared.steps = append(prepared.steps, protocol.Step{Op: protocol.OpUnlock, URN: lock.Holder()})
		prepared.assumptions = append(prepared.assumptions, lock.Taken.UTC().String())
	}
	return prepared, nil
}

// readLocks lists the stack's locks. The CLI has no command for that, so readLocks tries to create the stack, although it exists
// already. `pulumi stack init` takes the lock first, and so fails either with a list of the locks or with "already exists".
func (e *editor) readLocks(ctx context.Context) ([]pulumi.Lock, error) {
	refusal, isCLIError := errors.AsType[*pulumi.Error](e.workspace.createStack(ctx))
	if !isCLIError {
		return nil, errors.New("the stack's locks cannot be read")
	}
	locks, locked := pulumi.ParseConflict(refusal.Stderr)
	switch {
	case len(locks) > 0:
		return locks, nil
	case !locked && strings.Contains(refusal.Stderr, "already exists"):
		return nil, nil
	}
	return nil, refusal
}
