package git

import (
	"context"
	"maps"
	"math"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
)

const (
	firstRetry   = time.Second
	longestRetry = time.Minute
	never        = time.Duration(math.MaxInt64)
)

// listing is the outcome of one request for a remote's refs. A feed numbers its listings from 1, in the order in which they start.
type listing struct {
	number int
	refs   *packp.AdvRefs
	err    error
}

// diff is the outcome of comparing two commits. A comparison that failed is not repeated,
// because the Stack counts it as a change and has started a run by then.
type diff struct {
	changes []change
	// known is false if the comparison failed.
	known bool
}

// feed is what the Poller keeps for one remote, and shares among that remote's subscriptions. The Poller's lock guards it.
type feed[K comparable] struct {
	remote Remote
	subs   map[K]*subscription

	// started is the number of the latest listing that has started.
	started int
	// listedAt is when the latest listing ended.
	listedAt time.Time
	// idleUntil is when the next listing is due, unless something changes.
	idleUntil time.Time
	// hastened says that a webhook has announced a push since the latest listing began.
	hastened bool
	// retry is how long to wait before listing again for a subscription that has an error.
	// It is zero if the latest listing has resolved every subscription.
	retry       time.Duration
	retryDelays backoff.ExponentialBackOff

	diffs     map[commitRange]diff
	comparing commitRange

	// Each of these functions is set only while its call to the server is under way.
	cancelListing, cancelComparison context.CancelFunc
}

func newFeed[K comparable](remote Remote) *feed[K] {
	return &feed[K]{
		remote:      remote,
		subs:        map[K]*subscription{},
		diffs:       map[commitRange]diff{},
		retryDelays: backoff.ExponentialBackOff{InitialInterval: firstRetry, Multiplier: 2, MaxInterval: longestRetry},
	}
}

// untilListing returns how long it is until the next listing is due.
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

// listed passes a finished listing to each subscription, and works out the delay before a retry.
func (f *feed[K]) listed(l listing) {
	f.listedAt = time.Now()
	failed := false
	for _, sub := range f.subs {
		sub.take(l)
		failed = failed || sub.err != nil
	}
	if failed {
		f.retry = f.retryDelays.NextBackOff()
	} else {
		f.retry = 0
		f.retryDelays.Reset()
	}
}

// nextComparison returns two commits to compare, if a subscription needs that and no comparison is under way.
// It also drops or cancels the comparisons that no subscription needs any more.
func (f *feed[K]) nextComparison() (commitRange, bool) {
	wanted := map[commitRange]bool{}
	for _, sub := range f.subs {
		if s, ok := sub.commitsToCompare(); ok && s.from != s.to {
			wanted[s] = true
		}
	}
	maps.DeleteFunc(f.diffs, func(s commitRange, _ diff) bool { return !wanted[s] })
	if f.cancelComparison != nil {
		if !wanted[f.comparing] {
			f.cancelComparison()
		}
		return commitRange{}, false
	}
	for s := range wanted {
		if _, done := f.diffs[s]; !done {
			return s, true
		}
	}
	return commitRange{}, false
}

func (f *feed[K]) answer(sub *subscription) Answer {
	a := Answer{Commit: sub.commit, Err: sub.err, Pending: sub.awaiting > 0}
	s, ok := sub.commitsToCompare()
	if !ok {
		return a
	}
	d, done := f.diffs[s]
	switch {
	case s.from == s.to:
		a.Untouched = true
	case !done:
		a.Pending = true
	default:
		a.Untouched = sub.untouched(s, d)
	}
	return a
}
