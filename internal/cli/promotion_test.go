package cli

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("A commit that awaits promotion", func() {
	const (
		commit = "4f1c9e2a7b3d4f1c9e2a7b3d4f1c9e2a7b3d4f1c"
		waits  = "The commit 4f1c9e2a7b3d awaits promotion: Stack canary has not applied it."
	)
	waiting := func(s *v1.Stack) {
		s.Spec.PromoteAfter = []v1.Gate{{Stack: "canary"}}
		s.Status.Promotion = &v1.Promotion{Waiting: commit, WaitsFor: "Stack canary" + hostile + " has not applied it"}
	}
	readyAt := func(revision string) edit {
		return all(succeeded("app-1"), func(s *v1.Stack) { s.Status.Settled.Revision = revision })
	}
	neverDeployed := observed(v1.ConditionReconciling, v1.ReasonAwaitingPromotion, waits)

	DescribeTable("shows in the status, and keeps a wait from succeeding",
		func(ctx context.Context, state edit) {
			w := newWorld(newStack(state, waiting))
			tellsAll := And(bePlain(), ContainSubstring(waits), ContainSubstring("stackjob promote app "+commit), ContainSubstring("stackjob status canary"))
			Expect(w.prints(ctx, "status", "app")).To(tellsAll)
			Expect(w.prints(ctx, "status")).To(ContainSubstring(v1.ReasonAwaitingPromotion))
			stdout, stderr := w.start(ctx, "wait", "app", "--timeout=200ms").exits(exitTimedOut)
			Expect(stdout).To(tellsAll)
			Expect(stderr).To(ContainSubstring(waits))
			stdout, _ = w.start(ctx, "wait", "-A", "--timeout=200ms").exits(exitTimedOut)
			Expect(stdout).To(Equal("Stack dev/app has not settled after 200ms. " + waits + "\n"))
		},
		Entry("of a Stack that has deployed an earlier one", readyAt("old")),
		Entry("of a Stack that has never deployed", neverDeployed),
	)

	It("does not hold up the wait for a pinned Stack", func(ctx context.Context) {
		newWorld(newStack(readyAt("old"), waiting, annotated(v1.AnnotationPin, "old"))).start(ctx, "wait", "app").exits(exitPinned)
	})

	It("is let through by its first digits, and followed although a newer one waits by then", func(ctx context.Context) {
		w := newWorld(newStack(readyAt("old"), waiting))
		promote := w.start(ctx, "promote", "app", "4f1c", "--yes", "--wait")
		Eventually(w.watches).Should(Receive())
		Expect(w.stack(ctx).Annotations).To(Equal(map[string]string{v1.AnnotationPromote: commit}))
		w.change(ctx, readyAt(commit), func(s *v1.Stack) { s.Status.Promotion.Waiting = "newer" })
		promote.exits(exitSucceeded)
	})

	It("does not hold up the wait for the approved plan of an earlier one", func(ctx context.Context) {
		w := newWorld(newStack(planned, waiting, func(s *v1.Stack) { s.Status.PendingPlan.Revision = "passed" }))
		approve := w.start(ctx, "approve", "app", "abc", "--wait")
		Eventually(w.watches).Should(Receive())
		w.change(ctx, readyAt("passed"))
		approve.exits(exitSucceeded)
	})

	DescribeTable("is not let through",
		func(ctx context.Context, command string, state edit, why string) {
			w := newWorld(newStack(state))
			Expect(w.refuses(ctx, strings.Fields(command)...)).To(ContainSubstring(why))
			Expect(w.stack(ctx).Annotations).NotTo(HaveKey(v1.AnnotationPromote))
		},
		EntryDescription("%[1]s: %[3]s"),
		Entry(nil, "promote app", waiting, "pass --yes"),
		Entry(nil, "promote app 9e2a -y", waiting, `the commit that waits is 4f1c9e2a7b3d, not "9e2a"`),
		Entry(nil, "promote app -y", readyAt("old"), "no commit of the Stack app waits"),
		Entry(nil, "promote app --yes", all(waiting, deleting), "no commit of the Stack app waits"),
		Entry(nil, "promote app -y", all(waiting, annotated(v1.AnnotationPin, "old")), "with stackjob unpin app"),
	)
})
