package web

import (
	"net/http"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// runScreen is the data of run.html.
type runScreen struct {
	frame
	Run *view.Run
	// HasLogbook is false for a run that only the Stack's status knows yet. Such a run has no log.
	HasLogbook bool
	// CancelForm is set while the run can be cancelled, and Cancelling once that has been asked for.
	CancelForm *form
	Cancelling bool
	// ApproveForm is set while this run's plan awaits approval.
	ApproveForm *form
	// RejectForm is set while this run's plan can be rejected, which it still can after an approval.
	RejectForm *form
	// MergeDiffers says how the plan differs from what a merged pull request showed, which is why that merge has not approved it.
	MergeDiffers string
	// PlanNote says why the Stack's previous plan for the same input was not applied in full, which is why this plan was made.
	PlanNote string
	// OtherPlanRun is set if this run has made a plan, but the plan of another run awaits approval. It names that other run.
	OtherPlanRun string

	// SkipChanges leaves out the changes and the log when page.js fetches the screen of an ended run again, because the
	// browser already has them.
	SkipChanges bool
	Groups      []changeGroup
	Filter      filter
	extent      view.Extent
}

// Standing is the word beside the run's title. For a plan it says what has become of the plan, since "succeeded" would read as applied.
func (s runScreen) Standing() string {
	if s.Run.Plan != nil && s.Run.Kind.Yields == protocol.YieldsPlan {
		return string(s.Run.Plan.Standing)
	}
	return s.Run.Standing()
}

// ChangesKnown reports whether the run has left a list of its changes that can be read.
func (s runScreen) ChangesKnown() bool { return s.extent != view.Unknown }

// Unfinished reports whether the run has ended without success. It may then have left changes undone, so the screen
// says how far each change got.
func (s runScreen) Unfinished() bool { return s.Run.Ended() && !s.Run.Result.Succeeded() }

// ChangesCut reports whether the run's list of changes is incomplete.
func (s runScreen) ChangesCut() bool { return s.extent == view.Partial }

// showRun shows one run. The form "Approve" carries the id of this run's plan, and a run's plan never changes. So the visitor can
// only approve the changes that are on the screen.
func (v *visit) showRun() error {
	run, err := v.stack().Run(v.ctx, v.r.PathValue("run"))
	if err != nil {
		return err
	}
	stack, err := v.stack().GetIfVisible(v.ctx)
	if err != nil {
		return err
	}
	hasLogbook := run != nil
	if !hasLogbook && stack != nil {
		run = view.CurrentRun(stack)
	}
	if run == nil || run.Name != v.r.PathValue("run") {
		return notFound("The Stack has no such run. Only its latest runs are kept.")
	}
	screen := runScreen{frame: v.frame(run.Name), Run: run, HasLogbook: hasLogbook}
	if stack != nil {
		run.AddPlan(stack)
		run.AddAffected(stack.Name, v.takers)
		run.AddGateComparisons(stack, v.client.GateReader(v.ctx))
		v.addApproval(&screen, stack)
		v.addRejection(&screen, stack)
	}
	if run.IsCurrentOf(stack) {
		v.stack().AddHoldup(v.ctx, run, stack)
		screen.CancelForm = v.cancelForm(stack)
		screen.Cancelling = stack.Annotations[v1.AnnotationCancel] == run.Name
	}

	screen.SkipChanges = v.r.Header.Get(liveHeader) == "ended"
	if !screen.SkipChanges {
		changes, _ := run.Changes() // If the list cannot be read, its extent is Unknown, and the screen says so.
		screen.extent = changes.Extent
		screen.Groups = groupChanges(changes.List)
		screen.Filter = filterOfChanges(screen.Groups)
	}
	return render(v, http.StatusOK, "run", screen)
}

func (v *visit) addApproval(screen *runScreen, stack *v1.Stack) {
	// The plan of a pull request's preview is never approved.
	if stack.PreviewOf() != "" {
		return
	}
	for _, plan := range stack.Status.Plans() {
		// A plan that is out of date is about to be replaced, and an approval of it would be refused.
		if !stack.AwaitsApproval(plan) || !plan.IsFor(stack) {
			continue
		}
		if plan.Run == screen.Run.Name {
			approve := &actions.Approve{Plan: plan.ID}
			screen.ApproveForm = new(v.form(stack, approve.Describe()))
			screen.PlanNote = plan.Note
			if merge := stack.Status.Merge; merge != nil && merge.Plan == plan.ID {
				screen.MergeDiffers = merge.Differs
			}
		} else if screen.Run.Kind.Yields == protocol.YieldsPlan {
			screen.OtherPlanRun = plan.Run
		}
	}
}

func (v *visit) addRejection(screen *runScreen, stack *v1.Stack) {
	for _, plan := range stack.Status.Plans() {
		if plan.Run == screen.Run.Name && actions.CanReject(stack, plan) {
			reject := &actions.Reject{Plan: plan.ID}
			screen.RejectForm = new(v.form(stack, reject.Describe()))
		}
	}
}
