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

// errPending has no advice of its own: the Stack's condition gives it.
var errPending = failForGood(v1.ReasonPendingOperations,
	"A create was interrupted, and its resource may exist. Going on could duplicate it or leave it behind.")

// unlocking runs a command that takes the stack's lock. If every holder is a run of this Stack
// that is proven dead, it removes their locks and runs the command again.
func (r *run) unlocking(ctx context.Context, attempt func() (began bool, err error)) error {
	for mayUnlock := true; ; mayUnlock = false {
		began, err := attempt()
		command, ran := errors.AsType[*pulumi.Error](err)
		if !ran || began { // once the engine runs, the program could print anything
			return err
		}
		conflict := pulumi.ParseConflict(command.Stderr)
		if conflict == nil {
			return err
		}
		if !mayUnlock || len(conflict.Locks) == 0 || slices.ContainsFunc(conflict.Locks, r.heldByStranger) {
			return fail(v1.ReasonUpdateConflict, "Someone else holds the stack, and their lock is left alone. %v", err)
		}
		r.say("removing the lock of %s, which is dead", conflict.Locks[0].Hostname)
		if err := r.cli.RemoveLocks(ctx); err != nil {
			return err
		}
	}
}

// heldByStranger holds unless the lock is a dead run's. A pod's own name is proof enough. Any
// other hostname, such as the node's, may be shared, and the state and the time have to fit too.
func (r *run) heldByStranger(lock pulumi.Lock) bool {
	return !slices.ContainsFunc(r.request.DeadRuns, func(dead v1.DeadRun) bool {
		return dead.Hostname == lock.Hostname && (dead.Hostname == dead.Pod || (dead.StateID == r.stateID && during(dead, lock.Taken, 0)))
	})
}

func during(dead v1.DeadRun, at time.Time, slack time.Duration) bool {
	return !at.Before(dead.Since.Add(-slack)) && !at.After(dead.Until.Add(slack))
}

// recover settles the operations that an earlier run left unfinished. Left to itself, Pulumi
// only warns about them, and creates the resource of a pending create again.
func (r *run) recover(ctx context.Context, state *pulumi.State) error {
	if r.request.ReadOnly() {
		return nil
	}
	pending := union(pendingIn(state), r.unlisted())
	if len(pending) == 0 && r.request.Purpose != v1.PurposeRecover {
		r.result.Inspected = true
		return nil
	}
	redone := r.mendHelm(ctx, state)

	// The refresh also takes the lock. Before that, what looks pending may be someone's update in flight.
	if err := r.refresh(ctx, state, pending, false); err != nil {
		return err
	}
	state, err := r.cli.Export(ctx, false)
	if err != nil {
		return err
	}
	creates := slices.DeleteFunc(union(pendingIn(state), r.unlisted()), func(op v1.PendingOperation) bool { return op.Type != v1.PendingCreate })
	r.result.Inspected, r.result.PendingOperations = true, creates
	if r.request.Purpose == v1.PurposeRecover {
		return nil
	}
	return r.resolve(ctx, state, creates, redone)
}

// refresh reads the resources of pending updates and deletes. With none, it reads only the
// stack's own resource, and leaves everything else as the state has it.
func (r *run) refresh(ctx context.Context, state *pulumi.State, pending []v1.PendingOperation, clearCreates bool) error {
	op := pulumi.Operation{Type: v1.OperationRefresh, ClearPendingCreates: clearCreates}
	op.Message = "Recovery by run " + r.request.Run
	if state.Root != "" {
		op.Targets = []string{state.Root}
	}
	for _, unfinished := range pending {
		if unfinished.Type != v1.PendingCreate && state.Resources[unfinished.URN] != nil {
			op.Targets = append(op.Targets, unfinished.URN)
		}
	}
	_, err := r.engine(ctx, func() (*pulumi.Report, error) { return r.cli.Do(ctx, op) })
	return err
}

// resolve carries out the user's answer. The URNs in redone need none: making them again
// duplicates nothing. They stay pending until the update is seen to have made them.
func (r *run) resolve(ctx context.Context, state *pulumi.State, creates []v1.PendingOperation, redone []string) error {
	var awaited, asked []v1.PendingOperation
	for _, op := range creates {
		if slices.Contains(redone, op.URN) && !r.request.Resolution.Answers(op.URN) {
			op.Unlisted = true
			awaited = append(awaited, op)
		} else {
			asked = append(asked, op)
		}
	}
	if len(unanswered(asked, r.request.Resolution)) > 0 {
		return errPending
	}
	for _, op := range asked {
		if err := r.importPending(ctx, state, op, r.request.Resolution.Import[op.URN]); err != nil {
			return err
		}
	}
	if len(state.Pending) > 0 {
		if err := r.refresh(ctx, state, nil, true); err != nil {
			return err
		}
	}
	r.result.PendingOperations = awaited
	return nil
}

// importPending uses `pulumi import`, which fails on a wrong ID. The refresh flag that is meant
// for this drops the pending entry and imports nothing, so the resource is then created again.
func (r *run) importPending(ctx context.Context, state *pulumi.State, op v1.PendingOperation, id string) error {
	existing := state.Resources[op.URN]
	switch {
	case id == "" || (existing != nil && existing.ID == id):
		return nil
	case existing != nil:
		return failForGood(v1.ReasonPendingOperations, "%s cannot be imported: the state has it already, with the ID %s. If %s is "+
			"a second resource, as an interrupted replacement leaves, delete it by hand. Then answer with a discard.", op.URN, existing.ID, id)
	}
	r.say("importing %s as %s", id, op.URN)
	_, err := r.engine(ctx, func() (*pulumi.Report, error) { return r.cli.Import(ctx, op, id) })
	if why, known := errors.AsType[*failure](err); known && why.reason == v1.ReasonUpdateFailed {
		return fail(v1.ReasonPendingOperations, "%s cannot be imported with the ID %s; correct the annotation %s. %v",
			op.URN, id, v1.AnnotationResolvePending, err)
	}
	return err
}

// unlisted returns the pending operations that only the Stack's status knows of.
func (r *run) unlisted() []v1.PendingOperation {
	return slices.DeleteFunc(slices.Clone(r.request.Pending), func(op v1.PendingOperation) bool { return !op.Unlisted })
}

func unanswered(pending []v1.PendingOperation, resolution *v1.Resolution) []v1.PendingOperation {
	return slices.DeleteFunc(slices.Clone(pending), func(op v1.PendingOperation) bool {
		return op.Type != v1.PendingCreate || resolution.Answers(op.URN)
	})
}

// pendingIn lists a state's pending operations. A provider or a component is nothing in a cloud,
// so an interrupted create of one asks nothing of the user.
func pendingIn(state *pulumi.State) []v1.PendingOperation {
	var pending []v1.PendingOperation
	for _, op := range state.Pending {
		entry := op.Resource.Pending(op.Type)
		if entry.Type == v1.PendingCreate && entry.Provider == "" {
			entry.Type = "registering"
		}
		pending = append(pending, entry)
	}
	return pending
}

// union joins lists of pending operations, keeping the first of each URN and type.
func union(lists ...[]v1.PendingOperation) []v1.PendingOperation {
	var all []v1.PendingOperation
	for _, op := range slices.Concat(lists...) {
		if len(all) < protocol.MaxPending && !slices.ContainsFunc(all, func(o v1.PendingOperation) bool { return o.URN == op.URN && o.Type == op.Type }) {
			all = append(all, op)
		}
	}
	return all
}
