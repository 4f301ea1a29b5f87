package runner

import (
	"context"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// This file has what a run does between its preview and its update, to hold the update to a plan.

// heldPlanFile is the plan file that the update gets. It is a loosened copy of one of the others.
const heldPlanFile = protocol.PrivateDir + "/held-plan.json"

// preview is a preview that the run has made of its operation.
type preview struct {
	report *pulumi.Report
	shown  *changes
}

// isHarmless reports whether a preview is known to have no step that may lose a resource, other than the allowed steps.
func (p preview) isHarmless(allowed []*pulumi.Step) bool {
	for _, step := range p.report.Steps {
		isAllowed := slices.ContainsFunc(allowed, func(other *pulumi.Step) bool { return other.Op == step.Op && other.URN == step.URN })
		if v1.Destructive(step.Op) && !isAllowed {
			return false
		}
	}
	return !p.report.Incomplete
}

// checkSteps previews the operation once more, and fails if the steps are no longer those of the approved plan.
func (p *planner) checkSteps(ctx context.Context, w work) (preview, error) {
	checked, err := p.dryRun(ctx, w.op)
	if err != nil || p.hasPlannedSteps(checked.report, w.plan) {
		return checked, err
	}
	return checked, failure.New(v1.ReasonPlanChanged, "Plan %s is void, and nothing was changed: the changes are now different (%s).",
		w.plan.ID, protocol.DescribeChanges(checked.shown.counts))
}

func (p *planner) hasPlannedSteps(preview *pulumi.Report, plan *v1.Plan) bool {
	if isFirstReleasePlan(plan) {
		return matchesFirstReleasePlan(plan, p.workspace.stateID, preview)
	}
	planned, _, _ := strings.Cut(plan.Digest, digestSeparator)
	return p.stepsDigest(preview) == planned
}

// holdToSteps returns the operation, held to the steps of the preview that the run has just made, with any values.
func (p *planner) holdToSteps(op pulumi.Operation, checked preview) (pulumi.Operation, error) {
	op.Previewed = checked.report
	if op.Type != v1.OperationUp { // Pulumi has plan files only for updates
		return op, nil
	}
	op.Plan = p.root.path(heldPlanFile)
	return op, pulumi.LoosenPlan(p.root.path(ownPlanFile), op.Plan, true)
}

// holdToValues returns the operation, held to the steps and the values of the approved plan.
func (p *planner) holdToValues(op pulumi.Operation, checked preview) (pulumi.Operation, error) {
	op.Previewed = checked.report
	if op.Type != v1.OperationUp {
		return op, nil
	}
	op.Plan = p.root.path(heldPlanFile)
	// A value that differs is not always a violation, as under ignoreChanges. So Pulumi gets to judge it, in a preview of its own.
	op.PreviewFirst = !checked.report.RepeatsValues(p.approvedFingerprints)
	return op, pulumi.LoosenPlan(p.root.path(approvedPlanFile), op.Plan, false)
}

// planChanged returns the failure that makes the operator plan again. If the plan has no changes, it is an ordinary failure instead,
// which is retried with backoff: such a plan needs no approval, so a program that always violates it would be run without a pause.
func planChanged(plan *v1.Plan, detail string) error {
	if plan == nil || len(plan.Changes) == 0 {
		return failure.New(v1.ReasonUpdateFailed, "%s", detail)
	}
	return failure.New(v1.ReasonPlanChanged, "Plan %s is void, and nothing was changed. %s", plan.ID, detail)
}
