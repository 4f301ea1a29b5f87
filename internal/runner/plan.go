package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

const (
	// ownPlanFile is written by this run's preview. approvedPlanFile is the plan of an earlier run, which this run has to follow.
	ownPlanFile      = protocol.PrivateDir + "/own-plan.json"
	approvedPlanFile = protocol.PrivateDir + "/plan.json"

	// A plan's digest has two parts with this separator between them: a digest of the steps, and one of the pending operations.
	// They are apart because the pending operations are checked before the recover phase, and the steps after it.
	digestSeparator = "-"
)

// planner makes previews and plans, and holds an operation to the plan that was approved for it (plan_check.go).
type planner struct {
	root      rootDir
	workspace *workspace
	engine    *engine
	parts     *secretParts
	cli       pulumiCLI
	secrets   *mask.Set

	// approvedFingerprints is set by loadApproved.
	approvedFingerprints map[string]protocol.Fingerprint
}

// preview is the action of a Stack that previews in place of updating.
func (p *planner) preview(ctx context.Context, w work) (operationResult, error) {
	report, err := p.engine.do(ctx, w.op)
	return operationResult{changes: changesIn(report, err, p.secrets)}, err
}

// previewUpdate is the action of `stackjob preview`. It shows all that a plan would show, but stores no plan.
func (p *planner) previewUpdate(ctx context.Context, w work) (operationResult, error) {
	w.op.Type = v1.OperationUp
	made, err := p.dryRun(ctx, w.op)
	return operationResult{changes: made.shown}, err
}

// makePlan previews the operation, and stores the plan for the run that follows its approval.
func (p *planner) makePlan(ctx context.Context, w work) (operationResult, error) {
	made, err := p.dryRun(ctx, w.op)
	if err != nil {
		return operationResult{changes: made.shown}, err
	}
	return p.store(ctx, w, made)
}

// store makes a plan of the preview that the run has just made.
func (p *planner) store(ctx context.Context, w work, made preview) (result operationResult, err error) {
	result.changes = made.shown
	// The approved run will first clean up the pending operations, so the plan shows that too.
	pending, err := p.readPending(ctx)
	if err != nil {
		return result, err
	}
	for _, op := range pending {
		made.shown.add(protocol.Step{Op: protocol.OpRecover, State: protocol.StepPlanned, URN: p.secrets.String(op.URN)})
	}
	result.planDigest = p.stepsDigest(made.report) + digestSeparator + pendingDigest(pending)
	if w.op.Type == v1.OperationUp {
		result.planParts, err = p.storePlanFile(ctx, made.report.Fingerprints())
	}
	return result, err
}

// dryRun previews an operation. For an update it also writes ownPlanFile, which Pulumi cannot do for other operations.
func (p *planner) dryRun(ctx context.Context, op pulumi.Operation) (preview, error) {
	op.DryRun = true
	if op.Type == v1.OperationUp {
		op.Plan = p.root.path(ownPlanFile)
		op.ListPlan = true
	}
	report, err := p.engine.do(ctx, op)
	shown := changesIn(report, err, p.secrets)
	if report.Incomplete {
		// The event that could not be read may have been a change, so the plan must not pass for one without changes.
		shown.count("unknown")
	}
	return preview{report: report, shown: shown}, err
}

func (p *planner) readPending(ctx context.Context) ([]v1.PendingOperation, error) {
	state, err := p.cli.Export(ctx, false)
	if err != nil {
		return nil, err
	}
	return pendingIn(state), nil
}

func (p *planner) stepsDigest(preview *pulumi.Report) string {
	return v1.Digest(p.workspace.stateID, preview.Digest())
}

func pendingDigest(pending []v1.PendingOperation) string {
	var parts []string
	for _, op := range pending {
		parts = append(parts, v1.Digest(op.URN, op.Type))
	}
	slices.Sort(parts)
	return v1.Digest(parts...)
}

// storePlanFile keeps the plan file in the run's Secrets, with the key that encrypts its secrets. It returns how many Secrets it took.
func (p *planner) storePlanFile(ctx context.Context, fingerprints map[string]protocol.Fingerprint) (parts int32, err error) {
	content, err := os.ReadFile(p.root.path(ownPlanFile))
	if err != nil {
		return 0, err
	}
	// The settings are read anew, because the preview makes a key if the stack had none.
	settings, err := p.workspace.loadSettings()
	if err != nil {
		return 0, err
	}
	saved := protocol.SavedPlan{Header: protocol.Current, Plan: content, Encryption: keyIn(settings), Fingerprints: fingerprints}
	packed, err := protocol.Pack(saved)
	if err != nil {
		return 0, err
	}
	return p.parts.write(ctx, "plan", protocol.PlanKey, packed)
}

// loadApproved writes the file of a plan to approvedPlanFile, and returns the key that encrypts its secrets. plan may be nil.
func (p *planner) loadApproved(ctx context.Context, plan *v1.Plan) (protocol.Encryption, error) {
	var noKey protocol.Encryption
	if plan == nil {
		return noKey, nil
	}
	if err := p.checkPending(ctx, plan); err != nil {
		return noKey, err
	}
	if plan.Parts == 0 {
		return noKey, nil
	}

	var secretNames []string
	for part := range plan.Parts {
		secretNames = append(secretNames, v1.PlanSecretName(plan.Run, part))
	}
	packed, err := p.parts.read(ctx, "plan", protocol.PlanKey, secretNames)
	if apierrors.IsNotFound(err) {
		return noKey, planChanged(plan, "Its Secret was deleted.")
	}
	if err != nil {
		return noKey, err
	}
	saved, err := protocol.Unpack[protocol.SavedPlan](packed)
	if err != nil {
		return noKey, planChanged(plan, fmt.Sprintf("It cannot be read: %v.", err))
	}
	p.approvedFingerprints = saved.Fingerprints
	return saved.Encryption, os.WriteFile(p.root.path(approvedPlanFile), saved.Plan, 0o600)
}

// checkPending voids a plan if the state has pending operations that the plan does not show.
// This check cannot wait for checkSteps, because the recover phase writes to the state before then.
func (p *planner) checkPending(ctx context.Context, plan *v1.Plan) error {
	if isFirstReleasePlan(plan) {
		return checkFirstReleasePlan(plan)
	}
	pending, err := p.readPending(ctx)
	if err != nil {
		return err
	}
	_, planned, _ := strings.Cut(plan.Digest, digestSeparator)
	if len(pending) == 0 || pendingDigest(pending) == planned {
		return nil
	}
	return failure.New(v1.ReasonPlanChanged,
		"Plan %s is void, and nothing was changed: the state has pending operations that the plan does not show.", plan.ID)
}
