package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Under pullRequests.approveOnMerge, merging a pull request approves the plan that its preview showed. A merge approves only once: after
// that it is called spent, and is listed in status.spentMerges. Only this file writes status.merge and status.spentMerges.

// Forge is what is known of the Stack's forge.
type Forge struct {
	// Tried says that the operator has tried to reach the forge since it started. Problem says why the last try failed, and
	// is empty if it succeeded.
	Tried   bool
	Problem string
	// UpToDate says that the operator has asked the forge which pull requests are merged into the source's latest revision, so there is no
	// answer left to wait for. It is also true if the forge could not be asked, and Problem then says why.
	UpToDate bool
	// Merged has the merged pull requests that are in the latest revision and still have a preview, the latest first.
	Merged []Merged
	// Checks has what the forge says of the commits in CommitsToCheck. It is nil until the forge has been asked for them, and empty if
	// that has failed.
	Checks map[CheckKey]Check
}

// Merged is a pull request that has been merged.
type Merged struct {
	Number int64
	// Plan is the plan that the pull request last showed for the Stack. It is nil if the preview failed or had not ended.
	Plan *v1.Plan
	// Difference names the resources in which the Stack's own plan differs from Plan.
	Difference string
	// Deployed says that the revision of the Stack's last successful update had the merge in it.
	Deployed bool
}

// maxSpentMerges is far more than the number of merged pull requests that can have a preview at once.
const maxSpentMerges = 50

// spendDeployedMerges keeps a merge whose changes have been deployed from approving a later plan, whoever approved that deployment.
// After a restore, any merge may have been deployed.
func (d *draft) spendDeployedMerges() {
	for _, merged := range d.Forge.Merged {
		if merged.Deployed || d.lostTrackOfMerges() {
			d.spendMerge(v1.SpentMerge{PullRequest: merged.Number})
		}
	}
}

func (d *draft) spendMerge(merge v1.SpentMerge) {
	spent := d.Status.SpentMerges
	if i := slices.IndexFunc(spent, func(old v1.SpentMerge) bool { return old.PullRequest == merge.PullRequest }); i >= 0 {
		spent[i] = merge
		return
	}
	spent = append(spent, merge)
	d.Status.SpentMerges = spent[max(len(spent)-maxSpentMerges, 0):]
}

// lostTrackOfMerges reports whether the status cannot tell which merges have been deployed, as after a restore.
func (f facts) lostTrackOfMerges() bool {
	last := f.Status.LastUpdate
	if last == nil || last.Restored() {
		return len(f.Status.States) > 0
	}
	// A run that fails after a restore becomes the last update. Until a run writes to it, a restored state has no revision.
	isRestored := func(state v1.State) bool { return state.Revision == "" }
	return last.LastSuccessfulCommit == "" && slices.ContainsFunc(f.Status.States, isRestored)
}

// unspentMerges lists the merges that may still approve a plan of this revision: those that are not spent, and those that were spent on a
// failed update of the same revision, whose retries they also approve.
func (f facts) unspentMerges(revision string) []Merged {
	return slices.DeleteFunc(slices.Clone(f.Forge.Merged), func(merged Merged) bool {
		return slices.ContainsFunc(f.Status.SpentMerges, func(spent v1.SpentMerge) bool {
			return spent.PullRequest == merged.Number && spent.Retrying != revision
		})
	})
}

// latestMergedPlan returns the plan that the latest unspent merge showed in its pull request. It returns nil if merges do not approve for
// this Stack, if there is no such merge or plan, or if a run has already found that the plan's values differ from the Stack's own.
func (f facts) latestMergedPlan(revision string) *v1.MergedPlan {
	merged := f.unspentMerges(revision)
	if !f.Stack.Spec.ApprovesOnMerge() || len(merged) == 0 || merged[0].Plan == nil {
		return nil
	}
	if f.Status.LastUpdate == nil { // a Stack that has been created again cannot know that a merge was deployed, so it plans apart
		return nil
	}
	if verdict := f.Status.Merge; verdict != nil && verdict.Violated && verdict.Run == merged[0].Plan.Run {
		return nil
	}
	return &v1.MergedPlan{PullRequest: merged[0].Number, Plan: *merged[0].Plan}
}

// mergeMayApprove reports whether the Stack has approveOnMerge, and the plan is of the sort that a merge can approve. The plan of a
// StackOperation or of a destroy is not.
func (f facts) mergeMayApprove(plan *v1.Plan) bool {
	return f.Stack.Spec.ApprovesOnMerge() && plan != nil && plan == f.Status.PendingPlan && plan.StateID == ""
}

// mergeIsUndecided reports whether judgeMerge has yet to say if a merge approves the plan.
func (f facts) mergeIsUndecided(plan *v1.Plan) bool {
	return f.mergeMayApprove(plan) && (f.Status.Merge == nil || f.Status.Merge.Plan != plan.ID)
}

