package git

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// patience is how long a call counts towards a limiter's low limit. After that, the call is taken to be idle, waiting for a slow server.
const patience = 500 * time.Millisecond

// limiter bounds concurrent calls to git servers without letting slow ones hold up the rest. The semaphore open is a high limit on all
// calls under way. The semaphore working is a low limit, which counts a call only until it has lasted for the duration patience.
type limiter struct {
	working, open *semaphore.Weighted
	timeout       time.Duration
}

func newLimiter(working, open int64, timeout time.Duration) limiter {
	return limiter{working: semaphore.NewWeighted(working), open: semaphore.NewWeighted(open), timeout: timeout}
}

// do waits until the limits allow the call, and makes it. The waiting does not count towards the call's timeout.
func (l limiter) do(ctx context.Context, call func(context.Context) error) error {
	if err := l.open.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.open.Release(1)
	if err := l.working.Acquire(ctx, 1); err != nil {
		return err
	}
	stopWorking := sync.OnceFunc(func() { l.working.Release(1) })
	defer stopWorking()
	slow := time.AfterFunc(patience, stopWorking)
	defer slow.Stop()

	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return call(ctx)
}
