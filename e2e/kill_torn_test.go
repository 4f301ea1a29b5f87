package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/e2e/ledger"
)

var _ = Describe("a kill in the middle of a write to a file backend", func() {
	It("leaves empty files, which the next run removes", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		stack, _ := w.midChange()
		first := stack.Status.LastUpdate.Name

		// A kill hits the moment too rarely to wait for, so these are the files that it would leave.
		must(w.State.Write(ctx, ".pulumi/stacks/app/dev.json.attrs", nil))
		must(w.State.Write(ctx, ".pulumi/locks/organization/app/dev/torn.json.18f46e5d.tmp", nil))
		must(w.Ledger.Crash(ctx, ledger.Update, "a", ledger.KillCLI))
		Expect(w.Ledger.Await(ctx, ledger.Update, ledger.Crashed, "a")).NotTo(BeZero())
		w.release(ledger.Update, "a")

		w.readyAfter("app", first)
		Expect(w.cloud()).To(ConsistOf("a=two"))
		Expect(w.State.List(ctx, ".pulumi/locks")).To(BeEmpty())
	})
})
