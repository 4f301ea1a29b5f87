package forge

import (
	"context"
	"maps"
	"regexp"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// GitHub refuses a status whose name or description is longer than this.
const maxStatusName, maxStatusDescription = 255, 140

// statusesByName holds the statuses of one commit.
type statusesByName map[string]status

var commitAtEnd = regexp.MustCompile(`(?:^|[:/])([0-9a-f]{40})$`)

// commitOf returns the git commit in a revision, which Flux writes as "main@sha1:COMMIT". It is empty if the revision has no commit.
func commitOf(revision string) string {
	match := commitAtEnd.FindStringSubmatch(revision)
	if match == nil {
		return ""
	}
	return match[1]
}

// latestCommit returns the commit that a Stack has deployed or is going to deploy next.
func latestCommit(stack *v1.Stack) string { return commitOf(RevisionsOf(stack).Seen) }

// reportOnDeployedCommits gives a status to a Stack's latest commit. If the last update was for an earlier commit, that commit
// gets the update's result, so that its status does not stay pending.
func (p *pass) reportOnDeployedCommits(ctx context.Context, stack *v1.Stack) error {
	if last := stack.Status.LastUpdate; last != nil && commitOf(last.LastAttemptedCommit) != latestCommit(stack) {
		report, err := p.reportOnLastUpdate(ctx, stack)
		if err != nil {
			return err
		}
		p.wantStackStatus(commitOf(last.LastAttemptedCommit), report)
	}
	report, err := p.reportOnStack(ctx, stack)
	if err != nil {
		return err
	}
	p.wantStackStatus(latestCommit(stack), report)
	return nil
}

// statusName returns the name of a Stack's status, such as "stackjob/prod/app".
func (s *Syncer) statusName(report stackReport) string {
	return protocol.Line(s.repository.Name+"/"+report.stack, maxStatusName)
}

func (p *pass) wantStackStatus(commit string, report stackReport) {
	p.wantStatus(commit, status{
		name:        p.statusName(report),
		result:      report.result,
		description: protocol.Line(report.headline, maxStatusDescription),
		link:        report.link,
	})
}

// wantStatus notes that a commit should have this status. It does nothing for an empty commit.
func (p *pass) wantStatus(commit string, s status) {
	if commit == "" {
		return
	}
	if p.wanted[commit] == nil {
		p.wanted[commit] = statusesByName{}
	}
	p.wanted[commit][s.name] = s
}

// postStatuses posts each wanted status that the forge does not show yet.
func (p *pass) postStatuses(ctx context.Context) error {
	var failed firstError
	postedBefore := p.posted
	p.posted = map[string]statusesByName{}
	for _, commit := range slices.Sorted(maps.Keys(p.wanted)) {
		posted, err := p.postStatusesOf(ctx, commit, postedBefore[commit])
		failed.add(err)
		// A write that has failed may still have arrived. So nothing is cached then, and the next pass asks the forge.
		if err == nil {
			p.posted[commit] = posted
		}
	}
	return failed.err
}

// postStatusesOf posts the wanted statuses of one commit, and returns the statuses that the commit then has.
// posted has the statuses that the forge is known to show. If it is nil, they are first read from the forge.
func (p *pass) postStatusesOf(ctx context.Context, commit string, posted statusesByName) (statusesByName, error) {
	if posted == nil {
		found, err := p.api.statuses(ctx, commit)
		if err != nil {
			return nil, err
		}
		posted = statusesByName{}
		for _, s := range found {
			posted[s.name] = s
		}
	}
	// The overall status, "stackjob", sorts before a Stack's status, such as "stackjob/prod/app".
	// Going backwards posts the overall status last, so that it never allows a merge before the statuses of the Stacks are there.
	names := slices.Sorted(maps.Keys(p.wanted[commit]))
	for _, name := range slices.Backward(names) {
		wanted := p.wanted[commit][name]
		if wanted.result == posted[name].result && wanted.description == posted[name].description {
			continue
		}
		if err := p.api.writeStatus(ctx, commit, wanted); err != nil {
			return nil, err
		}
		posted[name] = wanted
	}
	return posted, nil
}
