package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

var planFile = filepath.Join(protocol.PrivateDir, "plan.json")

// previewChanges previews the operation, and returns a digest of what it would do and where.
func (r *run) previewChanges(ctx context.Context, op pulumi.Operation) (string, error) {
	op.DryRun = true
	report, err := r.do(ctx, op)
	r.keep(report)
	if len(report.Steps) == 0 && !report.Incomplete {
		r.result.Changes = nil // the counts include the stack's own resource, which nobody needs to approve
	}
	return v1.Digest(r.stateID, report.Digest()), err
}

// makePlan previews the operation for approval. Pulumi has plan files only for updates.
func (r *run) makePlan(ctx context.Context, op pulumi.Operation) (err error) {
	if op.Type == v1.OperationUp {
		op.Plan = planFile
	}
	if r.result.PlanDigest, err = r.previewChanges(ctx, op); err != nil || op.Plan == "" {
		return err
	}
	plan, err := os.ReadFile(planFile)
	if err != nil {
		return err
	}
	settings, err := r.loadSettings()
	if err != nil {
		return err
	}
	packed, err := protocol.Pack(protocol.SavedPlan{Header: protocol.Current, Plan: plan, Encryption: encryptionOf(settings)})
	if err != nil {
		return err
	}
	return r.storePlan(ctx, slices.Collect(slices.Chunk(packed, protocol.MaxObjectBytes)))
}

// storePlan writes the plan's parts. The operator makes one Secret in advance, and more on request.
func (r *run) storePlan(ctx context.Context, parts [][]byte) error {
	if len(parts) > protocol.MaxPlanParts {
		return failForGood(v1.ReasonUpdateFailed, "The plan takes %d MiB compressed, and at most %d can be kept.", len(parts), protocol.MaxPlanParts)
	}
	if len(parts) > 1 {
		if err := r.api.editRecord(ctx, func(cm *corev1.ConfigMap) { protocol.AskForPlanParts(cm, len(parts)) }); err != nil {
			return err
		}
	}
	for _, part := range parts {
		name := v1.PlanSecretName(r.request.Run, r.result.PlanParts)
		write := func() error {
			return r.api.editSecret(ctx, name, v1.ComponentPlan, func(secret *corev1.Secret) { secret.Data[protocol.PlanKey] = part })
		}
		err := write()
		for waited := rbacLag; apierrors.IsForbidden(err) && waited < r.api.patience; waited += rbacLag {
			err = write() // the operator may be away
		}
		if err != nil {
			return fmt.Errorf("keeping the plan in the Secret %s: %w", name, err)
		}
		r.result.PlanParts++
	}
	return nil
}

// loadPlan writes the approved plan to planFile, and returns what its secrets are encrypted with.
func (r *run) loadPlan(ctx context.Context) (protocol.Encryption, error) {
	plan := r.request.Plan
	if plan == nil || plan.Parts == 0 {
		return protocol.Encryption{}, nil
	}
	var packed []byte
	for part := range plan.Parts {
		content, err := r.api.readSecretKey(ctx, v1.PlanSecretName(plan.Run, part), protocol.PlanKey)
		if apierrors.IsNotFound(err) {
			return protocol.Encryption{}, r.planChanged("Its Secret was deleted.")
		} else if err != nil {
			return protocol.Encryption{}, fmt.Errorf("reading the plan: %w", err)
		}
		packed = append(packed, content...)
	}
	saved, err := protocol.Unpack[protocol.SavedPlan](packed)
	if err != nil {
		return protocol.Encryption{}, r.planChanged(fmt.Sprintf("It cannot be read: %v.", err))
	}
	return saved.Encryption, os.WriteFile(planFile, saved.Plan, 0o600)
}

// holdToPlan checks that the operation would do what was approved. This preview catches a change
// that has come or gone; the values are Pulumi's to check, against the plan file.
func (r *run) holdToPlan(ctx context.Context, op *pulumi.Operation) error {
	digest, err := r.previewChanges(ctx, *op)
	if err != nil {
		return err
	}
	if digest != r.request.Plan.Digest {
		return fail(v1.ReasonPlanChanged, "Plan %s is void, and nothing was changed: the changes are now different (%s).",
			r.request.Plan.ID, protocol.DescribeChanges(r.result.Changes))
	}
	if r.request.Plan.Parts > 0 {
		op.Plan = planFile
	}
	return nil
}

// planChanged asks for a new plan. One without changes is carried out unasked, so a program that
// always violates it would go round for ever: that counts as a failure.
func (r *run) planChanged(detail string) error {
	plan := r.request.Plan
	if plan == nil || len(plan.Changes) == 0 {
		return fail(v1.ReasonUpdateFailed, "%s", detail)
	}
	return fail(v1.ReasonPlanChanged, "Plan %s is void, and nothing was changed. %s", plan.ID, detail)
}
