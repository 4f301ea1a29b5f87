package git

import (
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// subscription is the query of one of the Poller's keys, with what is known of its answer. The Poller's lock guards it.
type subscription struct {
	query Query
	// awaiting is the number of the earliest listing of the refs that is new enough to answer the query. It is zero if
	// the answer is not waiting for a listing.
	awaiting int

	commit string
	err    error

	// verdict caches whether the changes between two commits match the query's paths,
	// so that they are not matched again after every listing.
	verdict struct {
		commits   commitRange
		untouched bool
	}
	answer Answer
}

func (q Query) equal(other Query) bool {
	return q.Remote == other.Remote && q.Ref == other.Ref && q.Interval == other.Interval &&
		q.Since == other.Since && q.History == other.History && q.Until == other.Until && slices.Equal(q.Paths, other.Paths)
}

// ask replaces the subscription's query. It makes the answer wait for a new listing if the ref has not been looked up yet, the remote or
// its credential has changed, or the query begins to poll. The argument started is the number of listings that the feed has started so far.
func (s *subscription) ask(q Query, started int) {
	old := s.query
	s.query = q
	s.verdict.commits = commitRange{}
	// The last known commit survives a change of credential, since it is still the same ref.
	if q.Remote.URL != old.Remote.URL || q.Ref != old.Ref {
		s.commit, s.err = "", nil
	}
	unanswered := s.commit == "" && s.err == nil
	startsToPoll := old.Interval <= 0 && q.Interval > 0
	if unanswered || q.Remote != old.Remote || startsToPoll {
		s.await(started)
	}
}

// await makes the answer wait for the next listing that starts. A query for a commit ID needs no listing, and is answered at once.
func (s *subscription) await(started int) {
	if IsCommit(s.query.Ref) {
		s.awaiting = 0
		s.err = ValidateURL(s.query.Remote.URL)
		if s.err == nil {
			s.commit = strings.ToLower(s.query.Ref)
		}
		return
	}
	s.awaiting = started + 1
}

// take resolves the query's ref in a finished listing. If that fails, the subscription records the error and keeps its last known commit.
// It ignores the listing if that started too early, or if the query does not poll and has its commit already.
func (s *subscription) take(l listing) {
	resolvedForGood := s.query.Interval <= 0 && s.awaiting == 0 && s.err == nil
	if resolvedForGood || l.number < s.awaiting || IsCommit(s.query.Ref) {
		return
	}
	s.awaiting, s.err = 0, l.err
	if l.err != nil {
		return
	}
	commit, err := resolveIn(l.refs, s.query.Remote, s.query.Ref)
	s.err = err
	if err == nil {
		s.commit = commit
	}
}

// commitsToCompare returns the commit Query.Since and the ref's commit, which must be compared to see whether the query's paths have
// changed. It returns false if the query has no paths, or if either commit is not known.
func (s *subscription) commitsToCompare() (commitRange, bool) {
	q, to := s.query, s.commit
	if q.History {
		to = q.Until
	}
	if len(q.Paths) == 0 || s.commit == "" || !IsCommit(q.Since) || !IsCommit(to) {
		return commitRange{}, false
	}
	return commitRange{remote: q.Remote, ref: q.Ref, from: plumbing.NewHash(q.Since), to: plumbing.NewHash(to)}, true
}

func (s *subscription) untouched(of commitRange, d diff) bool {
	if s.verdict.commits != of {
		s.verdict.commits = of
		s.verdict.untouched = d.known && ValidatePaths(s.query.Paths) == nil && !touches(d.changes, s.query.Paths)
	}
	return s.verdict.untouched
}
