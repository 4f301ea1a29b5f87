package git

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stackjob/stackjob/internal/egress"
)

// Query asks where a ref points.
type Query struct {
	Remote Remote
	// Ref is a branch, a tag, a full ref or HEAD. A commit ID resolves to itself, without a call to the server.
	Ref string
	// Interval is the longest time between two listings of the remote's refs. If it is zero, the ref is resolved once and keeps that commit
	// until Poller.Refresh is called, even if other queries poll the same remote.
	Interval time.Duration
	// Paths are the files whose changes matter to the caller, as doublestar globs from the root of the repository. A glob that matches a
	// directory covers everything below it.
	Paths []string
	// Since is the commit with which the ref's commit is compared, to see whether any file in Paths has changed.
	Since string
	// History asks for the commits that lead to the ref's commit. Since is then compared with Until, which is one of those commits, and
	// not with the ref's commit.
	History bool
	Until   string
}

// Answer is what is known about a Query.
type Answer struct {
	// Commit is the commit at which the ref was last seen. It stays set while Err is set or the answer is Pending.
	Commit string
	// Untouched is true if it is certain that no file which matches Paths differs between Since and Commit.
	Untouched bool
	// History has Commit, its first parent and so on, up to maxHistory, if the query asks for that. The caller must not change it.
	History []string
	// Err is why the last listing did not resolve the ref, or why its history could not be read.
	Err error
	// Pending means that the answer must not be acted on yet, because it waits for a listing of the refs or for a comparison of two
	// commits. The Poller calls notify with the query's key once the answer is ready.
	Pending bool
}

// same reports whether two answers are equal. It compares errors by their text, since each listing makes a new error value.
func (a Answer) same(b Answer) bool {
	return a.Commit == b.Commit && a.Untouched == b.Untouched && a.Pending == b.Pending &&
		(a.Err == nil) == (b.Err == nil) && (a.Err == nil || a.Err.Error() == b.Err.Error())
}

// Poller follows refs in the background, so that its callers never wait for a git server. Each caller subscribes under a key,
// such as a Stack's name. Keys with the same URL and credential share one listing, which is a request for all the server's refs.
type Poller[K comparable] struct {
	network egress.Network
	notify  func(K)
	wake    chan struct{}

	listings, comparisons limiter

	mu    sync.Mutex
	subs  map[K]*subscription
	feeds map[Remote]*feed[K]
}

// NewPoller returns a Poller that calls notify when a key has a new answer that is not Pending. The calls come
// from several goroutines, and may use the Poller.
func NewPoller[K comparable](network egress.Network, notify func(K)) *Poller[K] {
	return &Poller[K]{
		network:     network,
		notify:      notify,
		wake:        make(chan struct{}, 1),
		listings:    newLimiter(16, 256, 30*time.Second),
		comparisons: newLimiter(2, 8, 2*time.Minute),
		subs:        map[K]*subscription{},
		feeds:       map[Remote]*feed[K]{},
	}
}

// Get subscribes key to the query, in place of the key's earlier query, and returns what is known.
// The answer for a new remote or ref is Pending until a listing that started after the call has ended.
func (p *Poller[K]) Get(key K, q Query) Answer {
	q.Remote = Remote{URL: strings.TrimSpace(q.Remote.URL), Auth: q.Remote.Auth.tidy()}
	q.Paths = slices.Clone(q.Paths)

	p.mu.Lock()
	defer p.mu.Unlock()
	sub, known := p.subs[key]
	if known && sub.query.equal(q) {
		return sub.answer
	}
	if !known {
		sub = &subscription{}
		p.subs[key] = sub
	} else if sub.query.Remote != q.Remote {
		p.leaveFeed(key, sub.query.Remote)
	}
	f := p.feeds[q.Remote]
	if f == nil {
		f = newFeed[K](q.Remote)
		p.feeds[q.Remote] = f
	}
	f.subs[key] = sub
	sub.ask(q, f.started)
	sub.answer = f.answer(sub)
	p.poke(f)
	return sub.answer
}

// Refresh has the key's ref resolved again now, even if its query has no Interval. The key's answer is Pending until a listing of the
// remote's refs that started after this call has ended. Refresh does nothing for a key that has no subscription.
func (p *Poller[K]) Refresh(key K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub, ok := p.subs[key]; ok {
		f := p.feeds[sub.query.Remote]
		sub.await(f.started)
		sub.answer = f.answer(sub)
		p.poke(f)
	}
}

