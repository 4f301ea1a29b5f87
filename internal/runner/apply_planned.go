package runner

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// maxRounds limits how often one run starts its update. Each level of resources that are made inside apply() takes one more round.
const maxRounds = 10

// applyApproved carries out an operation that has an approved plan. The program runs twice: to check the plan, and to apply it.
func (a *applier) applyApproved(ctx context.Context, w work) (operationResult, error) {
	checked, err := a.planner.checkSteps(ctx, w)
	if err != nil {
		return operationResult{changes: checked.shown}, err
	}
	if w.op, err = a.hold(w.op, checked, a.leeway.AnyValues); err != nil {
		return operationResult{changes: checked.shown}, err
	}
	return a.carryOut(ctx, w, a.leeway.AnyValues)
}

// planAndApply makes a plan, and applies it unless it needs a person. If it does need one, the run ends as any plan does.
func (a *applier) planAndApply(ctx context.Context, w work) (operationResult, error) {
	own, err := a.planner.dryRun(ctx, w.op)
	if err != nil {
		return operationResult{changes: own.shown}, err
	}
	// This kind of run skips the recover phase, because a person has to see the cleanup after a killed run.
	isClean := len(pendingIn(w.state)) == 0
	harmless := a.leeway.Harmless && own.isHarmless(nil)
	byMerge := !harmless && w.plan != nil && !own.report.Incomplete && a.planner.hasPlannedSteps(own.report, w.plan)
	if !isClean || (!harmless && !byMerge) {
		return a.planner.store(ctx, w, own)
	}

	// Nobody has seen the values of a harmless plan, so there is no point in holding the update to them.
	anyValues := harmless || a.leeway.AnyValues
	held := w
	if held.op, err = a.hold(w.op, own, anyValues); err != nil {
		return operationResult{changes: own.shown}, err
	}
	if err := a.labelAsUpdate(ctx, byMerge); err != nil {
		return operationResult{changes: own.shown}, err
	}
	result, err := a.carryOut(ctx, held, anyValues)
	if refused := result.refused; refused != nil {
		result, err = a.planner.store(ctx, w, own)
		result.otherValues = refused.explain()
		return result, err
	}
	result.wentAhead, result.byMerge = true, byMerge
	return result, err
}

func (a *applier) hold(op pulumi.Operation, checked preview, anyValues bool) (pulumi.Operation, error) {
	if anyValues {
		return a.planner.holdToSteps(op, checked)
	}
	return a.planner.holdToValues(op, checked)
}

// labelAsUpdate tells whoever watches the logbook that the run is no longer only a plan.
func (a *applier) labelAsUpdate(ctx context.Context, byMerge bool) error {
	return a.api.EditLogbook(ctx, func(cm *corev1.ConfigMap) {
		protocol.LabelAs(cm, v1.OperationUp)
		if byMerge {
			metav1.SetMetaDataAnnotation(&cm.ObjectMeta, v1.AnnotationApprovedBy, a.leeway.Merge)
		}
	})
}

// rounds is what has come of an operation, which may have been started several times.
type rounds struct {
	// report and outcome are those of the last round. The report also lists the steps that the earlier rounds have done.
	report  *pulumi.Report
	outcome error
	// refused is set if Pulumi has refused the update before it changed anything.
	refused *departure
}

// runInRounds runs an operation. If Pulumi stops an update at something that its plan lacks, and the run has the leeway, it previews
// what is left and goes on with that. The rest may have harmless steps, and approved steps that have not been done yet.
func (a *applier) runInRounds(ctx context.Context, w work, anyValues bool) rounds {
	op := w.op
	var done []*pulumi.Step
	var newIDs []string
	for round := 1; ; round++ {
		report, outcome := a.runWithProgress(ctx, op, done)
		doneNow, left := splitDone(report.Steps)
		report.Steps = slices.Concat(done, report.Steps)
		report.IDsBesideSecrets = append(newIDs, report.IDsBesideSecrets...)
		report.Touched = report.Touched || round > 1
		report.Incomplete = report.Incomplete || (op.Previewed != nil && op.Previewed.Incomplete)
		done, newIDs = append(done, doneNow...), report.IDsBesideSecrets

		departed := departureIn(report, outcome)
		switch {
		case departed == nil || op.Plan == "" || ctx.Err() != nil:
			return rounds{report: report, outcome: outcome}
		case !report.Touched:
			return rounds{report: report, outcome: departed.beforeAnyChange(w.plan), refused: departed}
		}
		counts := changesIn(report, outcome, a.secrets).counts
		valuesBind := len(departed.properties) > 0 && !anyValues
		isStuck := round == maxRounds || (round > 1 && len(doneNow) == 0)
		if !a.leeway.Unforeseen || valuesBind {
			return rounds{report: report, outcome: departed.halfway(counts, departed.explain())}
		}
		if isStuck {
			return rounds{report: report, outcome: departed.halfway(counts, "No preview foresees what happens to "+departed.resource+".")}
		}

		a.log.Say("the plan could not foresee what happens to %s; previewing the rest", departed.resource)
		var err error
		if op, err = a.previewRest(ctx, op, left); err != nil {
			explanation := fmt.Sprintf("The plan could not foresee what the program does with %s. %v", departed.resource, err)
			return rounds{report: report, outcome: departed.halfway(counts, explanation)}
		}
		anyValues = true
	}
}

// previewRest returns the operation for the next round. approved has the steps of the plan that are still to be done.
func (a *applier) previewRest(ctx context.Context, op pulumi.Operation, approved []*pulumi.Step) (pulumi.Operation, error) {
	// A resource that was to be replaced on request, and has been, must not be replaced again.
	op.Replace = nil
	for _, step := range approved {
		if step.Asked {
			op.Replace = append(op.Replace, step.URN)
		}
	}
	op.Previewed, op.PreviewFirst = nil, false
	rest, err := a.planner.dryRun(ctx, op)
	switch {
	case err != nil:
		return op, fmt.Errorf("The preview of the rest failed: %w", err) //nolint:staticcheck // it is a sentence of the run's message
	case !rest.isHarmless(approved):
		counts := protocol.DescribeChanges(rest.shown.counts)
		return op, fmt.Errorf("The rest (%s) may lose a resource, so it needs approval.", counts) //nolint:staticcheck,revive // likewise
	}
	return a.planner.holdToSteps(op, rest)
}

// splitDone parts steps into those that are done and the others.
func splitDone(steps []*pulumi.Step) (done, others []*pulumi.Step) {
	for _, step := range steps {
		if step.State == protocol.StepDone {
			done = append(done, step)
		} else {
			others = append(others, step)
		}
	}
	return done, others
}

// runWithProgress runs one round, and keeps the logbook informed of its steps. earlier has the steps that earlier rounds have done.
func (a *applier) runWithProgress(ctx context.Context, op pulumi.Operation, earlier []*pulumi.Step) (*pulumi.Report, error) {
	known := earlier
	if op.Previewed != nil {
		known = slices.Concat(earlier, op.Previewed.Steps)
	}
	stop := a.progress.start(a.lifetime, known)
	defer stop()
	op.OnStep = a.progress.note
	return a.engine.do(ctx, op)
}
