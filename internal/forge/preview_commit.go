package forge

import (
	"context"
	"errors"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// commitToPreview picks the commit whose plan is closest to what the Stack would do after the merge. That is the pull request's head,
// or the forge's test merge if the head is behind the base branch. behindBase says that the chosen commit is still behind.
func (p *pass) commitToPreview(ctx context.Context, stack *v1.Stack, pull *knownPull) (commit string, behindBase bool, err error) {
	// A forge makes a new test merge after each push to the base branch. The preview stays at its commit for as long as its plan holds,
	// so that a push which does not touch the Stack does not withdraw the plan.
	present := ""
	existing := p.Previews[stack][pull.number]
	if existing != nil && previewedHead(existing) == pull.head && isOfPresentState(existing, stack) {
		present = existing.Spec.Commit
	}
	for _, candidate := range []string{present, pull.head} {
		if candidate == "" {
			continue
		}
		behindBase, err = p.isBehindBase(ctx, stack, pull, candidate)
		if err != nil || !behindBase {
			return candidate, false, err
		}
	}

	merge, err := p.testMerge(ctx, pull)
	switch {
	case err != nil:
		return "", false, err
	case merge != "":
		behindBase, err = p.isBehindBase(ctx, stack, pull, merge)
		return merge, behindBase, err
	case present != "" && !pull.noTestMergeSince.IsZero():
		return present, true, nil // The next test merge is on its way.
	}
	return pull.head, true, nil
}

// isBehindBase reports whether a commit lacks something of the base branch that matters to the Stack.
func (p *pass) isBehindBase(ctx context.Context, stack *v1.Stack, pull *knownPull, commit string) (bool, error) {
	base, err := p.branchHead(ctx, pull.base)
	if err != nil {
		return false, err
	}
	// A Stack with spec.paths stays at the last commit that has touched its paths, so later commits do not matter.
	if len(stack.Spec.Paths) > 0 && stack.Pin() == "" && latestCommit(stack) != "" {
		base = latestCommit(stack)
	}
	hasBase, err := p.contains(ctx, commit, base)
	if isNotFound(err) { // A forge removes old test merges after a while.
		return true, nil
	}
	return !hasBase, err
}

// testMerge returns the forge's test merge of a pull request as of the last poll, or "" if there is none.
func (p *pass) testMerge(ctx context.Context, pull *knownPull) (string, error) {
	if _, known := p.lastPoll.testMerges[pull.number]; !known {
		merge, err := p.api.testMerge(ctx, pull.pullRequest)
		switch {
		case err == nil:
			pull.noTestMergeSince = time.Time{}
		case !errors.Is(err, errNotYet):
			return "", err
		case pull.noTestMergeSince.IsZero():
			pull.noTestMergeSince = time.Now()
		}
		p.lastPoll.testMerges[pull.number] = merge
	}
	if time.Since(pull.noTestMergeSince) < settleDelay {
		p.outcome.PollSoon = true
	}
	return p.lastPoll.testMerges[pull.number], nil
}
