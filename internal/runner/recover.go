package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	pending := protocol.JoinPending(pendingIn(state), protocol.Unlisted(r.request.Pending))
	if len(pending) == 0 && r.request.Purpose != v1.PurposeRecover {
		r.result.Inspected = true
		return nil
	}
	r.mendHelm(ctx, state, pending)

	// The refresh also takes the lock. Before that, what looks pending may be someone's update in flight.
	if err := r.refresh(ctx, state, pending, false); err != nil {
		return err
	}
	state, err := r.cli.Export(ctx, false)
	if err != nil {
		return err
	}
	adopted, unadopted := r.adoptInstalls(ctx, state)
	if ctx.Err() != nil { // the next run may yet adopt what this one would ask about
		return context.Cause(ctx)
	}
	creates := slices.DeleteFunc(protocol.JoinPending(pendingIn(state), protocol.Unlisted(r.request.Pending)), func(op v1.PendingOperation) bool {
		return op.Type != v1.PendingCreate || slices.Contains(adopted, op.URN)
	})
	r.result.Inspected, r.result.PendingOperations = true, creates
	switch {
	case r.request.Purpose == v1.PurposeRecover && len(creates) > 0:
		return nil
	case len(unanswered(creates, r.request.Resolution)) > 0:
		return cmp.Or[error](unadopted, errPending)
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
	var unread []v1.PendingOperation
	for _, unfinished := range pending {
		if unfinished.Type != v1.PendingCreate && state.Resources[unfinished.URN] != nil {
			unfinished.Unlisted = true
			op.Targets, unread = append(op.Targets, unfinished.URN), append(unread, unfinished)
		}
	}
	// The engine drops them from the state at its first write, read or not.
	if len(unread) > 0 {
		if err := r.api.editRecord(ctx, func(cm *corev1.ConfigMap) { protocol.WriteUnread(cm, unread) }); err != nil {
			r.say("if this pod is killed now, the next run will not know what to refresh: %v", err)
		}
	}
	report, err := r.do(ctx, op)
	if err != nil && report.Began && len(unread) > 0 {
		r.result.PendingOperations = unread
	}
	return err
}

// resolve carries out the user's answer, and clears the state of its pending creates.
func (r *run) resolve(ctx context.Context, state *pulumi.State, creates []v1.PendingOperation) error {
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

func (r *run) importPending(ctx context.Context, state *pulumi.State, op v1.PendingOperation, id string) error {
	existing := state.Resources[op.URN]
	switch {
	case id == "" || (existing.Live() && existing.ID == id):
		return nil
	case existing.Live():
		return failForGood(v1.ReasonPendingOperations, "%s cannot be imported: the state has it already, with the ID %s. If %s is "+
			"a second resource, as an interrupted replacement leaves, delete it by hand. Then answer with a discard.", op.URN, existing.ID, id)
	}
	err := r.importOver(ctx, state, op, id)
	if why, known := errors.AsType[*failure](err); known && why.reason == v1.ReasonUpdateFailed {
		return fail(v1.ReasonPendingOperations, "%s cannot be imported with the ID %s; correct the annotation %s. %v",
			op.URN, id, v1.AnnotationResolvePending, err)
	}
	return err
}

// importOver uses `pulumi import`, which fails on a wrong ID. The refresh flag that is meant
// for this drops the pending entry and imports nothing, so the resource is then created again.
//
// The entry of a deleted predecessor gets a name that the program lacks, so the next operation drops it.
func (r *run) importOver(ctx context.Context, state *pulumi.State, op v1.PendingOperation, id string) error {
	r.say("importing %s as %s", id, op.URN)
	_, name := protocol.SplitURN(op.URN)
	replaces, suffix := state.Resources[op.URN] != nil, "-replaced-in-"+r.request.Run
	if replaces {
		if err := r.cli.Rename(ctx, op.URN, name+suffix); err != nil {
			return err
		}
	}
	report, err := r.engine(ctx, func() (*pulumi.Report, error) { return r.cli.Import(ctx, op, id) })
	if err != nil && replaces && report.Changes["import"] == 0 {
		if undoErr := r.cli.Rename(r.guard.alive, op.URN+suffix, name); undoErr != nil {
			r.say("%s stays in the state as %s: %v", name, name+suffix, undoErr)
		}
	}
	return err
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