// judgeMerge writes into status.merge whether a merge approves the pending plan. It compares the digests of the two plans, which cover
// the resources that change, their properties and their old values. Pulumi checks the new values during the update.
func (d *draft) judgeMerge() {
	if !d.Stack.Spec.ApprovesOnMerge() {
		d.Status.Merge = nil
	}
	plan := d.Status.PendingPlan
	if !d.mergeMayApprove(plan) || !d.current().AwaitsApproval(plan) || !d.Forge.UpToDate {
		return
	}
	verdict := d.verdictOn(plan)
	d.Status.Merge = verdict
	if verdict.Approves(plan.ID) {
		d.announceMerge(verdict.PullRequest, "plan "+plan.ID)
	}
}

func (d *draft) announceMerge(pullRequest int64, plan string) {
	d.inform("ApprovedByMerge", fmt.Sprintf("The merge of pull request %d approves %s, which it showed.", pullRequest, plan))
}

// spendRejectedMerges keeps a merge that showed a rejected plan from approving the same changes after a retry.
func (d *draft) spendRejectedMerges() {
	plan := d.Status.PendingPlan
	if !d.mergeMayApprove(plan) || plan.Rejection == nil {
		return
	}
	if merge := d.Status.Merge; merge.Approves(plan.ID) {
		d.spendMerge(v1.SpentMerge{PullRequest: merge.PullRequest})
	}
	if d.superseded(plan.Revision) { // a merge that came after the rejection is a new decision
		return
	}
	for _, merged := range d.Forge.Merged {
		if merged.Plan != nil && merged.Plan.Digest == plan.Digest {
			d.spendMerge(v1.SpentMerge{PullRequest: merged.Number})
		}
	}
}

func (f facts) verdictOn(plan *v1.Plan) *v1.Merge {
	merged := f.unspentMerges(plan.Revision)
	if len(merged) == 0 && f.Forge.Problem != "" {
		return &v1.Merge{Plan: plan.ID, Differs: "The forge cannot be asked whether a pull request has shown these changes."}
	}
	if len(merged) == 0 {
		return &v1.Merge{Plan: plan.ID, Differs: "No merged pull request has shown these changes."}
	}
	pull := merged[0]
	if i := slices.IndexFunc(merged, func(m Merged) bool { return m.Plan != nil && m.Plan.Digest == plan.Digest }); i >= 0 {
		pull = merged[i]
	}
	verdict, before := &v1.Merge{Plan: plan.ID, PullRequest: pull.Number}, f.Status.Merge
	switch {
	case pull.Plan == nil:
		verdict.Differs = fmt.Sprintf("Pull request %d did not show a whole plan for this Stack when it was merged.", pull.Number)
	case before != nil && before.Violated && before.Run == pull.Plan.Run:
		verdict.Run, verdict.Differs = before.Run, before.Differs
		verdict.Violated = true
	case pull.Plan.Digest != plan.Digest:
		verdict.Differs = fmt.Sprintf("Pull request %d showed other changes (%s). %s",
			pull.Number, protocol.DescribeChanges(pull.Plan.Changes),
			cmp.Or(pull.Difference, "The same resources change, but they are no longer as they were then."))
	default:
		verdict.Run, verdict.Parts = pull.Plan.Run, pull.Plan.Parts
	}
	return verdict
}

// rememberMerge spends the merge that an update has used. If Pulumi refused the update because the values
// were not those of the pull request, it notes that, so that the same merge does not approve the next plan.
func (d *draft) rememberMerge(run *v1.CurrentUpdate, result *protocol.Result) {
	if run.Purpose != v1.PurposeApply {
		return
	}
	merge := d.Status.Merge
	if merge.Approves(run.PlanID) && result.Touched {
		d.spendMerge(v1.SpentMerge{PullRequest: merge.PullRequest, Retrying: run.Commit})
	}
	if run.Merged != nil && result.Touched {
		d.spendMerge(v1.SpentMerge{PullRequest: run.Merged.PullRequest, Retrying: run.Commit})
	}
	if run.Merged != nil && result.ByMerge {
		d.announceMerge(run.Merged.PullRequest, "the plan of run "+run.Name)
	}
	for i, spent := range d.Status.SpentMerges {
		if result.Succeeded() || spent.Retrying != run.Commit {
			d.Status.SpentMerges[i].Retrying = ""
		}
	}
	switch {
	case merge == nil:
	case result.Succeeded():
		d.Status.Merge = nil
	case merge.Approves(run.PlanID) && result.Reason == v1.ReasonPlanChanged:
		merge.Violated, merge.Differs = true, showedOtherValues(merge.PullRequest, "")
	}
}

// rememberOtherValues is for a plan-and-apply run that stopped after its plan, because the plan has the same steps as the merged pull
// request showed but other new values. It records in status.merge that the merge does not approve this plan. The digests of the two plans
// leave new values out, so judgeMerge would otherwise take the plans for the same.
func (d *draft) rememberOtherValues(run *v1.CurrentUpdate, result *protocol.Result) {
	if run.Merged == nil || result.OtherValues == "" {
		return
	}
	d.Status.Merge = &v1.Merge{
		Plan: d.Status.PendingPlan.ID, PullRequest: run.Merged.PullRequest, Run: run.Merged.Plan.Run,
		Violated: true, Differs: showedOtherValues(run.Merged.PullRequest, result.OtherValues),
	}
}

func showedOtherValues(pullRequest int64, explanation string) string {
	return strings.TrimSpace(fmt.Sprintf("Pull request %d showed other values. %s", pullRequest, explanation))
}
