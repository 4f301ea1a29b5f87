package cli

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = It("A run can be named as the page shows it", func(ctx context.Context) {
	w := newWorld(newStack(running("app-4")), results("app-3", v1.PurposeApply, v1.OutcomeSucceeded, bucketCreated))
	Expect(w.prints(ctx, "diff", "app", "#3")).To(HavePrefix("app-3: "))
	Expect(w.refuses(ctx, "diff", "app", "#")).To(ContainSubstring("has no run #"))

	Expect(w.refuses(ctx, "cancel", "app", "#3")).To(ContainSubstring("the run in progress is app-4"))
	w.prints(ctx, "cancel", "app", "#4")
	Expect(w.stack(ctx).Annotations).To(HaveKeyWithValue(v1.AnnotationCancel, "app-4"))

	w.prints(ctx, "restore", "app", "#3", "--yes")
	var list opv1.StackOperationList
	Expect(w.List(ctx, &list)).To(Succeed())
	Expect(list.Items).To(ConsistOf(HaveField("Spec.Run", "3")))
})

var _ = It("The history and the status say that a run cannot start, and keep its state for scripts", func(ctx context.Context) {
	stuck := func(s *v1.Stack) { s.Status.Conditions[0].Reason = v1.ReasonPodCannotStart }
	w := newWorld(newStack(running("app-4"), stuck), results("app-4", v1.PurposeApply, ""))
	Expect(w.prints(ctx, "history", "app")).To(MatchRegexp(`app-4 +up +cannot-start +PodCannotStart`))
	Expect(w.prints(ctx, "history", "app", "-o", "json")).To(MatchRegexp(`(?s)"state": "running".*"kind": "cannot-start"`))
	Expect(w.prints(ctx, "status")).To(MatchRegexp(`app +cannot-start +PodCannotStart`))
	Expect(w.prints(ctx, "status", "app")).To(MatchRegexp(`State: +cannot-start\n`))
	Expect(w.prints(ctx, "status", "app", "-o", "json")).To(ContainSubstring(`"phase": "running"`))
})
