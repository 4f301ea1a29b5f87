package forge

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A status belongs to a commit, and not to a pull request. If one commit is proposed to two branches, both pull requests show the same
// statuses. So a pass first collects the reports of all pull requests, and then works out the statuses of each place.

// proposal is what the open pull requests have to report at one place.
type proposal struct {
	// head is the commit that the pull requests propose. The place may have another commit, which the forge has made from the head.
	head    string
	reports []stackReport
	// incomplete says that some Stack may be missing from reports.
	incomplete bool
	// inMergeQueue says that the place is a commit of GitHub's merge queue.
	inMergeQueue bool
}

// propose adds the reports of a pull request to each place where the forge looks for its statuses.
func (p *pass) propose(ctx context.Context, pull *knownPull, own proposal) error {
	own.head = pull.head
	p.reportedPulls = append(p.reportedPulls, pull)
	at, err := p.placeOfPull(ctx, pull)
	if err != nil {
		return err
	}
	p.addProposal(at, own)

	queued, err := p.queuedCommits(ctx, pull)
	own.inMergeQueue = true
	for _, commit := range queued {
		p.addProposal(place{commit: commit}, own)
	}
	return err
}

func (p *pass) addProposal(at place, added proposal) {
	if at.commit == "" {
		return
	}
	if other := p.proposals[at]; other != nil {
		added.reports = slices.Concat(other.reports, added.reports)
		added.incomplete = added.incomplete || other.incomplete
	}
	p.proposals[at] = &added
}

// placeOfPull returns the place for the statuses of a pull request. Its commit is empty if there is no place, or none yet.
func (p *pass) placeOfPull(ctx context.Context, pull *knownPull) (place, error) {
	if _, known := p.lastPoll.places[pull.number]; !known {
		found, err := p.api.placeOfPull(ctx, pull.pullRequest)
		if err != nil {
			return place{}, err
		}
		p.lastPoll.places[pull.number] = found
	}
	found := p.lastPoll.places[pull.number]
	if found.provisional && time.Since(pull.headSeen) < settleDelay {
		p.outcome.PollSoon = true
		return place{}, nil
	}
	return found.place, nil
}

func (s *Syncer) queuedCommits(ctx context.Context, pull *knownPull) ([]string, error) {
	if s.lastPoll.mergeQueue == nil {
		queue, err := s.api.mergeQueue(ctx)
		if err != nil {
			return nil, err
		}
		s.lastPoll.mergeQueue = queue
	}
	return s.lastPoll.mergeQueue[pull.number], nil
}

// hasUnreportedPull reports whether the pass has failed on an open pull request with this head, before it had that pull request's reports.
// The head must then not get a success through another pull request.
func (p *pass) hasUnreportedPull(head string) bool {
	return slices.ContainsFunc(p.failedPulls, func(pull *knownPull) bool {
		return pull.stage == pullOpen && pull.head == head && !slices.Contains(p.reportedPulls, pull)
	})
}

// wantProposalStatuses turns the proposals into statuses.
func (p *pass) wantProposalStatuses() {
	for at, proposed := range p.proposals {
		overall, description := sumUp(proposed.reports, proposed.incomplete || p.hasUnreportedPull(proposed.head))
		p.wantStatus(at, status{name: p.repository.Name, result: overall, description: description, link: string(p.page)}, ofPull)
		// The commit of a merge queue becomes the head of the base branch, where a Stack's own status stands for its update.
		if proposed.inMergeQueue {
			continue
		}
		// If two pull requests report on the same Stack, the most urgent report is wanted last, and so it stands.
		for _, report := range slices.Backward(mostUrgentFirst(proposed.reports)) {
			p.wantStatus(at, p.statusOf(report), ofPull)
		}
	}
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
