package git

import (
	"context"
	"maps"
	"math"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

const (
	firstRetry = time.Second
	lastRetry  = time.Minute
	never      = time.Duration(math.MaxInt64)
)

// listing is the outcome of one call for a remote's refs. A feed numbers them from 1 as they start.
type listing struct {
	number int
	refs   *packp.AdvRefs
	err    error
}

// diff is the outcome of a comparison. One that failed is not repeated: the caller has acted on it by then.
type diff struct {
	changes []change
	known   bool
}

// feed is the state that the subscribers of one remote share. The Poller's lock guards it.
type feed[K comparable] struct {
	remote Remote
	subs   map[K]*subscription

	started  int
	listedAt time.Time
	// idleUntil is when the next listing is due, unless something changes.
	idleUntil time.Time
	// hastened says that a push was announced after the last listing began.
	hastened bool
	// retry is the present backoff, or zero if the last listing answered everyone.
	retry time.Duration

	diffs     map[span]diff
	comparing span

	// These are set while a call is under way.
	cancelListing, cancelComparison context.CancelFunc
}

func (f *feed[K]) untilListing() time.Duration {
	if f.cancelListing != nil {
		return never
	}
	period := never
	for _, sub := range f.subs {
		if IsCommit(sub.query.Ref) {
			continue
		}
		if sub.awaiting > 0 || (f.hastened && sub.query.Interval > 0) {
			return 0
		}
		if sub.err != nil {
			period = min(period, max(f.retry, firstRetry))
		}
		if sub.query.Interval > 0 {
			period = min(period, sub.query.Interval)
		}
	}
	if period == never {
		return never
	}
	return period - time.Since(f.listedAt)
}

func (f *feed[K]) listed(l listing) {
	f.listedAt = time.Now()
	failed := false
	for _, sub := range f.subs {
		sub.take(l)
		failed = failed || sub.err != nil
	}
	if failed {
		f.retry = min(max(2*f.retry, firstRetry), lastRetry)
	} else {
		f.retry = 0
	}
}

// nextComparison returns a span to start on, if one is wanted and none is under way. It also lets go of the
// comparisons that nobody wants any more.
func (f *feed[K]) nextComparison() (span, bool) {
	wanted := map[span]bool{}
	for _, sub := range f.subs {
		if s, ok := sub.span(); ok && s.from != s.to {
			wanted[s] = true
		}
	}
	maps.DeleteFunc(f.diffs, func(s span, _ diff) bool { return !wanted[s] })
	if f.cancelComparison != nil {
		if !wanted[f.comparing] {
			f.cancelComparison()
		}
		return span{}, false
	}
	for s := range wanted {
		if _, done := f.diffs[s]; !done {
			return s, true
		}
	}
	return span{}, false
}

func (f *feed[K]) answer(sub *subscription) Answer {
	a := Answer{Commit: sub.commit, Err: sub.err, Pending: sub.awaiting > 0}
	s, ok := sub.span()
	switch d, done := f.diffs[s]; {
	case !ok:
	case s.from == s.to:
		a.Untouched = true
	case !done:
		a.Pending = true
	default:
		a.Untouched = sub.untouched(s, d)
	}
	return a
}
