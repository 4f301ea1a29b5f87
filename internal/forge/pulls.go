package forge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// settleDelay is how long a forge may take after a push to work out the changed files, to start a pipeline, or to make a test merge.
const settleDelay = 30 * time.Second

// knownPull is a pull request, together with what else has been read about it.
type knownPull struct {
	pullRequest
	// upToDate says that the pull request has been read since the last poll began.
	upToDate bool
	// headSeen is when the operator first saw the pull request with its present head and base.
	headSeen time.Time

	// filesRead is when the changed files were read. While it is zero, files and tooManyFiles mean nothing.
	filesRead time.Time
	files     []string
	// tooManyFiles says that the forge does not list all the files. The pull request then counts as touching every Stack.
	tooManyFiles bool

	// noTestMergeSince is when the forge first said that it is still making the test merge. It is zero once the forge has finished.
	noTestMergeSince time.Time

	// comment is the operator's comment. It is nil until it has been looked for, and its id is zero if there is no comment yet.
	comment *comment
}

// filesAreFinal reports whether the files were read long enough after the last push to be trusted.
func (p *knownPull) filesAreFinal() bool { return p.filesRead.Sub(p.headSeen) >= settleDelay }

// handlePulls brings the previews and the comments of all pull requests up to date, and collects their statuses.
func (p *pass) handlePulls(ctx context.Context) error {
	// Without the default branch, a Stack with "branch: HEAD" would seem to have no pull requests, and would lose its previews.
	if err := p.readDefaultBranch(ctx); err != nil {
		return err
	}
	var failed firstError
	listErr := p.listOpenPulls(ctx)
	failed.add(listErr)
	p.countOpenPreviews()
	numbers := p.pullNumbers()
	for _, number := range numbers {
		err := p.handlePull(ctx, number)
		failed.add(err)
		if pull := p.pulls[number]; pull != nil && err != nil {
			p.failedPulls = append(p.failedPulls, pull)
		}
	}
	if listErr == nil {
		maps.DeleteFunc(p.pulls, func(number int64, _ *knownPull) bool { return !slices.Contains(numbers, number) })
		failed.add(p.checkBranches(ctx))
	}
	p.checkAnnotations()
	return failed.err
}

func (g Group) wantsPreviews() bool {
	return slices.ContainsFunc(g.Stacks, func(stack *v1.Stack) bool { return stack.Spec.PullRequests != nil })
}

func (p *pass) listOpenPulls(ctx context.Context) error {
	if p.lastPoll.openPullsListed || !p.wantsPreviews() {
		return nil
	}
	listed, err := p.api.openPulls(ctx)
	if err != nil {
		return err
	}
	for _, pull := range listed {
		p.remember(pull)
	}
	p.lastPoll.openPullsListed = true
	return nil
}

// pullNumbers returns the pull requests that this pass has to handle: the open ones, and any other that a Stack or a preview names.
// A pull request that is missing from the forge's list is then read by itself.
// So a list that fails, or that changes while its pages are being read, does not make a pull request look closed.
func (p *pass) pullNumbers() []int64 {
	var numbers []int64
	if p.wantsPreviews() {
		for number, pull := range p.pulls {
			if pull.upToDate && pull.stage == pullOpen {
				numbers = append(numbers, number)
			}
		}
	}
	for _, stack := range p.Stacks {
		if number := stack.PullRequest(); number > 0 {
			numbers = append(numbers, number)
		}
		numbers = slices.AppendSeq(numbers, maps.Keys(p.Previews[stack]))
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// countOpenPreviews counts each Stack's previews of open pull requests. A pull request that has not been read yet counts as open.
func (p *pass) countOpenPreviews() {
	for _, stack := range p.Stacks {
		for number := range p.Previews[stack] {
			if pull := p.pulls[number]; pull == nil || pull.stage == pullOpen {
				p.openPreviews[stack]++
			}
		}
	}
}

// handlePull brings the previews, the statuses and the comment of one pull request up to date.
func (p *pass) handlePull(ctx context.Context, number int64) error {
	if _, isMissing := p.lastPoll.missingPulls[number]; isMissing {
		return nil
	}
	if known := p.pulls[number]; known == nil || !known.upToDate {
		err := p.readPull(ctx, number)
		// A pull request that has a preview has existed, so its absence is the forge's fault. Otherwise an annotation is wrong.
		if isStatusError(err, http.StatusNotFound, "") && !p.hasPreviews(number) {
			p.lastPoll.missingPulls[number] = err
			return nil
		}
		if err != nil {
			return err
		}
	}
	pull := p.pulls[number]
	switch pull.stage {
	case pullOpen:
		return p.handleOpen(ctx, pull)
	case pullMerged:
		return p.handleMerged(ctx, pull)
	}
	p.deletePreviews(ctx, number)
	return nil
}

func (g Group) hasPreviews(number int64) bool {
	return slices.ContainsFunc(g.Stacks, func(stack *v1.Stack) bool { return g.Previews[stack][number] != nil })
}

// checkAnnotations gives a problem to each Stack whose annotation names no pull request.
func (p *pass) checkAnnotations() {
	for _, stack := range p.Stacks {
		given := strings.TrimSpace(stack.Annotations[v1.AnnotationPullRequest])
		switch number := stack.PullRequest(); {
		case given != "" && number == 0:
			p.addProblem(stack, fmt.Errorf("the annotation %s: %q is not the number of a pull request", v1.AnnotationPullRequest, given))
		case p.lastPoll.missingPulls[number] != nil:
			p.addProblem(stack, fmt.Errorf("the annotation %s: %s has no pull request %d: %w",
				v1.AnnotationPullRequest, p.repository.Path, number, p.lastPoll.missingPulls[number]))
		}
	}
}

// readPull reads one pull request from the forge, and updates its entry in the cache in place.
func (s *Syncer) readPull(ctx context.Context, number int64) error {
	read, err := s.api.pull(ctx, number)
	if err != nil {
		return err
	}
	if read.number != number {
		return errors.New("the answer is not a pull request: check spec.forge.type and spec.forge.url")
	}
	s.remember(read)
	return nil
}

func (s *Syncer) remember(read pullRequest) {
	known := s.pulls[read.number]
	if known == nil {
		known = &knownPull{}
		s.pulls[read.number] = known
	}
	if known.head != read.head || known.base != read.base {
		known.headSeen = time.Now()
		known.filesRead = time.Time{}
		known.noTestMergeSince = time.Time{}
		delete(s.lastPoll.places, read.number)
		delete(s.lastPoll.testMerges, read.number)
	}
	known.pullRequest = read
	known.upToDate = true
}

func (s *Syncer) readFiles(ctx context.Context, pull *knownPull) error {
	if !pull.filesRead.IsZero() {
		return nil
	}
	files, err := s.api.files(ctx, pull.number)
	tooMany := errors.Is(err, errTooMany)
	if err != nil && !tooMany {
		return err
	}
	pull.files = files
	pull.tooManyFiles = tooMany
	pull.filesRead = time.Now()
	return nil
}
