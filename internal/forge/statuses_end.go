package forge

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A status that stays pending looks like work in progress for ever, and on GitLab it keeps the project's own pipeline from finishing.
// So the Syncer follows each status that it has wanted, and ends it once no pass wants it, as when a newer commit has overtaken it.

const noLongerApplies = "no longer applies"

// subject is what a status reports on.
type subject int

const (
	ofUpdate subject = iota
	ofPull
)

func (s *Syncer) follow(at place, name string, about subject) {
	if s.followed[at] == nil {
		s.followed[at] = map[string]subject{}
	}
	s.followed[at][name] = about
}

// followPreviewedHeads finds the statuses of pull requests again after a restart. A pull request may have been pushed to or closed
// in the meantime, and then only its previews still name the former head.
func (p *pass) followPreviewedHeads() {
	for _, stack := range p.Stacks {
		for _, preview := range p.Previews[stack] {
			at := place{commit: previewedHead(preview)}
			p.follow(at, p.repository.Name, ofPull)
			p.follow(at, p.statusName(keyOf(stack).String()), ofPull)
		}
	}
}

// followRecentCommits finds the statuses on the Stacks' branches again after a restart. It searches each branch once.
func (p *pass) followRecentCommits(ctx context.Context) error {
	var branches []string
	names := map[string][]string{} // The names of the statuses, by the branch or commit whose history is to be searched.
	for _, stack := range p.Stacks {
		branch, latest := p.branchOf(stack), latestCommit(stack)
		// A Stack that is made for a pull request has a branch of its own, and searching all such branches would take many requests.
		if latest == "" || stack.PullRequest() != 0 || p.searchedBranches[branch] {
			continue
		}
		branches = append(branches, branch)
		start := cmp.Or(branch, latest)
		names[start] = append(names[start], p.statusName(keyOf(stack).String()))
	}
	for start := range names {
		commits, err := p.api.recentCommits(ctx, start)
		// Older versions of Gitea answer 500 if the branch has been deleted.
		if err != nil && !isNotFound(err) && !isStatusError(err, http.StatusInternalServerError, "") {
			return err
		}
		for _, commit := range commits {
			for _, name := range names[start] {
				p.follow(place{commit: commit}, name, ofUpdate)
			}
		}
	}
	for _, branch := range branches {
		p.searchedBranches[branch] = true
	}
	return nil
}

// endUnwantedStatuses ends the followed statuses that this pass no longer wants, and stops following them.
func (p *pass) endUnwantedStatuses(ctx context.Context) error {
	for _, at := range slices.SortedFunc(maps.Keys(p.followed), comparePlaces) {
		unwanted := maps.Clone(p.followed[at])
		maps.DeleteFunc(unwanted, func(name string, _ subject) bool { return p.mayStillBeWanted(at, name) })
		if len(unwanted) == 0 {
			continue
		}
		// If the commit is gone, or the token may not write its statuses, trying again would not help.
		err := p.endStatusesAt(ctx, at, unwanted)
		if err != nil && !isNotFound(err) && !isStatusError(err, http.StatusForbidden, "") {
			return err
		}
		for name := range unwanted {
			delete(p.followed[at], name)
			delete(p.posted[at], name)
		}
		if len(p.followed[at]) == 0 {
			delete(p.followed, at)
		}
	}
	return nil
}

// mayStillBeWanted reports whether a status has to be left alone.
func (p *pass) mayStillBeWanted(at place, name string) bool {
	if _, isWanted := p.wanted[at][name]; isWanted {
		return true
	}
	if slices.ContainsFunc(p.Others, func(stack *v1.Stack) bool { return p.statusName(keyOf(stack).String()) == name }) {
		return true
	}
	if at.pipeline != 0 {
		return false
	}
	// On GitLab, a place that names no pipeline may stand for the same pipeline as another place of its commit.
	for other, statuses := range p.wanted {
		if _, isWanted := statuses[name]; isWanted && other.commit == at.commit {
			return true
		}
	}
	// The statuses of a merge request are not wanted anywhere while its pipeline may be about to start, but they still hold.
	isProposed := slices.ContainsFunc(p.reportedPulls, func(pull *knownPull) bool { return pull.head == at.commit })
	return isProposed && p.proposals[at] == nil
}

func (p *pass) endStatusesAt(ctx context.Context, at place, unwanted map[string]subject) error {
	shown, err := p.readStatuses(ctx, at)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		end := status{name: name, link: shown[name].link}
		holdsUp := shown[name].result == pending || shown[name].result == failure
		switch {
		case holdsUp && unwanted[name] == ofPull && p.proposals[at] != nil:
			// The commit is still proposed, but no longer for this Stack. On GitLab, anything but a success would block the merge.
			end.result, end.description = success, noLongerApplies
		case shown[name].result == pending:
			end.result, end.description = cancelled, "overtaken or closed before it had a result"
		default:
			continue
		}
		if err := p.api.writeStatus(ctx, at, end); err != nil {
			return err
		}
	}
	return nil
}
