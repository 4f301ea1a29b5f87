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

// diff is the outcome of comparing two commits. A comparison that failed is kept and not repeated, because a Stack treats the failure as if
// its files had changed, and starts a run.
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
	// idleUntil is the time until which the Poller's loop skips this feed, because no listing is due before then. Any
	// change to the feed clears it.
	idleUntil time.Time
	// hastened says that a webhook has announced a push since the latest listing began.
	hastened bool
	// retry is how long to wait before listing again for a subscription that has an error.
	// It is zero if the latest listing has resolved every subscription.
	retry       time.Duration
	retryDelays backoff.ExponentialBackOff

	diffs     map[commitRange]diff
	comparing commitRange

	histories map[branchHead]history
	// cancelHistory cancels the reading of a history, and is nil while none is under way.
	cancelHistory context.CancelFunc

	// These functions cancel the listing and the comparison that are under way. Each is nil while there is none, and is already set while
	// its call waits for the limiter.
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

// untilListing returns how long it is until the next listing is due, which is zero or less if it is due now. It returns the constant never
// while a listing is under way, and if no subscription needs another.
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
	maps.DeleteFunc(f.histories, func(_ branchHead, h history) bool { return h.err != nil }) // so that they are tried again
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
	if head, wanted := sub.historyToRead(); wanted {
		h, done := f.histories[head]
		a.History, a.Err, a.Pending = h.commits, h.err, a.Pending || !done
	}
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
