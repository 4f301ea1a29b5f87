package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

func followsDefaultBranch(stack *v1.Stack) bool {
	return strings.TrimSpace(stack.Spec.Branch) == "HEAD"
}

// branchOf returns the name of the branch that a Stack deploys. It is empty if the Stack names none, as with a Flux source.
func (s *Syncer) branchOf(stack *v1.Stack) string {
	if followsDefaultBranch(stack) {
		return s.lastPoll.defaultBranch
	}
	branch := strings.TrimSpace(stack.Spec.Branch)
	return strings.TrimPrefix(strings.TrimPrefix(branch, "refs/heads/"), "refs/tags/")
}

// isAgainst reports whether a Stack wants previews, and deploys the branch that the pull request would be merged into.
func (s *Syncer) isAgainst(pull *knownPull, stack *v1.Stack) bool {
	return stack.Spec.PullRequests != nil && !followsTag(stack) && s.branchOf(stack) == pull.base
}

func followsTag(stack *v1.Stack) bool {
	return strings.HasPrefix(strings.TrimSpace(stack.Spec.Branch), "refs/tags/")
}

// readDefaultBranch asks which branch HEAD stands for, if a Stack needs to know.
func (p *pass) readDefaultBranch(ctx context.Context) (err error) {
	if p.lastPoll.defaultBranch == "" && slices.ContainsFunc(p.Stacks, followsDefaultBranch) {
		p.lastPoll.defaultBranch, err = p.api.defaultBranch(ctx)
	}
	return err
}

// branchHead returns the latest commit of a branch as of the last poll, or "" if there is no such branch.
func (s *Syncer) branchHead(ctx context.Context, branch string) (string, error) {
	if head, known := s.lastPoll.branchHeads[branch]; known {
		return head, nil
	}
	head, err := s.api.branchHead(ctx, branch)
	if err != nil && !isNotFound(err) {
		return "", err
	}
	s.lastPoll.branchHeads[branch] = head
	return head, nil
}

// checkBranches gives a problem to each Stack that wants previews, but follows something that no pull request can be merged into.
func (p *pass) checkBranches(ctx context.Context) error {
	for _, stack := range p.Stacks {
		// A Stack that wants previews and has no branch is stalled with SpecInvalid.
		if stack.Spec.PullRequests == nil || p.branchOf(stack) == "" {
			continue
		}
		head, err := p.branchHead(ctx, p.branchOf(stack))
		if err != nil {
			return err
		}
		if head == "" || followsTag(stack) {
			p.addProblem(stack, fmt.Errorf("spec.branch: %q is not a branch of %s, so no pull request is previewed",
				stack.Spec.Branch, p.repository.Path))
		}
	}
	return nil
}
