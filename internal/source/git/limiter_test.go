package git

import (
	"context"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("Calls to servers that never answer", func() {
	It("make way for others, up to the ceiling", func(ctx SpecContext) {
		l := newLimiter(1, 2, time.Hour)
		var started atomic.Int32
		for range 3 {
			go func() {
				_ = l.do(ctx, func(ctx context.Context) error { started.Add(1); <-ctx.Done(); return nil })
			}()
		}
		Eventually(started.Load).Should(BeEquivalentTo(2))
		Consistently(started.Load, 2*patience).Should(BeEquivalentTo(2))
	})

	It("time out", func(ctx SpecContext) {
		err := newLimiter(1, 1, time.Millisecond).do(ctx, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		Expect(err).To(MatchError(context.DeadlineExceeded))
	})
})
