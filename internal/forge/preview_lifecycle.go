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

// ensurePreview creates a Stack's preview of a pull request, or updates it to the pull request's latest commit, and reports on it.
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
	wanted := previewOf(stack, pull.pullRequest, p.repository)
	limit := cmp.Or(stack.Spec.PullRequests.Limit, defaultLimit)
	inProgress := p.newReport(stack, pending, "in progress")
	switch {
	case !git.IsCommit(pull.head), existing != nil && existing.Deleting():
		// A later pass creates the preview, once the forge names the commit and the old preview has gone.
		return inProgress, nil
	case existing == nil && p.openPreviews[stack] >= limit:
		return p.newReport(stack, pending, fmt.Sprintf("waits: the limit is %d previews", limit)), nil
	case existing == nil:
		p.openPreviews[stack]++
		return inProgress, p.cluster.Create(ctx, wanted)
	case !sameSpec(existing, wanted):
		return inProgress, p.cluster.Respecify(ctx, existing, wanted.Spec)
	}
	report, err := p.reportOnStack(ctx, existing)
	if err != nil {
		return inProgress, err
	}
	// The report names the parent Stack, because people know that name, and not the name of its preview.
	report.stack = inProgress.stack
	return report, nil
}

// deletePreviews deletes every Stack's preview of a pull request.
func (p *pass) deletePreviews(ctx context.Context, number int64) error {
	var failed firstError
	for _, stack := range p.Stacks {
		failed.add(p.deletePreview(ctx, stack, number))
	}
	return failed.err
}

func (p *pass) deletePreview(ctx context.Context, stack *v1.Stack, number int64) error {
	if preview := p.Previews[stack][number]; preview != nil && !preview.Deleting() {
		return p.cluster.Delete(ctx, preview)
	}
	return nil
}
