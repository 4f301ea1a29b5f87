package forge

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/source/git"
)

// handleOpen makes sure that each Stack which an open pull request touches has a preview, and reports the previews' plans.
func (p *pass) handleOpen(ctx context.Context, pull *knownPull) error {
	var failed firstError
	reports, err := p.reportOnAnnotatedStacks(ctx, pull)
	failed.add(err)

	incomplete, anyPreviewed := p.Partial, false
	for _, stack := range p.Stacks {
		touched, unsure, err := p.touches(ctx, pull, stack)
		if err != nil {
			return err
		}
		incomplete = incomplete || unsure
		if !touched || pull.fork {
			failed.add(p.deletePreview(ctx, stack, pull.number))
		}
		if touched {
			report, err := p.ensurePreview(ctx, stack, pull)
			failed.add(err)
			reports = append(reports, report)
			p.wantStackStatus(pull.head, report)
			anyPreviewed = anyPreviewed || (!pull.fork && stack.Spec.WhyNoPreviews() == "")
		}
	}
	// A pull request into a branch that no Stack deploys gets no status at all.
	if len(reports) == 0 && !slices.ContainsFunc(p.Stacks, pull.isAgainst) {
		return failed.err
	}

	overall, description := sumUp(reports, incomplete)
	p.wantStatus(pull.head, status{name: p.repository.Name, result: overall, description: description, link: string(p.page)})
	if err := p.commentOnPlans(ctx, pull, reports, anyPreviewed); err != nil {
		return err
	}
	return failed.err
}

// touches reports whether a pull request changes a Stack, going by the Stack's branch and its spec.paths.
// If unsure is true, the forge has not worked out the changed files yet, and a later pass may answer differently.
func (p *pass) touches(ctx context.Context, pull *knownPull, stack *v1.Stack) (touched, unsure bool, err error) {
	if !pull.isAgainst(stack) {
		return false, false, nil
	}
	if len(stack.Spec.Paths) == 0 {
		return true, false, nil
	}
	if err := p.readFiles(ctx, pull); err != nil {
		return false, false, err
	}
	if pull.tooManyFiles || git.Touches(pull.files, stack.Spec.Paths) {
		return true, false, nil
	}
	if len(pull.files) > 0 {
		return false, false, nil
	}
	// A forge returns an empty list of files until it has worked them out, and also in the middle of a merge.
	// So an empty list must not delete a preview that has been made for this very commit.
	preview := p.Previews[stack][pull.number]
	hasPreviewOfHead := preview != nil && preview.Spec.Commit == pull.head
	return hasPreviewOfHead, !pull.filesAreFinal(), nil
}

// reportOnAnnotatedStacks reports on the Stacks that name the pull request in an annotation. They are not the operator's previews:
// something else has created them for the pull request, such as an ApplicationSet of Argo CD.
func (p *pass) reportOnAnnotatedStacks(ctx context.Context, pull *knownPull) ([]stackReport, error) {
	var reports []stackReport
	var failed firstError
	for _, stack := range p.Stacks {
		if stack.PullRequest() != pull.number {
			continue
		}
		report, err := p.reportOnStack(ctx, stack)
		failed.add(err)
		if pull.stage == pullOpen {
			// A Stack with spec.paths is never reported as behind,
			// because it is meant to stay at the last commit that has touched its paths.
			commit := latestCommit(stack)
			if commit != "" && commit != pull.head && len(stack.Spec.Paths) == 0 {
				report = p.newReport(stack, pending, "is not at the latest commit yet")
			}
			p.wantStackStatus(pull.head, report)
		}
		reports = append(reports, report)
	}
	return reports, failed.err
}

// sumUp returns the status that stands for all Stacks together, which is the status that branch protection should require.
func sumUp(reports []stackReport, incomplete bool) (overall result, description string) {
	count := map[result]int{}
	for _, report := range reports {
		count[report.result]++
	}
	total := len(reports)
	switch {
	case count[failure] > 0:
		return failure, fmt.Sprintf("%d of %d failed.", count[failure], total)
	case count[pending] > 0 || incomplete:
		return pending, "Not every Stack has a result yet."
	case total == 0:
		return success, "No Stack is touched."
	}
	return success, fmt.Sprintf("%d of %d succeeded.", total, total)
}

const behindBaseNote = "⚠️ This branch is behind its base. The plans lack what was merged since, and may seem to undo it. " +
	"Update the branch for the plans of the merge.\n\n"

func (p *pass) commentOnPlans(ctx context.Context, pull *knownPull, reports []stackReport, anyPreviewed bool) error {
	note := ""
	// A preview runs the branch as it is, and not the result of merging it. So the comment warns if the branch is behind its base.
	if anyPreviewed {
		behind, err := p.isBehindBase(ctx, pull)
		if err != nil {
			return err
		}
		if behind {
			note = behindBaseNote
		}
	}
	body, shownPlans := renderComment(fmt.Sprintf("Plans for %.7s", pull.head), note, reports)
	if err := p.findComment(ctx, pull); err != nil {
		return err
	}
	// A pull request that touches no Stack gets no comment. But if it has a comment from an earlier push,
	// that comment is edited to drop the old plans.
	if len(reports) == 0 && pull.comment.id == 0 {
		return nil
	}
	return p.writeComment(ctx, pull, marker{name: p.repository.Name, plans: shownPlans}, body)
}

func (s *Syncer) isBehindBase(ctx context.Context, pull *knownPull) (bool, error) {
	if s.branchHeads[pull.base] == "" {
		head, err := s.api.branchHead(ctx, pull.base)
		if err != nil {
			return false, err
		}
		s.branchHeads[pull.base] = head
	}
	hasBase, err := s.contains(ctx, pull.head, s.branchHeads[pull.base])
	return !hasBase, err
}
