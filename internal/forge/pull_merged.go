package forge

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// longestFollowUp is how long after a merge the operator keeps editing the comment, if the updates have not all succeeded by then.
const longestFollowUp = 7 * 24 * time.Hour

// Merged is a merged pull request for which a Stack still has a preview. Under approveOnMerge, the merge may approve the Stack's plan.
type Merged struct {
	Number int64
	// Plan is the preview's plan. It is nil unless the comment showed that plan in full before the merge.
	Plan *v1.Plan
	// For has the Stack's revisions at the time of the call of Sync. Seen says that For.Seen contains the merge,
	// and Deployed says that For.Deployed contains it.
	For            Revisions
	Seen, Deployed bool
	at             time.Time
}

// Revisions has the latest revision that a Stack has seen in its source, and the revision of its last successful update.
type Revisions struct{ Seen, Deployed string }

// RevisionsOf reads a Stack's revisions from its status.
func RevisionsOf(stack *v1.Stack) Revisions {
	var revisions Revisions
	if seen := stack.Status.LastSeen; seen != nil {
		revisions.Seen = seen.Revision
	}
	if last := stack.Status.LastUpdate; last != nil {
		revisions.Deployed = last.LastSuccessfulCommit
	}
	return revisions
}

// handleMerged edits the comment of a merged pull request to show the progress of the Stacks' updates.
// The previews are kept until those updates have succeeded, because their statuses have the plans that the merge can approve.
func (p *pass) handleMerged(ctx context.Context, pull *knownPull) error {
	if !p.hasPreviews(pull.number) {
		return nil
	}
	if err := p.findComment(ctx, pull); err != nil {
		return err
	}
	before := markerOf(*pull.comment)
	if before.final {
		p.deletePreviews(ctx, pull.number)
		return nil
	}

	var failed firstError
	reports, err := p.reportOnAnnotatedStacks(ctx, pull)
	failed.add(err)
	allSucceeded := true
	for _, stack := range p.Stacks {
		switch {
		case !p.isAgainst(pull, stack):
			// The pull request was merged into a branch that this Stack does not preview, so it approves nothing for this Stack.
			p.deletePreview(ctx, stack, pull.number)
		case p.Previews[stack][pull.number] != nil:
			report, err := p.reportSinceMerge(ctx, stack, pull)
			failed.add(err)
			reports = append(reports, report)
			allSucceeded = allSucceeded && report.result == success
			failed.add(p.addMerged(ctx, stack, pull, before.plans))
		}
	}
	if failed.err != nil {
		return failed.err
	}

	// The new comment no longer shows the plans, so its marker goes on naming the plans that were shown at the time of the merge.
	after := marker{name: p.repository.Name, plans: before.plans, final: allSucceeded || time.Since(pull.mergedAt) > longestFollowUp}
	body, _ := renderComment(fmt.Sprintf("Merged as %.7s", pull.mergeCommit), "", reports)
	if err := p.writeComment(ctx, pull, after, body); err != nil {
		return err
	}
	if after.final {
		p.deletePreviews(ctx, pull.number)
	}
	return nil
}

// reportSinceMerge reports on a Stack once its latest commit contains the merge. If two merges follow each other quickly, the Stack
// never runs the first merge commit itself, and that commit then gets the status of the later run.
func (p *pass) reportSinceMerge(ctx context.Context, stack *v1.Stack, pull *knownPull) (stackReport, error) {
	waiting := p.newReport(stack, pending, "has not taken up the merge yet")
	hasMerge, err := p.contains(ctx, latestCommit(stack), pull.mergeCommit)
	if err != nil || !hasMerge {
		return waiting, err
	}
	report, err := p.reportOnStack(ctx, stack)
	if err != nil {
		return waiting, err
	}
	// If the Stack has run the merge commit itself, reportOnDeployedCommits replaces this status later in the pass.
	p.wantOnBranch(stack, pull.mergeCommit, report)
	return report, nil
}

// addMerged adds the pull request to what Sync returns for a Stack. The Stack must have a preview of the pull request.
func (p *pass) addMerged(ctx context.Context, stack *v1.Stack, pull *knownPull, shownPlans []string) (err error) {
	merged := Merged{Number: pull.number, For: RevisionsOf(stack), at: pull.mergedAt}
	if plan := p.Previews[stack][pull.number].Status.PendingPlan; plan != nil && slices.Contains(shownPlans, plan.ID) {
		merged.Plan = plan
	}
	merged.Seen, err = p.contains(ctx, v1.CommitOf(merged.For.Seen), pull.mergeCommit)
	if err != nil {
		return err
	}
	merged.Deployed, err = p.contains(ctx, v1.CommitOf(merged.For.Deployed), pull.mergeCommit)
	if err != nil {
		return err
	}
	p.outcome.Merged[keyOf(stack)] = append(p.outcome.Merged[keyOf(stack)], merged)
	return nil
}
