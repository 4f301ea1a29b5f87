package forge

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// stackReport is what the forge is told about one Stack. It becomes a commit status, and a part of a pull request's comment.
type stackReport struct {
	// stack is "namespace/name", and link leads to the web page.
	stack, link string
	result      result
	// headline is the description of the status, such as "planned: update 1".
	headline string
	// problem is the message that says why the Stack waits or has failed.
	problem string
	// notes are sentences about the plan, such as which Stacks will run again.
	notes      []string
	changes    view.Changes
	violations []protocol.Violation
	// showsValues is the Stack's spec.valuesInComments.
	showsValues bool
	// plan is the id of the plan that has these changes. It is set only if a merge could approve that plan.
	plan string
	// behindBase says that the previewed commit lacks changes to the Stack that the base branch has.
	behindBase bool
}

func (s *Syncer) newReport(stack *v1.Stack, result result, headline string) stackReport {
	return stackReport{
		stack:    stack.Namespace + "/" + stack.Name,
		link:     s.page.Of(stack.Namespace, stack.Name, ""),
		result:   result,
		headline: headline,
	}
}

// ordinaryReasons are the reasons that a Stack's conditions have while it makes normal progress. A report calls them all "in progress".
var ordinaryReasons = []string{v1.ReasonProcessing, v1.ReasonQueued, v1.ReasonWaitingForSource, v1.ReasonCompleted}

// reportOnStack says how far a Stack has come with its present spec and revision. Once an update of that spec and revision has ended,
// the report keeps that update's result during a retry or a resync, so that the status does not flip back to pending.
func (s *Syncer) reportOnStack(ctx context.Context, stack *v1.Stack) (stackReport, error) {
	situation := view.SituationOf(stack)
	plan := stack.Status.PendingPlan
	report := s.newReport(stack, pending, "in progress")
	switch {
	case situation.Phase == view.PhaseAwaitingApproval && plan != nil:
		report.headline = "awaits approval: " + protocol.DescribeChanges(plan.Changes)
		report.problem = situation.Message
		run, err := s.readRun(ctx, stack.Namespace, plan.Run)
		s.addRun(&report, stack, plan.Run, run)
		described := view.PlanOf(stack, plan)
		described.Affected = s.affectedBy(ctx, stack, run)
		report.notes = described.Notes()
		return report, err
	case situation.Phase == view.PhaseRejected && stack.RejectionOf(plan) != nil:
		return s.reportOnRejection(ctx, stack, plan)
	case lastUpdateIsCurrent(stack):
		return s.reportOnLastUpdate(ctx, stack)
	case situation.Phase == view.PhaseFailed:
		report.result = failure
		report.headline = "cannot run: " + situation.Reason
		report.problem = situation.Message
	case situation.Reason != "" && !slices.Contains(ordinaryReasons, situation.Reason):
		report.headline = "waits: " + situation.Reason
		report.problem = situation.Message
	}
	return report, nil
}

// affectedBy finds the Stacks that a run's plan affects. For a preview, they are those that take outputs of the Stack which it previews.
func (s *Syncer) affectedBy(ctx context.Context, stack *v1.Stack, run *view.Run) view.Affected {
	if !run.MayChangeOutputs() {
		return view.Affected{}
	}
	name := cmp.Or(stack.PreviewOf(), stack.Name)
	takers, _ := s.cluster.Takers(ctx, stack.Namespace, name) // Without them, the report says that the affected Stacks are unknown.
	return view.AffectedBy(run, name, takers)
}

// reportOnRejection keeps the person's reason out of the headline, because a commit status has little room.
func (s *Syncer) reportOnRejection(ctx context.Context, stack *v1.Stack, plan *v1.Plan) (stackReport, error) {
	byWhom := v1.Rejection{By: stack.RejectionOf(plan).By}
	report := s.newReport(stack, failure, view.Line(byWhom.Describe()+": "+protocol.DescribeChanges(plan.Changes)))
	report.problem = view.SituationOf(stack).Message
	run, err := s.readRun(ctx, stack.Namespace, plan.Run)
	s.addRun(&report, stack, plan.Run, run)
	return report, err
}

// lastUpdateIsCurrent reports whether the Stack's last update was for its present spec and its latest revision.
func lastUpdateIsCurrent(stack *v1.Stack) bool {
	last, seen := stack.Status.LastUpdate, stack.Status.LastSeen
	return last != nil && seen != nil && last.IsFor(stack) && last.LastAttemptedCommit == seen.Revision
}

func (s *Syncer) reportOnLastUpdate(ctx context.Context, stack *v1.Stack) (stackReport, error) {
	last := stack.Status.LastUpdate
	report := s.newReport(stack, success, pastTense(last.Type))
	run, err := s.readRun(ctx, stack.Namespace, last.Name)
	s.addRun(&report, stack, last.Name, run)
	if last.State != v1.OutcomeSucceeded {
		report.result = failure
		report.headline = string(last.Type) + " failed: " + last.Reason
		report.problem = view.Paragraph(last.Message)
	} else if run.Ended() {
		report.headline += ": " + countChanges(run.Result, report.changes)
	}
	if stack.PreviewOf() != "" {
		if affected := s.affectedBy(ctx, stack, run).Describe(v1.OperationUp); affected != "" {
			report.notes = []string{affected}
		}
	}
	if plan := stack.Status.PendingPlan; plan != nil && plan.Run == last.Name && report.changes.Extent == view.Complete {
		report.plan = plan.ID
	}
	return report, err
}

func pastTense(operation v1.Operation) string {
	switch operation {
	case v1.OperationPreview:
		return "planned"
	case v1.OperationDestroy:
		return "destroyed"
	default:
		return "applied"
	}
}

// countChanges counts the listed changes if the list is complete, so that the numbers agree with the table in the comment.
// The counts in the result of an earlier release also include the stack's own resource, which is not listed.
func countChanges(result *protocol.Result, changes view.Changes) string {
	if changes.Extent != view.Complete {
		return result.DescribeChanges()
	}
	counts, _ := protocol.Count(changes.List)
	return protocol.DescribeChanges(counts)
}

// readRun reads a run, or returns nil if the run has no logbook. A run that has ended does not change,
// so it is cached until a pass no longer asks for it.
func (s *Syncer) readRun(ctx context.Context, namespace, name string) (*view.Run, error) {
	key := types.NamespacedName{Namespace: namespace, Name: name}
	run := cmp.Or(s.runs[key], s.formerRuns[key])
	if !run.Ended() {
		var err error
		run, err = s.cluster.Run(ctx, namespace, name)
		if err != nil {
			return nil, err
		}
	}
	s.runs[key] = run
	return run, nil
}

// addRun adds a run's changes and violations to a report, and makes the report link to that run. It does nothing if the run has
// not ended.
func (s *Syncer) addRun(report *stackReport, stack *v1.Stack, name string, run *view.Run) {
	if !run.Ended() {
		return
	}
	report.link = s.page.Of(stack.Namespace, stack.Name, name)
	report.violations = run.Result.Violations
	report.showsValues = stack.Spec.ValuesInComments
	report.changes, _ = run.Changes() // If the list cannot be read, its extent is Unknown, and no merge can approve the plan.
	report.changes.List = protocol.WithoutReplacementHalves(report.changes.List)
}
