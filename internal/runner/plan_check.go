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

// This file has what a run does between its preview and its update, so that the update does only what a plan shows. To "hold" an update
// to a plan is to pass the plan file to `pulumi up --plan`, which stops at any step or value that the file does not have.

// heldPlanFile is the file that is passed to `pulumi up --plan`. It is a copy of ownPlanFile or approvedPlanFile in which some or all of
// the values are marked as unknown, so that Pulumi accepts any value there.
const heldPlanFile = protocol.PrivateDir + "/held-plan.json"

// preview is a preview that the run has made of its operation.
type preview struct {
	report *pulumi.Report
	shown  *changes
}

// isHarmless reports whether a preview has no destructive step other than the allowed steps. A step is destructive if it may lose a
// resource or removes a safeguard such as protect. It is false if an event could not be read, since a step may then be missing.
func (p preview) isHarmless(allowed []*pulumi.Step) bool {
	for _, step := range p.report.Steps {
		isSame := func(other *pulumi.Step) bool { return other.Op == step.Op && other.URN == step.URN }
		if v1.Destructive(step.Op) && !slices.ContainsFunc(allowed, isSame) {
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

// hold returns the operation, set up so that Pulumi allows only the steps and the values of the approved plan. With anyValues it allows
// the steps of the preview that the run has just made, whatever values the changed properties get. It writes heldPlanFile for that.
func (p *planner) hold(op pulumi.Operation, checked preview, anyValues bool) (pulumi.Operation, error) {
	op.Previewed = checked.report
	if op.Type != v1.OperationUp { // Pulumi has plan files only for updates
		return op, nil
	}
	op.Plan = p.root.path(heldPlanFile)
	if anyValues {
		return op, pulumi.LoosenPlan(p.root.path(ownPlanFile), op.Plan, true)
	}
	// If the program now gives other values, the update previews itself first, so that Pulumi can refuse it before any change. The runner
	// does not refuse it, because a value that differs is not always a violation, as under ignoreChanges.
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
