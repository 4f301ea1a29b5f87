package git

import (
	"context"
	"sync"
	"time"
)

// patience is how long a call counts as working before it is taken to be waiting on a slow server.
const patience = 500 * time.Millisecond

// limiter bounds concurrent calls without letting slow ones hold up the rest. A few slots pace the calls that
// are working, and a call that outlasts patience gives its slot back and counts only towards a higher ceiling.
type limiter struct {
	working, open chan struct{}
	timeout       time.Duration
}

func newLimiter(working, open int, timeout time.Duration) limiter {
	return limiter{working: make(chan struct{}, working), open: make(chan struct{}, open), timeout: timeout}
}

// do waits for a slot, which does not count towards the timeout, and makes the call.
func (l limiter) do(ctx context.Context, call func(context.Context) error) error {
	leave, err := acquire(ctx, l.open)
	if err != nil {
		return err
	}
	defer leave()
	yield, err := acquire(ctx, l.working)
	if err != nil {
		return err
	}
	defer yield()
	defer time.AfterFunc(patience, yield).Stop()

	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return call(ctx)
}

// acquire takes a slot. It is safe to call release twice.
func acquire(ctx context.Context, slots chan struct{}) (release func(), err error) {
	select {
	case slots <- struct{}{}:
		return sync.OnceFunc(func() { <-slots }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
