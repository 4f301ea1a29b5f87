package web

import (
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// runScreen is the data of run.html.
type runScreen struct {
	frame
	Run *view.Run
	// ApproveForm is set while this run's plan awaits approval.
	ApproveForm *form
	// MergeDiffers says how the plan differs from what a merged pull request showed, which is why that merge has not approved it.
	MergeDiffers string
	// OtherPlanRun is set if this run has made a plan, but the plan of another run awaits approval. It names that other run.
	OtherPlanRun string

	// SkipChanges leaves the changes and the log out of a refresh, because the browser already has them.
	SkipChanges bool
	Groups      []changeGroup
	extent      view.Extent
}

type changeGroup struct {
	Title       string
	Destructive bool
	Changes     []protocol.Change
}

// ChangesKnown reports whether the run has left a list of its changes that can be read.
func (s runScreen) ChangesKnown() bool { return s.extent != view.Unknown }

// ChangesCut reports whether the run's list of changes is incomplete.
func (s runScreen) ChangesCut() bool { return s.extent == view.Partial }

// showRun shows one run. The form "Approve" carries the id of this run's plan, and a run's plan never changes. So the visitor can
// only approve the changes that are on the screen.
func (v *visit) showRun() error {
	run, err := v.stack().Run(v.ctx, v.r.PathValue("run"))
	if err != nil {
		return err
	}
	if run == nil {
		return notFound("The Stack has no such run. Only its latest runs are kept.")
	}
	screen := runScreen{frame: v.frame(run.Name), Run: run}

	stack, err := v.stack().Get(v.ctx)
	switch {
	case err == nil:
		v.addApproval(&screen, stack)
	case cluster.IsNoStack(err), apierrors.IsForbidden(err):
		// The run can be shown without its Stack. The run of a destroy, for example, outlives the Stack.
	default:
		return err
	}

	screen.SkipChanges = v.r.Header.Get(liveHeader) == "ended"
	if !screen.SkipChanges {
		changes, _ := run.Changes() // If the list cannot be read, its extent is Unknown, and the screen says so.
		screen.extent = changes.Extent
		screen.Groups = groupChanges(changes.List)
	}
	return render(v, http.StatusOK, "run", screen)
}

func (v *visit) addApproval(screen *runScreen, stack *v1.Stack) {
	// The plan of a pull request's preview is never approved.
	if stack.PreviewOf() != "" {
		return
	}
	for _, plan := range stack.Status.Plans() {
		if !stack.AwaitsApproval(plan) {
			continue
		}
		if plan.Run == screen.Run.Name {
			approve := &actions.Approve{Plan: plan.ID}
			screen.ApproveForm = new(v.form(stack, approve.Describe()))
			if merge := stack.Status.Merge; merge != nil && merge.Plan == plan.ID {
				screen.MergeDiffers = merge.Differs
			}
		} else if screen.Run.Kind.Yields == protocol.YieldsPlan {
			screen.OtherPlanRun = plan.Run
		}
	}
}

// groupChanges puts the destructive changes, such as deletes, into a group of their own, above the others.
func groupChanges(changes []protocol.Change) []changeGroup {
	var destructive, others []protocol.Change
	for _, change := range view.WithoutReplacementHalves(changes) {
		if view.IsDestructive(change) {
			destructive = append(destructive, change)
		} else {
			others = append(others, change)
		}
	}
	var groups []changeGroup
	othersTitle := "Changes"
	if len(destructive) > 0 {
		groups = append(groups, changeGroup{Title: "Deletes and replaces", Destructive: true, Changes: destructive})
		othersTitle = "Other changes"
	}
	if len(others) > 0 {
		groups = append(groups, changeGroup{Title: othersTitle, Changes: others})
	}
	return groups
}
