package decide_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

var _ = Describe("a merge", func() {
	onMerge := spec(func(spec *v1.StackSpec) {
		spec.Approval, spec.Forge, spec.PullRequests = v1.ApprovalManual, &v1.Forge{}, &v1.PullRequests{ApproveOnMerge: true}
	})
	answers := func(merged ...decide.Merged) edit {
		return func(s *scene) { s.Forge = decide.Forge{Tried: true, UpToDate: true, Merged: merged} }
	}
	shown := decide.Merged{Number: 7, Plan: &v1.Plan{Run: "preview", Digest: "digest", Parts: 2}}

	It("approves the plan that it showed, once, and holds the update to the values that it showed", func() {
		s := newScene(onMerge)
		Expect(s.run()).To(BeNil(), "the run depends on what was merged")
		Expect(s.Stack.Status.Settled).To(BeNil(), "a pipeline would stop for an approval that is on its way")
		s.after(answers(decide.Merged{Number: 8}, shown)).end(planOf("update"))
		Expect(s.Stack.Status.PlanToFollow(s.run().PlanID)).To(And(HaveField("Run", "preview"), HaveField("Parts", BeEquivalentTo(2))))

		s.end(voided()).end(planOf("update"))
		Expect(s.says()).To(And(ContainSubstring("Pull request 7 showed other values."), ContainSubstring("The size differs.")))
		s.after(annotation(v1.AnnotationApprove, s.Stack.Status.PendingPlan.ID))
		Expect(s.Stack.Status.PlanToFollow(s.run().PlanID)).To(Equal(s.Stack.Status.PendingPlan))
	})

	It("covers the retries of its update, and nothing after them", func() {
		s := newScene(onMerge, answers(shown)).end(planOf("delete")).end(failure(v1.ReasonUpdateFailed)).after(woken).end(planOf("delete"))
		Expect(s.run().PlanID).NotTo(BeEmpty())
		s.end(success()).after(pushed).end(planOf("delete"))
		Expect(s.says()).To(ContainSubstring("No merged pull request"))
	})

	It("approves nothing once it is deployed, also after a rollback", func() {
		deployedMerge := shown
		deployedMerge.Deployed = true
		s := deployed().after(answers(deployedMerge)).after(onMerge, answers(shown)).end(planOf("delete"))
		Expect(s.says()).To(ContainSubstring("No merged pull request"))
	})

	It("approves nothing after a restore, also once a later run has failed", func() {
		s := deployed().after(onMerge, answers(shown), func(s *scene) { s.last().MarkRestored() })
		s.end(failure(v1.ReasonUpdateFailed)).after(woken).end(planOf("delete"))
		Expect(s.says()).To(ContainSubstring("No merged pull request"))
	})

	DescribeTable("asks, also across a restart", func(answer edit, why string) {
		s := newScene(onMerge, answer).end(planOf("update"))
		Expect(s.says()).To(ContainSubstring(why))
		before := s.Stack.Status.DeepCopy()
		Expect(s.after(func(s *scene) { s.Forge = decide.Forge{} }).Stack.Status).To(Equal(*before))
	},
		Entry("after a direct push", answers(), "No merged pull request"),
		Entry("if no plan was shown", answers(decide.Merged{Number: 7}), "did not show a whole plan"),
		Entry("if another was", answers(decide.Merged{Number: 7, Plan: &v1.Plan{Digest: "other"}, Difference: "Not shown: delete db."}), "Not shown: delete db."),
		Entry("while the forge is down", func(s *scene) { s.Forge = decide.Forge{Tried: true, UpToDate: true, Problem: "down"} }, "cannot be asked"),
	)

	It("does not approve a destroy", func() {
		s := newScene(onMerge, answers(shown)).end(planOf("update")).end(success()).after(deleted).end(planOf("delete"))
		Expect(s.shows()).To(Equal("Reconciling/" + v1.ReasonAwaitingApproval))
	})
})
