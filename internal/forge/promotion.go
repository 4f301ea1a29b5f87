package forge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// This file has both ends of a promotion through the forge: what a Stack reports for its followers, and what a follower reads.

const (
	maxKnownChecks = 20_000
	// The checks of this many of the newest commits are read at each poll. An older commit's are read again only if they are about to
	// let it pass, or had no result yet.
	alwaysChecked = 10
	// maxFirstReads limits the checks that one call reads for the first time. The next poll goes on with older commits.
	maxFirstReads = 50
)

// reportOnTrackRecord gives a success to the latest commit if the Stack has skipped it, and takes the success away from the commits that
// the Stack no longer vouches for.
func (p *pass) reportOnTrackRecord(stack *v1.Stack) {
	record := stack.Status.TrackRecord
	if record == nil {
		return
	}
	if count := len(record.Good); count > 0 && record.Good[count-1].SameAs != "" {
		p.wantOnBranch(stack, record.Good[count-1].Commit, p.newReport(stack, success, "skipped: nothing in its paths has changed"))
	}
	for _, commit := range record.Withdrawn {
		wanted, isWanted := p.wanted[p.api.placeOnBranch(commit, p.branchOf(stack))][p.statusName(keyOf(stack).String())]
		if !isWanted || wanted.result == success {
			p.wantOnBranch(stack, commit, p.newReport(stack, failure, "withdrawn: a failure or a rollback, here or in an earlier wave"))
		}
	}
}

// CheckKey names a status or a check of one commit.
type CheckKey struct{ Commit, Name string }

// Check is what the forge has said of a status or a check.
type Check struct {
	// Result is "success", or the forge's word for another state. It is empty if the commit has no such status or check.
	Result string
	// Since is when the forge got the result, and Read is when it was last seen there.
	Since, Read time.Time
}

func (c Check) passes(gate v1.Gate, now time.Time) bool {
	return c.Result == string(success) && (gate.Soak.Value() == 0 || !now.Before(c.Since.Add(gate.Soak.Value())))
}

// mayChange reports whether the check has no final result. All words but the first are GitLab's.
func (c Check) mayChange() bool {
	return slices.Contains([]string{string(pending), "created", "running", "manual", "scheduled"}, c.Result)
}

// Checks reads the statuses that the gates name, for commits that are given newest first. It stops at the first commit that passes them
// all, since older ones do not matter then. It is called after Sync, and reads nothing twice in one poll.
func (s *Syncer) Checks(ctx context.Context, gates []v1.Gate, commits []string, now time.Time) (map[CheckKey]Check, error) {
	checks, firstReads := map[CheckKey]Check{}, 0
	for position, commit := range commits {
		passesAll := true
		for _, gate := range gates {
			if gate.Status == "" {
				continue
			}
			key := CheckKey{Commit: commit, Name: gate.Status}
			cached, isKnown := s.checks.Get(key)
			check, _ := cached.(Check)
			if !isKnown {
				firstReads++
			}
			isDue := position < alwaysChecked || check.mayChange() || check.passes(gate, now)
			if !isKnown || (isDue && !s.lastPoll.checked[key]) {
				var err error
				if check, err = s.readCheck(ctx, key, now); err != nil {
					return nil, err
				}
			}
			checks[key] = check
			passesAll = passesAll && check.passes(gate, check.Read)
		}
		if passesAll || firstReads >= maxFirstReads {
			break
		}
	}
	return checks, nil
}

func (s *Syncer) readCheck(ctx context.Context, key CheckKey, now time.Time) (Check, error) {
	statuses, err := s.readStatuses(ctx, place{commit: key.Commit})
	found, isStatus := statuses[key.Name]
	if err == nil && !isStatus {
		found, err = s.api.checkRun(ctx, key.Commit, key.Name)
	}
	if err != nil {
		return Check{}, err
	}
	if vouchesForNothing(found) {
		found.result = pending
	}
	check := Check{Result: string(found.result), Since: cmp.Or(found.at, now), Read: now}
	s.checks.Add(key, check)
	s.lastPoll.checked[key] = true
	return check, nil
}

// vouchesForNothing reports whether a status is a Stack's success that does not stand for an update. A pull request's plan has the same
// name as the update, and after a fast-forward or a merge queue it is on the same commit too.
func vouchesForNothing(s status) bool {
	headline, _, _ := strings.Cut(s.description, ":")
	others := []string{pastTense(v1.OperationPreview), pastTense(v1.OperationDestroy), noLongerApplies}
	return s.result == success && strings.Count(s.name, "/") == 2 && slices.Contains(others, headline)
}
