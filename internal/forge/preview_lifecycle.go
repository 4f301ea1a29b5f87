package forge

import (
	"cmp"
	"context"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/source/git"
)

// defaultLimit is the number of pull requests that a Stack previews at once, unless spec.pullRequests.limit says otherwise.
const defaultLimit = 10

// ensurePreview creates a Stack's preview of a pull request, or has it run again if its plan no longer holds, and reports on it.
// If there is an error, the report says "in progress".
func (p *pass) ensurePreview(ctx context.Context, stack *v1.Stack, pull *knownPull) (stackReport, error) {
	if pull.fork {
		return p.newReport(stack, failure, "a fork is not previewed"), nil
	}
	if why := stack.Spec.WhyNoPreviews(); why != "" {
		refused := p.newReport(stack, failure, "not previewed: the Stack names no credentials for previews, or too few")
		refused.problem = why
		return refused, nil
	}

	existing := p.Previews[stack][pull.number]
	limit := cmp.Or(stack.Spec.PullRequests.Limit, defaultLimit)
	inProgress := p.newReport(stack, pending, "in progress")
	switch {
	case !git.IsCommit(pull.head), existing != nil && existing.Deleting():
		// A later pass creates the preview, once the forge names the commit and the old preview has gone.
		return inProgress, nil
	case existing == nil && p.openPreviews[stack] >= limit:
		return p.newReport(stack, pending, fmt.Sprintf("waits: the limit is %d previews", limit)), nil
	}

	commit, behindBase, err := p.commitToPreview(ctx, stack, pull)
	if err != nil {
		return inProgress, err
	}
	inProgress.behindBase = behindBase
	wanted := previewOf(stack, pull.pullRequest, commit, p.repository)
	switch {
	case existing == nil:
		p.openPreviews[stack]++
		p.addProblem(stack, p.cluster.Create(ctx, wanted))
		return inProgress, nil
	case !isOfPresentState(existing, stack):
		// The spec may be the same as before, so only a request makes the preview run again.
		wanted.Annotations[v1.AnnotationRequest] = "after-" + stack.Status.StateChangedBy
		p.addProblem(stack, p.cluster.Update(ctx, existing, wanted))
		return inProgress, nil
	case !sameSpec(existing, wanted), previewedHead(existing) != pull.head:
		p.addProblem(stack, p.cluster.Update(ctx, existing, wanted))
		return inProgress, nil
	}
	report, err := p.reportOnStack(ctx, existing)
	if err != nil {
		return inProgress, err
	}
	// The report names the parent Stack, because people know that name, and not the name of its preview.
	report.stack = inProgress.stack
	report.behindBase = behindBase
	return report, nil
}

// deletePreviews deletes every Stack's preview of a pull request.
func (p *pass) deletePreviews(ctx context.Context, number int64) {
	for _, stack := range p.Stacks {
		p.deletePreview(ctx, stack, number)
	}
}

func (p *pass) deletePreview(ctx context.Context, stack *v1.Stack, number int64) {
	if preview := p.Previews[stack][number]; preview != nil && !preview.Deleting() {
		p.addProblem(stack, p.cluster.Delete(ctx, preview))
	}
}
