package decide_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("Under onDrift: Repair", func() {
	repairs := spec(func(s *v1.StackSpec) { s.DriftCheckInterval, s.OnDrift = "1h", v1.DriftRepair })
	// checkFinds plays the next drift check.
	checkFinds := func(s *scene, resources ...string) *scene {
		GinkgoHelper()
		Expect(s.after(woken).run()).To(HaveField("Purpose", v1.PurposeDriftCheck))
		result := success()
		result.Drifted = resources
		return s.end(result)
	}
	drifted := func(s *scene) *metav1.Condition {
		return meta.FindStatusCondition(s.Stack.Status.Conditions, v1.ConditionDrifted)
	}

	It("drift starts one update, which refreshes", func() {
		s := checkFinds(deployed(repairs), "bucket")
		Expect(s.run()).To(And(HaveField("Purpose", v1.PurposeApply), HaveField("Repairs", true), HaveField("Trigger", "drift")))
		Expect(s.end(success()).run()).To(BeNil())
		Expect(drifted(s).Reason).To(Equal(v1.ReasonNoDrift))
		Expect(s.after(pushed).run().Repairs).To(BeFalse())
	})

	It("the repair leaves a commit alone that spec.paths has passed over", func() {
		s := checkFinds(deployed(repairs).after(func(s *scene) { s.Source.Revision, s.Source.Equivalent = "r2", "r1" }), "bucket")
		Expect(s.run().Commit).To(Equal("r1"))
		Expect(s.end(failure(v1.ReasonUpdateFailed)).after(woken).run()).To(And(HaveField("Commit", "r1"), HaveField("Repairs", true)))
	})

	It("the repair waits for an approval", func() {
		s := deployed(repairs)
		s.Stack.Spec.Approval = v1.ApprovalManual
		Expect(checkFinds(s, "bucket").run()).To(And(HaveField("Purpose", v1.PurposePlan), HaveField("Repairs", true)))
		Expect(s.end(planOf("update")).shows()).To(Equal("Reconciling/AwaitingApproval"))
		Expect(s.after(annotation(v1.AnnotationApprove, s.Stack.Status.PendingPlan.ID)).run().Repairs).To(BeTrue())
	})

	It("and for a window", func() {
		s := deployed(repairs)
		s.Stack.Spec.Windows = []v1.Window{{Kind: v1.WindowDeny, From: "2001-01-01", Until: "2101-01-01"}}
		Expect(checkFinds(s, "bucket").shows()).To(Equal("Reconciling/OutsideWindow"))
	})

	It("a resource that drifts again after each repair stalls the repair, until a person asks", func() {
		s := deployed(repairs)
		for _, other := range []string{"a", "b", "c"} {
			checkFinds(s, "bucket", other).end(success())
		}
		for range 2 {
			Expect(checkFinds(s, "bucket", "d").run()).To(BeNil())
			Expect(s.shows()).To(Equal(v1.ConditionReady))
			Expect(drifted(s)).To(And(HaveField("Reason", v1.ReasonDriftReturns), HaveField("Message", ContainSubstring("because bucket drifted"))))
		}
		Expect(checkFinds(s.after(requested).end(success()), "bucket").run().Repairs).To(BeTrue())
	})

	It("drift is only reported between an edit of the state and the next update", func() {
		s := deployed(repairs).after(asked(opv1.VerbForget)).end(success()).after(withdrawnTasks)
		Expect(checkFinds(s, "bucket").run()).To(BeNil())
		Expect(drifted(s).Message).To(ContainSubstring("would also undo"))
		Expect(checkFinds(s.after(pushed).end(success()), "bucket").run().Repairs).To(BeTrue())
	})

	It("a check without drift starts the count again", func() {
		s := deployed(repairs)
		for range 5 {
			Expect(checkFinds(checkFinds(s, "bucket").end(success())).Stack.Status.Repair).To(BeNil())
		}
	})
})
