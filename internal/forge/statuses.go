package forge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// GitHub refuses a status whose name or description is longer than this.
const maxStatusName, maxStatusDescription = 255, 140

// statusesByName holds the statuses at one place.
type statusesByName map[string]status

// latestCommit returns the commit that a Stack has deployed or is going to deploy next.
func latestCommit(stack *v1.Stack) string { return v1.CommitOf(RevisionsOf(stack).Seen) }

// reportOnDeployedCommits gives a status to a Stack's latest commit. If the run in progress or the last update is for an earlier commit,
// that commit gets a status too, so that it ends with the result of its own update.
func (p *pass) reportOnDeployedCommits(ctx context.Context, stack *v1.Stack) error {
	if run := stack.Status.CurrentUpdate; run != nil && protocol.KindOf(run).Yields == protocol.YieldsUpdate {
		p.wantOnBranch(stack, v1.CommitOf(run.Commit), p.newReport(stack, pending, "in progress"))
	}
	if last := stack.Status.LastUpdate; last != nil && v1.CommitOf(last.LastAttemptedCommit) != latestCommit(stack) {
		report, err := p.reportOnLastUpdate(ctx, stack)
		if err != nil {
			return err
		}
		p.wantOnBranch(stack, v1.CommitOf(last.LastAttemptedCommit), report)
	}
	report, err := p.reportOnStack(ctx, stack)
	if err != nil {
		return err
	}
	p.wantOnBranch(stack, latestCommit(stack), report)
	p.reportOnTrackRecord(stack)
	return nil
}

// wantOnBranch notes that the forge should show the report as a commit status on this commit of the Stack's branch. It does nothing
// if commit is "", or may be the head of the Stack's own pull request.
func (p *pass) wantOnBranch(stack *v1.Stack, commit string, report stackReport) {
	// The head of the Stack's own pull request gets the status from that pull request. On GitLab, a second status on the branch
	// would start a pipeline that can take the place of the merge request's.
	if commit == "" || p.mayBeHeadOfOwnPull(stack, commit) {
		return
	}
	at := p.api.placeOnBranch(commit, p.branchOf(stack))
	p.deployers[at] = append(p.deployers[at], stack)
	p.wantStatus(at, p.statusOf(report), ofUpdate)
}

// mayBeHeadOfOwnPull reports whether a commit is the head of the open pull request that a Stack's annotation names.
// It is also true while that pull request cannot be read.
func (s *Syncer) mayBeHeadOfOwnPull(stack *v1.Stack, commit string) bool {
	number := stack.PullRequest()
	if number == 0 || s.lastPoll.missingPulls[number] != nil {
		return false
	}
	pull := s.pulls[number]
	return pull == nil || (pull.stage == pullOpen && pull.head == commit)
}

// statusName returns the name of a Stack's status, such as "stackjob/prod/app", given "prod/app".
func (s *Syncer) statusName(stack string) string {
	return protocol.Line(s.repository.Name+"/"+stack, maxStatusName)
}

func (s *Syncer) statusOf(report stackReport) status {
	return status{
		name:        s.statusName(report.stack),
		result:      report.result,
		description: protocol.Line(report.headline, maxStatusDescription),
		link:        report.link,
	}
}

// wantStatus notes that a place should have this status.
func (p *pass) wantStatus(at place, s status, about subject) {
	if p.wanted[at] == nil {
		p.wanted[at] = statusesByName{}
	}
	p.wanted[at][s.name] = s
	p.follow(at, s.name, about)
}

func comparePlaces(a, b place) int {
	return cmp.Or(cmp.Compare(a.commit, b.commit), cmp.Compare(a.ref, b.ref), cmp.Compare(a.pipeline, b.pipeline))
}

// postStatuses posts each wanted status that the forge does not show yet.
func (p *pass) postStatuses(ctx context.Context) error {
	var failed firstError
	postedBefore := p.posted
	p.posted = map[place]statusesByName{}
	for _, at := range slices.SortedFunc(maps.Keys(p.wanted), comparePlaces) {
		posted, err := p.postStatusesAt(ctx, at, postedBefore[at])
		switch {
		case err == nil:
			// A write that has failed may still have arrived. So nothing is cached then, and the next pass asks the forge.
			p.posted[at] = posted
		case isNotFound(err) && len(p.deployers[at]) > 0:
			// The commit may be from another repository than spec.forge names, which is no fault of the other Stacks.
			for _, stack := range p.deployers[at] {
				p.addProblem(stack, err)
			}
		default:
			failed.add(err)
		}
	}
	return failed.err
}

// postStatusesAt posts the wanted statuses of one place, and returns the statuses that the place then has.
// posted has the statuses that the forge is known to show. If it is nil, they are first read from the forge.
func (p *pass) postStatusesAt(ctx context.Context, at place, posted statusesByName) (_ statusesByName, err error) {
	if posted == nil {
		posted, err = p.readStatuses(ctx, at)
		if err != nil {
			return nil, err
		}
	}
	// The overall status, "stackjob", sorts before a Stack's status, such as "stackjob/prod/app".
	// Going backwards posts the overall status last, so that it never allows a merge before the statuses of the Stacks are there.
	names := slices.Sorted(maps.Keys(p.wanted[at]))
	for _, name := range slices.Backward(names) {
		wanted := p.wanted[at][name]
		if wanted.result == posted[name].result && wanted.description == posted[name].description {
			continue
		}
		if err := p.api.writeStatus(ctx, at, wanted); err != nil {
			return nil, err
		}
		posted[name] = wanted
	}
	return posted, nil
}

// readStatuses asks the forge for the newest status of each name.
func (s *Syncer) readStatuses(ctx context.Context, at place) (statusesByName, error) {
	found, err := s.api.statuses(ctx, at)
	newest := statusesByName{}
	for _, status := range found {
		newest[status.name] = status
	}
	return newest, err
}
