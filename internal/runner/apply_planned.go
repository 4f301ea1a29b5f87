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

// maxRounds limits how often one run starts `pulumi up`. A preview cannot see the resources that a program makes inside an output's
// apply() callback, so each nested level of such resources takes one more preview and update, which is called a round.
const maxRounds = 10

// applyApproved carries out an operation that has an approved plan. It first previews the operation again, and fails without changing
// anything if the steps are no longer those of the plan.
func (a *applier) applyApproved(ctx context.Context, w work) (operationResult, error) {
	checked, err := a.planner.checkSteps(ctx, w)
	if err == nil {
		w.op, err = a.planner.hold(w.op, checked, a.leeway.AnyValues)
	}
	if err != nil {
		checked.shown.callOff()
		return operationResult{changes: checked.shown}, err
	}
	return a.carryOut(ctx, w, a.leeway.AnyValues)
}

// planAndApply makes a plan, and applies it in the same run if the request's Leeway allows that: if the plan has no destructive step, or
// has the steps that a merged pull request showed. Otherwise it only stores the plan, for a person to approve. It does the same if the
// state has pending operations, or if Pulumi refuses the update because of the plan before anything has changed.
func (a *applier) planAndApply(ctx context.Context, w work) (operationResult, error) {
	own, err := a.planner.dryRun(ctx, w.op)
	if err != nil {
		return operationResult{changes: own.shown}, err
	}
	// The recover phase leaves the pending operations alone in this kind of run, because a person has to approve their cleanup.
	isClean := len(pendingIn(w.state)) == 0
	harmless := a.leeway.Harmless && own.isHarmless(nil)
	byMerge := !harmless && w.plan != nil && !own.report.Incomplete && a.planner.hasPlannedSteps(own.report, w.plan)
	if !isClean || (!harmless && !byMerge) {
		return a.planner.store(ctx, w, own)
	}

	// No person has reviewed the values of a harmless plan, so the update need not have exactly those values.
	anyValues := harmless || a.leeway.AnyValues
	held := w
	if held.op, err = a.planner.hold(w.op, own, anyValues); err != nil {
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

// labelAsUpdate labels the logbook as that of an update, so that whoever watches it knows that the run is no longer only a plan. If
// byMerge is set, it also records the merged pull request as the approver.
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

// runInRounds runs an operation, usually once. Pulumi stops an update halfway if the program does something that the plan file lacks. If
// Leeway.Unforeseen allows it, runInRounds then previews what is left, and starts the update again. It does so only if each remaining
// step is either not destructive or was in the plan, and gives up after maxRounds or after a further round that did nothing.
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
			explanation := fmt.Sprintf("The plan could not foresee what the program does with %s, and %v.", departed.resource, err)
			return rounds{report: report, outcome: departed.halfway(counts, explanation)}
		}
		anyValues = true
	}
}

// previewRest previews what is left of an update that has stopped halfway, and returns the operation that carries out those steps.
// approved has the steps of the plan that are still to be done. It fails if the preview has any other destructive step.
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
		return op, fmt.Errorf("the preview of the rest failed: %w", err)
	case !rest.isHarmless(approved):
		return op, fmt.Errorf("the rest (%s) may lose a resource, so it needs approval", protocol.DescribeChanges(rest.shown.counts))
	}
	return a.planner.hold(op, rest, true)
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
