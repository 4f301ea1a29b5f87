package runner

import (
	"context"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// operation works out what Pulumi is asked to do, and then calls the action that does it for this kind of run.
type operation struct {
	request   *protocol.Request
	workspace *workspace
	engine    *engine
	planner   *planner
	applier   *applier
	editor    *editor
	log       *runlog.Log
	secrets   *mask.Set
}

// work has the arguments of an action.
type work struct {
	op pulumi.Operation
	// plan is the approved plan that the operation must follow, or nil.
	plan *v1.Plan
	// state is the state as the run found it, before any recovery.
	state *pulumi.State
	// resources has the URNs of the resources that a StackOperation names.
	resources []string
}

// action is the part of a run in which the kinds of run differ. Its result says how far it got, even if it also returns an error.
type action func(context.Context, work) (operationResult, error)

// actionFor returns the action for a kind of run, or nil for a kind that this release does not know.
func (o *operation) actionFor(kind protocol.KindName) action {
	switch kind {
	case protocol.KindUpdate, protocol.KindFinalize, protocol.KindExpiry, protocol.KindOperationUpdate, protocol.KindOperationRefresh:
		return o.applier.apply
	case protocol.KindPlanAndUpdate:
		return o.applier.planAndApply
	case protocol.KindPlan, protocol.KindPullRequest, protocol.KindOperationPlan:
		return o.planner.makePlan
	case protocol.KindPreview:
		return o.planner.preview
	case protocol.KindOperationPreview, protocol.KindPersonal:
		return o.planner.previewUpdate
	case protocol.KindDriftCheck:
		return o.checkDrift
	case protocol.KindOperationList:
		return o.listResources
	case protocol.KindOperationEdit:
		return o.editor.edit
	case protocol.KindOperationEditPlan:
		return o.editor.planEdit
	case protocol.KindRecovery:
		// The recover phase, which comes before every action, has done all that a recovery run is for.
		return func(context.Context, work) (operationResult, error) { return operationResult{}, nil }
	}
	return nil
}

// define turns the run's request into the work for the run's action.
func (o *operation) define(ctx context.Context, state *pulumi.State) (work, error) {
	defined := work{
		op:    pulumi.Operation{Type: o.request.Operation, Options: o.request.Options},
		plan:  o.request.Plan,
		state: state,
	}
	if o.workspace.project.withoutProgram {
		// There is no program to run, so --run-program is dropped. A destroy then refuses to delete a resource that has a hook,
		// but still deletes the others.
		defined.op.RunProgram = false
	}
	if o.request.StackOperation == nil {
		return defined, nil
	}
	return o.narrowToStackOperation(ctx, defined, o.request.StackOperation)
}

// carryOut runs the action for the run's kind.
func (o *operation) carryOut(ctx context.Context, w work) (operationResult, error) {
	act := o.actionFor(o.request.Kind().Name)
	if act == nil {
		return operationResult{},
			failure.Final(v1.ReasonUpdateFailed, "This runner does not know runs of the purpose %q.", o.request.Purpose)
	}
	if !w.op.ExpectNoRefreshChanges {
		return act(ctx, w)
	}
	driftCheck, err := o.expectNoDrift(ctx, w)
	if err != nil {
		return driftCheck, err
	}
	result, err := act(ctx, w)
	result.changes = latestChanges(driftCheck.changes, result.changes)
	return result, err
}

// listResources lists the resources in the state, for `stackjob resources`.
func (o *operation) listResources(_ context.Context, w work) (operationResult, error) {
	resources := []protocol.Resource{}
	for _, urn := range w.state.URNs() {
		resource := w.state.Resources[urn]
		resources = append(resources, protocol.Resource{
			URN:            protocol.ShowURN(urn, o.secrets.String),
			ID:             o.secrets.String(resource.ID),
			Protect:        resource.Protect,
			RetainOnDelete: resource.RetainOnDelete,
		})
	}
	return operationResult{resources: resources}, nil
}
