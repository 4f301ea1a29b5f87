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

	incomplete, concernsAStack := p.Partial, len(reports) > 0
	for _, stack := range p.Stacks {
		touched, unsure, err := p.touches(ctx, pull, stack)
		if err != nil {
			return err
		}
		incomplete = incomplete || unsure
		p.outcome.PollSoon = p.outcome.PollSoon || unsure
		concernsAStack = concernsAStack || p.isAgainst(pull, stack)
		if !touched || pull.fork {
			p.deletePreview(ctx, stack, pull.number)
		}
		if touched {
			report, err := p.ensurePreview(ctx, stack, pull)
			failed.add(err)
			reports = append(reports, report)
		}
	}
	// A pull request into a branch that no Stack deploys gets no status at all.
	if !concernsAStack {
		return failed.err
	}

	failed.add(p.propose(ctx, pull, proposal{reports: reports, incomplete: incomplete}))
	failed.add(p.commentOnPlans(ctx, pull, reports))
	return failed.err
}

// touches reports whether a pull request changes a Stack, going by the Stack's branch and its spec.paths.
// If unsure is true, the forge has not worked out the changed files yet, and a later pass may answer differently.
func (p *pass) touches(ctx context.Context, pull *knownPull, stack *v1.Stack) (touched, unsure bool, err error) {
	if !p.isAgainst(pull, stack) {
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
	hasPreviewOfHead := preview != nil && previewedHead(preview) == pull.head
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
		}
		reports = append(reports, report)
	}
	return reports, failed.err
}

const behindBaseNote = "⚠️ This branch is behind its base. The plans lack what was merged since, and may seem to undo it. " +
	"Update the branch for the plans of the merge.\n\n"

func (p *pass) commentOnPlans(ctx context.Context, pull *knownPull, reports []stackReport) error {
	note := ""
	if slices.ContainsFunc(reports, func(report stackReport) bool { return report.behindBase }) {
		note = behindBaseNote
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
