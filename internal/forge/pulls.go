package forge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// filesDelay is how long a forge may take to work out which files a pull request changes, counted from when it first shows the push.
const filesDelay = 30 * time.Second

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

	// comment is the operator's comment. It is nil until it has been looked for, and its id is zero if there is no comment yet.
	comment *comment
}

// filesAreFinal reports whether the files were read long enough after the last push to be trusted.
func (p *knownPull) filesAreFinal() bool { return p.filesRead.Sub(p.headSeen) >= filesDelay }

// isAgainst reports whether a Stack wants previews, and deploys the branch that the pull request would be merged into.
func (p *knownPull) isAgainst(stack *v1.Stack) bool {
	branch := strings.TrimPrefix(strings.TrimSpace(stack.Spec.Branch), "refs/heads/")
	return stack.Spec.PullRequests != nil && branch == p.base
}

// beginPoll forgets whatever may have changed on the forge, so that this pass reads it again.
func (s *Syncer) beginPoll() {
	s.openPullsListed = false
	clear(s.branchHeads)
	for _, pull := range s.pulls {
		// A merged pull request never changes again.
		pull.upToDate = pull.stage == pullMerged && pull.mergeCommit != ""
		if !pull.filesAreFinal() {
			pull.filesRead = time.Time{}
		}
	}
}

func (g Group) wantsPreviews() bool {
	return slices.ContainsFunc(g.Stacks, func(stack *v1.Stack) bool { return stack.Spec.PullRequests != nil })
}

func (p *pass) listOpenPulls(ctx context.Context) error {
	if p.openPullsListed || !p.wantsPreviews() {
		return nil
	}
	listed, err := p.api.openPulls(ctx)
	if err != nil {
		return err
	}
	for _, pull := range listed {
		p.remember(pull)
	}
	p.openPullsListed = true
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
	if known := p.pulls[number]; known == nil || !known.upToDate {
		if err := p.readPull(ctx, number); err != nil {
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
	return p.deletePreviews(ctx, number)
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
