package cli

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("A decision", func() {
	DescribeTable("sets the annotation that names what it answers",
		func(ctx context.Context, command string, state edit, key, value string) {
			w := newWorld(newStack(state))
			w.prints(ctx, strings.Fields(command)...)
			Expect(w.stack(ctx).Annotations).To(Equal(map[string]string{key: value}))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "approve app abc", planned, v1.AnnotationApprove, "abc"),
		Entry(nil, "reject app abc --reason no", planned, v1.AnnotationReject, "abc no"),
		Entry(nil, "cancel app", running("app-4"), v1.AnnotationCancel, "app-4"),
		Entry(nil, "suspend app", running("app-4"), v1.AnnotationSuspend, "true"),
		Entry(nil, "unlock app --yes", lost, v1.AnnotationUnlock, "app-1"),
		Entry(nil, "accept-state app -y", stalled(v1.ReasonStateMissing, "It is gone."), v1.AnnotationAcceptState, "app-1"),
		Entry(nil, "abandon app -y", deleting, v1.AnnotationAbandon, "true"),
		Entry(nil, "resolve app -y --import logs=id=1= --discard "+queueURN, interrupted, v1.AnnotationResolvePending,
			`{"run":"app-1","import":{"`+bucketURN+`":"id=1="},"discard":["`+queueURN+`"]}`),
	)

	DescribeTable("is refused, and changes nothing",
		func(ctx context.Context, command string, state edit, why string) {
			w := newWorld(newStack(state))
			Expect(w.refuses(ctx, strings.Fields(command)...)).To(ContainSubstring(why))
			Expect(w.stack(ctx).Annotations).To(BeEmpty())
		},
		EntryDescription("%[1]s: %[3]s"),
		Entry(nil, "approve app", succeeded("app-1"), "has no plan"),
		Entry(nil, "approve app old", planned, `is abc, not "old"`),
		Entry(nil, "approve app abc", all(planned, respecified), "has changed since"),
		Entry(nil, "approve app --yes", planned, "no longer shows the plan"),
		Entry(nil, "approve app abc", rejected, "the plan abc was rejected by alice: not today: make a new one with stackjob retry"),
		Entry(nil, "reject app abc --reason again", rejected, "was rejected by alice"),
		Entry(nil, "reject app abc", planned, "with --reason"),
		Entry("reject with a long reason", "reject app abc --reason "+strings.Repeat("x", 501), planned, "the limit is 500"),
		Entry(nil, "reject app --reason no", succeeded("app-1"), "has no plan to reject"),
		Entry(nil, "reject app old --reason no", planned, `is abc, not "old"`),
		Entry(nil, "reject app abc --reason no", all(planned, running("app-2"), func(s *v1.Stack) {
			s.Status.CurrentUpdate.PlanID, s.Status.CurrentUpdate.Claim = "abc", &v1.Claim{}
		}), "has begun to apply the plan abc: stop it with stackjob cancel"),
		Entry(nil, "cancel app", succeeded("app-1"), "no run to cancel"),
		Entry(nil, "resume app", func(s *v1.Stack) { s.Spec.Suspend = true }, "spec.suspend"),
		Entry(nil, "unlock app --yes", running("app-1"), "has no lost run"),
		Entry(nil, "unlock app", lost, "pass --yes"),
		Entry(nil, "accept-state app --yes", failed("no"), "is not missing its state"),
		Entry(nil, "accept-state app", stalled(v1.ReasonStateMissing, "It is gone."), "pass --yes"),
		Entry(nil, "abandon app --yes", failed("no"), "is not being deleted"),
		Entry(nil, "abandon app", deleting, "pass --yes"),
		Entry(nil, "resolve app", failed("no"), "no pending creates"),
		Entry(nil, "resolve app --import logs=1", interrupted, "does not:\n  "+queueURN+"\n"),
		Entry(nil, "resolve app --import logs=", interrupted, "has no ID"),
		Entry(nil, "resolve app --discard typo", interrupted, "none of the pending creates"),
		Entry(nil, "resolve app --import logs=1 --discard logs", interrupted, "two answers"),
		Entry(nil, "resolve app --discard logs --discard jobs", interrupted, "pass --yes"),
		Entry(nil, "resolve app --discard logs", all(interrupted, func(s *v1.Stack) {
			s.Status.PendingOperations[1].URN = "urn:pulumi:dev::app::aws:logs:Group::logs"
		}), "give the whole URN"),
	)

	It("does not take an empty plan id for none, which would approve any plan", func(ctx context.Context) {
		w := newWorld(newStack(planned), results("app-1", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated))
		Expect(w.refuses(ctx, "approve", "app", "", "--yes")).To(ContainSubstring("argument 2 is empty"))
		Expect(w.stack(ctx).Annotations).To(BeEmpty())
	})

	It("says what it asserts, and takes only yes for an answer", func(ctx context.Context) {
		w := newWorld(newStack(lost))
		w.typed = "\n"
		Expect(w.refuses(ctx, "unlock", "app")).To(ContainSubstring("You assert that the pod app-1-x on the node node-7 is dead."))
		Expect(w.stack(ctx).Annotations).To(BeEmpty())
		w.typed = "Y\n"
		w.prints(ctx, "unlock", "app")
		Expect(w.stack(ctx).Annotations).To(HaveKey(v1.AnnotationUnlock))
	})

	It("shows a plan before it asks to approve it", func(ctx context.Context) {
		w := newWorld(newStack(planned), results("app-1", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated))
		w.typed = "yes\n"
		_, stderr := w.start(ctx, "approve", "app").exits(exitSucceeded)
		Expect(stderr).To(MatchRegexp(`(?s)aws:s3:Bucket +logs.*the plan abc.*Go ahead`))
	})

	It("shows a plan before it asks to reject it, and keeps the reason on one line", func(ctx context.Context) {
		w := newWorld(newStack(planned), results("app-1", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated))
		w.typed = "yes\n"
		_, stderr := w.start(ctx, "reject", "app", "--reason", "not\n\x1b[2Jtoday ").exits(exitSucceeded)
		Expect(stderr).To(MatchRegexp(`(?s)aws:s3:Bucket +logs.*rejects the plan abc.*Go ahead`))
		Expect(w.stack(ctx).Annotations).To(HaveKeyWithValue(v1.AnnotationReject, "abc not today"))
	})

	It("to reject shows in a wait and in the history", func(ctx context.Context) {
		w := newWorld(newStack(rejected), results("app-1", v1.PurposePlan, v1.OutcomeSucceeded, bucketCreated))
		stdout, _ := w.start(ctx, "wait", "app", "--through-approval").exits(exitRejected)
		Expect(stdout).To(MatchRegexp(`(?s)was rejected.*Alice says no.*stackjob retry app`))
		Expect(w.prints(ctx, "history", "app")).To(ContainSubstring("abc: rejected by alice: not today"))
	})

	It("makes each retry a new request that is a label value as it is", func(ctx context.Context) {
		w := newWorld(newStack(failed("no")))
		w.prints(ctx, "retry", "app")
		first := w.stack(ctx).Request()
		w.prints(ctx, "retry", "app")
		Expect(first).To(And(Not(BeEmpty()), Equal(v1.LabelValue(first)), Not(Equal(w.stack(ctx).Request()))))
	})

	It("resumes by removing its own annotation alone", func(ctx context.Context) {
		w := newWorld(newStack(annotated(v1.AnnotationSuspend, "true"), annotated("other", "kept")))
		Expect(w.prints(ctx, "resume", "app", "-o", "json")).To(MatchJSON(`{"namespace":"dev","stack":"app","annotation":"stackjob.io/suspend","value":""}`))
		Expect(w.stack(ctx).Annotations).To(Equal(map[string]string{"other": "kept"}))
	})
})