// Hasten polls every remote whose path ends with repository, such as acme/infra, without waiting for the next interval. It is for a webhook
// that announces a push. Unlike Refresh, it makes no answer Pending, and does nothing for a query without an Interval.
func (p *Poller[K]) Hasten(repository string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.feeds {
		_, path, _ := Locate(f.remote.URL)
		if strings.HasSuffix(strings.ToLower("/"+path), strings.ToLower("/"+repository)) {
			f.hastened = true
			p.poke(f)
		}
	}
}

// Forget ends the key's subscription. A remote that has no subscriptions left is no longer polled.
func (p *Poller[K]) Forget(key K) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub, ok := p.subs[key]; ok {
		delete(p.subs, key)
		p.leaveFeed(key, sub.query.Remote)
	}
}

func (p *Poller[K]) leaveFeed(key K, remote Remote) {
	f := p.feeds[remote]
	delete(f.subs, key)
	if len(f.subs) > 0 {
		p.poke(f)
		return
	}
	delete(p.feeds, remote)
	for _, cancel := range []context.CancelFunc{f.cancelListing, f.cancelComparison, f.cancelHistory} {
		if cancel != nil {
			cancel()
		}
	}
}

// poke wakes the loop in Start, so that it looks again at a feed that has changed.
func (p *Poller[K]) poke(f *feed[K]) {
	f.idleUntil = time.Time{}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Start polls until ctx ends. Get may be called before Start, and its subscription is served once Start runs.
func (p *Poller[K]) Start(ctx context.Context) error {
	var calls sync.WaitGroup
	defer calls.Wait()
	for ctx.Err() == nil {
		select {
		case <-time.After(p.dispatch(ctx, &calls)):
		case <-p.wake:
		case <-ctx.Done():
		}
	}
	return nil
}

// dispatch starts whatever is due, at most one listing, one history and one comparison per remote,
// and returns the time until the next listing is due.
func (p *Poller[K]) dispatch(ctx context.Context, calls *sync.WaitGroup) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	sleep := never
	for _, f := range p.feeds {
		if wait := time.Until(f.idleUntil); wait > 0 {
			sleep = min(sleep, wait)
			continue
		}
		if wait := f.untilListing(); wait > 0 {
			sleep = min(sleep, wait)
			f.idleUntil = time.Now().Add(wait)
		} else {
			ctx, cancel := context.WithCancel(ctx)
			f.cancelListing = cancel
			calls.Go(func() {
				defer cancel()
				p.list(ctx, f)
			})
		}
		if head, ok := f.nextHistory(); ok {
			ctx, cancel := context.WithCancel(ctx)
			f.cancelHistory = cancel
			calls.Go(func() {
				defer cancel()
				p.readHistory(ctx, f, head)
			})
		}
		if s, ok := f.nextComparison(); ok {
			ctx, cancel := context.WithCancel(ctx)
			f.comparing = s
			f.cancelComparison = cancel
			calls.Go(func() {
				defer cancel()
				p.compare(ctx, f, s)
			})
		}
	}
	return sleep
}

func (p *Poller[K]) list(ctx context.Context, f *feed[K]) {
	var l listing
	l.err = p.listings.do(ctx, func(ctx context.Context) (err error) {
		// The listing gets its number only after the limiter's wait, so that it also counts for the keys that asked during that wait.
		p.mu.Lock()
		f.started++
		f.hastened = false
		l.number = f.started
		p.mu.Unlock()
		l.refs, err = listRefs(ctx, p.network, f.remote)
		return err
	})
	p.publish(f, func() {
		f.cancelListing = nil
		if ctx.Err() == nil {
			f.listed(l)
		}
	})
}

func (p *Poller[K]) compare(ctx context.Context, f *feed[K], s commitRange) {
	var changes []change
	err := p.comparisons.do(ctx, func(ctx context.Context) (err error) {
		changes, err = s.changes(ctx, p.network)
		return err
	})
	p.publish(f, func() {
		f.cancelComparison = nil
		if ctx.Err() == nil {
			f.diffs[s] = diff{changes: changes, known: err == nil}
		}
	})
}

// publish calls update with the Poller's lock held, and then works out the answers of the feed's subscriptions again. It notifies each key
// whose answer has changed and is not Pending.
func (p *Poller[K]) publish(f *feed[K], update func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	update()
	var changed []K
	for key, sub := range f.subs {
		before := sub.answer
		sub.answer = f.answer(sub)
		if !sub.answer.Pending && !sub.answer.same(before) {
			changed = append(changed, key)
		}
	}
	p.poke(f)
	// notify runs in a goroutine of its own, because it may block, as a controller's queue does at shutdown.
	go func() {
		for _, key := range changed {
			p.notify(key)
		}
	}()
}
