package runner

import (
	"context"
	"errors"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// errPending has no advice of its own: the Stack's condition gives it.
var errPending = failForGood(v1.ReasonPendingOperations,
	"A create was interrupted, and its resource may exist. Going on could duplicate it or leave it behind.")

// recover settles the operations that an earlier run left unfinished. Left to itself, Pulumi
// only warns about them, and creates the resource of a pending create again.
func (r *run) recover(ctx context.Context, state *pulumi.State) error {
	if r.request.ReadOnly() {
		return nil
	}
	r.adopted = adoptedIn(state)
	pending := union(pendingIn(state), r.unlisted())
	if len(pending) == 0 && r.request.Purpose != v1.PurposeRecover {
		r.result.Inspected = true
		return nil
	}
	r.mendHelm(ctx, state)

	// The refresh also takes the lock. Before that, what looks pending may be someone's update in flight.
	if err := r.refresh(ctx, state, pending, false); err != nil {
		return err
	}
	state, err := r.cli.Export(ctx, false)
	if err != nil {
		return err
	}
	creates := slices.DeleteFunc(union(pendingIn(state), r.unlisted()), func(op v1.PendingOperation) bool { return op.Type != v1.PendingCreate })
	creates = without(creates, r.adoptInstalls(ctx, state))
	if ctx.Err() != nil { // the next run may yet adopt what this one would ask about
		return context.Cause(ctx)
	}
	r.result.Inspected, r.result.PendingOperations = true, creates
	if r.request.Purpose == v1.PurposeRecover && len(creates) > 0 {
		return nil
	}
	return r.resolve(ctx, state, creates)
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
	_, err := r.do(ctx, op)
	return err
}

// resolve carries out the user's answer, and clears the state of its pending creates.
func (r *run) resolve(ctx context.Context, state *pulumi.State, creates []v1.PendingOperation) error {
	if len(unanswered(creates, r.request.Resolution)) > 0 {
		return errPending
	}
	for _, op := range creates {
		if err := r.importPending(ctx, state, op, r.request.Resolution.Import[op.URN]); err != nil {
			return err
		}
	}
	if len(state.Pending) > 0 {
		if err := r.refresh(ctx, state, nil, true); err != nil {
			return err
		}
	}
	r.result.PendingOperations = nil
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

func without(pending []v1.PendingOperation, urns []string) []v1.PendingOperation {
	return slices.DeleteFunc(pending, func(op v1.PendingOperation) bool { return slices.Contains(urns, op.URN) })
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
