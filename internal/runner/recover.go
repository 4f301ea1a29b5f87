package runner

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// errPending is the failure of a run that finds a pending create without an answer.
// It does not say how to answer, because the operator adds that to the Stack's condition.
var errPending = failure.Final(v1.ReasonPendingOperations,
	"A create was interrupted, and its resource may exist. Going on could duplicate it or leave it behind.")

// recovery deals with the pending operations that an earlier run has left. Pulumi by itself only warns about them,
// and creates the resource of a pending create a second time.
type recovery struct {
	request *protocol.Request
	// lifetime is a context that lasts even if the run is stopped, so that imports can still be undone.
	lifetime  context.Context
	workspace *workspace
	engine    *engine
	importer  *importer
	helm      *helmRepair
	cli       pulumiCLI
	api       kubeAPI
	log       *runlog.Log
	secrets   *mask.Set
}

// clearPending refreshes the resources of pending updates and deletes, and applies a person's answer to the pending creates.
// It fails if a create has no answer. It returns the operations that are still pending, or nil if it has not found out which they are.
func (r *recovery) clearPending(ctx context.Context, state *pulumi.State) (*pendingOperations, error) {
	kind := r.request.Kind()
	if !kind.TakesLock() {
		return nil, nil
	}
	isRecoveryRun := kind.Yields == protocol.YieldsCleanup
	r.helm.noteHalfInstalled(state)
	unlisted, withoutRealURN, err := r.unlistedPending(ctx, state)
	if err != nil {
		return nil, err
	}
	pending := protocol.JoinPending(pendingIn(state), unlisted)
	if len(pending) == 0 && !isRecoveryRun {
		return allPending(nil), nil
	}
	if kind.Name == protocol.KindPlanAndUpdate { // the cleanup needs approval, so the run will end as a plan that shows it
		return nil, nil
	}
	r.helm.repairUpgrades(ctx, state, pending)

	// The refresh takes the stack's lock, which proves that the pending operations are not those of someone's update in progress.
	if unread, err := r.refreshPending(ctx, state, pending); err != nil {
		return unread, err
	}
	if err := r.undoImports(ctx, unlisted); err != nil {
		return nil, err
	}
	state, err = r.cli.Export(ctx, false)
	if err != nil {
		return nil, err
	}
	repaired, helmErr := r.helm.repairInstalls(ctx, state)
	if ctx.Err() != nil {
		// The run was stopped. It reports no creates for a person to answer, since the next run may still repair their releases.
		return nil, context.Cause(ctx)
	}

	creates := slices.DeleteFunc(protocol.JoinPending(pendingIn(state), unlisted), func(op v1.PendingOperation) bool {
		return op.Type != v1.PendingCreate || slices.Contains(repaired, op.URN)
	})
	if isRecoveryRun && len(creates) > 0 {
		// A recovery run only reports the creates. The next update or destroy applies the answer.
		return allPending(creates), nil
	}
	if hasUnansweredCreate(creates, r.request.Resolution, r.secrets) {
		if helmErr != nil {
			return allPending(creates), helmErr
		}
		return allPending(creates), errPending
	}
	left, err := r.applyAnswer(ctx, state, creates, withoutRealURN)
	return allPending(left), err
}

// unlistedPending returns the pending operations that only the status remembers: see withRealURNs.
func (r *recovery) unlistedPending(ctx context.Context, state *pulumi.State) (unlisted, withoutRealURN []v1.PendingOperation, err error) {
	retained, err := r.workspace.retained.hiddenURNs(ctx, r.request.Pending)
	if err != nil {
		return nil, nil, err
	}
	// The secrets in the retained URNs must stay masked, even if they have been rotated and this run was not given them.
	for _, urns := range retained {
		r.secrets.Add(urns.Secrets...)
	}
	unlisted, withoutRealURN = withRealURNs(r.request.Pending, retained, state, r.secrets)
	return unlisted, withoutRealURN, nil
}

// refreshPending reads the resources of pending updates and deletes from the cloud.
// If the refresh fails halfway, it returns those operations, which the state may no longer list.
func (r *recovery) refreshPending(ctx context.Context, state *pulumi.State, pending []v1.PendingOperation) (*pendingOperations, error) {
	refresh := r.minimalRefresh(state)
	var unread []v1.PendingOperation
	for _, op := range pending {
		if op.Type != v1.PendingCreate && state.Resources[op.URN] != nil {
			op.Unlisted = true
			unread = append(unread, op)
			refresh.Targets = append(refresh.Targets, op.URN)
		}
	}
	// A refresh drops the pending operations from the state with its first write, before it has read their resources.
	// So they are saved in the logbook first, in case this pod is killed in between.
	if len(unread) > 0 {
		if err := r.noteInLogbook(ctx, unread); err != nil {
			r.log.Say("if this pod is killed now, the next run will not know what to refresh: %v", err)
		}
	}
	report, err := r.engine.do(ctx, refresh)
	if err != nil && report.Began && len(unread) > 0 {
		return somePending(unread), err
	}
	return nil, err
}

// minimalRefresh returns a refresh that reads only the stack's root resource. A refresh without --target would read every resource.
func (r *recovery) minimalRefresh(state *pulumi.State) pulumi.Operation {
	refresh := pulumi.Operation{Type: v1.OperationRefresh}
	refresh.Message = recoveryMessage(r.request.Run)
	if state.Root != "" {
		refresh.Targets = []string{state.Root}
	}
	return refresh
}

// recoveryMessage is the message that the operations of a recovery have in the stack's history.
func recoveryMessage(run string) string { return "Recovery by run " + run }

// noteInLogbook writes pending operations to the run's ConfigMap. If the pod is killed, the operator moves them into the status.
func (r *recovery) noteInLogbook(ctx context.Context, pending []v1.PendingOperation) error {
	shown := showPending(pending, r.secrets)
	return r.api.EditLogbook(ctx, func(cm *corev1.ConfigMap) { protocol.WriteUnread(cm, shown) })
}
