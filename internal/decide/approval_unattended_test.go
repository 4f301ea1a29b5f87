package decide_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("an update that may need no person", func() {
	destructive := spec(func(spec *v1.StackSpec) { spec.Approval = v1.ApprovalDestructive })
	onMerge := func(s *scene) {
		s.Stack.Spec.Approval, s.Stack.Spec.Forge = v1.ApprovalManual, &v1.Forge{}
		s.Stack.Spec.PullRequests = &v1.PullRequests{ApproveOnMerge: true}
		s.Forge = decide.Forge{Tried: true, UpToDate: true, Merged: []decide.Merged{{Number: 7, Plan: &v1.Plan{Run: "preview", Digest: "digest"}}}}
	}

	It("is one run, which is recorded as the update that it turns out to be", func() {
		s := newScene(destructive)
		Expect(s.run().Purpose).To(Equal(v1.PurposePlanAndApply))
		s.end(success())
		Expect(s.run()).To(BeNil())
		Expect(s.last()).To(And(HaveField("Type", v1.OperationUp), HaveField("State", v1.OutcomeSucceeded)))
		Expect(s.Stack.Status.States).To(HaveLen(1))
	})

	It("is the plan if it needs a person after all", func() {
		s := newScene(destructive).end(planOf("delete"))
		Expect(s.shows()).To(Equal("Reconciling/" + v1.ReasonAwaitingApproval))
		Expect(s.last()).To(BeNil())
		Expect(s.Stack.Status.States).To(BeEmpty())
	})

	It("counts as a plan if it is killed before its update", func() {
		s := newScene(destructive).after(launched).after(claimed)
		s.Run.Logbook.StillPlanning = true
		s.after(exited("")).carryOut()
		Expect(s.last()).To(And(HaveField("Type", v1.OperationPreview), HaveField("Reason", v1.ReasonKilled)))
		Expect(s.Stack.Status.States).To(BeEmpty())
	})

	It("counts as an update if it is killed later", func() {
		s := newScene(destructive).after(launched).after(claimed).after(exited("")).carryOut()
		Expect(s.last()).To(And(HaveField("Type", v1.OperationUp), HaveField("Reason", v1.ReasonKilled)))
		Expect(s.Stack.Status.States).To(HaveLen(1))
	})

	It("does not go by a merge in a Stack's first run", func() {
		Expect(newScene(onMerge).run().Purpose).To(Equal(v1.PurposePlan))
	})

	It("spends the merge that it has applied", func() {
		s := deployed().after(pushed, onMerge)
		Expect(s.run().Merged.PullRequest).To(BeEquivalentTo(7))
		s.end(success()).after(pushed)
		Expect(s.run().Purpose).To(Equal(v1.PurposePlan))
	})

	It("asks a person if only its values differ from those of the merge", func() {
		plan := planOf("update")
		plan.OtherValues = "The size differs."
		Expect(deployed().after(pushed, onMerge).end(plan).says()).To(ContainSubstring("Pull request 7 showed other values. The size differs."))
	})

	DescribeTable("is planned apart, with a note, after a run that could not follow its plan", func(result *protocol.Result) {
		result.Message = "It stopped.\nPulumi says: a value"
		s := newScene(destructive).end(result)
		if s.run() == nil {
			s.after(woken)
		}
		Expect(s.run().Purpose).To(Equal(v1.PurposePlan))
		Expect(s.end(planOf("delete")).says()).To(And(ContainSubstring("It stopped."), Not(ContainSubstring("a value"))))
		Expect(s.after(pushed).end(planOf("delete")).says()).NotTo(ContainSubstring("It stopped."))
	},
		Entry("before any change", voided()),
		Entry("halfway", failure(v1.ReasonPlanIncomplete)),
	)
})
