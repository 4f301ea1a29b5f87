package decide_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

func underManualApproval(s *scene) { spec(func(s *v1.StackSpec) { s.Approval = v1.ApprovalManual })(s) }

// aliceRejects and bobApproves decide about the plan of the StackOperation if there is one, and otherwise about the Stack's plan.
func aliceRejects(s *scene) {
	id := s.Stack.Status.Plans()[0].ID
	s.Stack.Annotations[v1.AnnotationReject], s.Stack.Annotations[v1.AnnotationRejectedBy] = id+" not on a Friday", id+" alice"
}

func bobApproves(s *scene) {
	id := s.Stack.Status.Plans()[0].ID
	s.Stack.Annotations[v1.AnnotationApprove], s.Stack.Annotations[v1.AnnotationApprovedBy] = id, id+" bob"
}

var _ = Describe("A rejection", func() {
	const isRejected = "Stalled/Rejected"
	planned := func(edits ...edit) *scene {
		return newScene(append(edits, underManualApproval)...).end(planOf("delete"))
	}

	It("stalls the Stack with who and why, and leaves it at rest", func() {
		s := planned()
		aliceRejects(s)
		Expect(decide.Answered(s.Stack)).To(BeTrue())
		Expect(s.after().shows()).To(Equal(isRejected))
		Expect(s.says()).To(And(ContainSubstring("was rejected by alice: not on a Friday"), ContainSubstring(v1.AnnotationRequest)))
		Expect(s.Stack.Status.Settled).To(And(HaveField("Outcome", v1.OutcomeRejected), HaveField("Run", s.Stack.RunName(1))))
		Expect(decide.Answered(s.Stack)).To(BeFalse())
		Expect(s.decided.Wake).To(BeZero())
		before := s.Stack.Status.DeepCopy()
		Expect(s.after(later(time.Hour)).Stack.Status).To(Equal(*before))
	})

	It("outweighs a later approval, also once its annotation has gone", func() {
		s := planned().after(aliceRejects).after(annotation(v1.AnnotationReject, ""), bobApproves)
		Expect(s.shows()).To(Equal(isRejected))
		Expect(s.run()).To(BeNil())
	})

	It("needs neither a reason nor a name, and takes no name from another plan's signature", func() {
		s := planned(annotation(v1.AnnotationRejectedBy, "another alice"))
		s.after(annotation(v1.AnnotationReject, s.Stack.Status.PendingPlan.ID))
		Expect(s.says()).To(ContainSubstring("was rejected\n"))
	})

	It("keeps a reason short and on one line", func() {
		s := planned()
		s.after(annotation(v1.AnnotationReject, s.Stack.Status.PendingPlan.ID+" a\n\x1b[2J"+strings.Repeat("b", 100_000)))
		Expect(s.Stack.Status.PendingPlan.Rejection.Reason).To(And(HavePrefix("a bbb"), HaveLen(v1.MaxRejectionReason)))
	})

	DescribeTable("does not cover the next plan",
		func(change edit) {
			s := planned().after(aliceRejects).after(change)
			Expect(s.run()).To(HaveField("Purpose", v1.PurposePlan))
			Expect(s.end(planOf("delete")).shows()).To(Equal("Reconciling/AwaitingApproval"))
		},
		Entry("after a retry", requested), Entry("after an edit", specEdited),
		Entry("after a commit", pushed), Entry("after new configuration", configChanged),
	)

	It("withdraws an approved run that has not claimed", func() {
		s := planned().after(bobApproves).after(launched, aliceRejects)
		Expect(s.decided.Result).To(HaveField("Message", ContainSubstring("its plan was rejected")))
		Expect(s.carryOut().shows()).To(Equal(isRejected))
		Expect(s.Stack.Status).To(And(HaveField("LastUpdate", BeNil()), HaveField("StoppedRuns", BeNil())))
	})

	It("comes too late for a run that wins the race for the logbook", func() {
		s := planned().after(bobApproves).after(launched, aliceRejects).after(claimed)
		Expect(s.decided.Action).To(Equal(decide.Nothing))
		Expect(s.end(success()).shows()).To(Equal(v1.ConditionReady))
		Expect(s.Stack.Status.PastPlans).To(ConsistOf(And(HaveField("Outcome", v1.PlanApplied), HaveField("Rejection", BeNil()))))
	})

	It("keeps a deleted Stack and its state, until it is planned again or abandoned", func() {
		s := deployed().after(underManualApproval, deleted).end(planOf("delete")).after(aliceRejects)
		Expect(s.shows()).To(Equal(isRejected))
		Expect(s.decided.Action).To(Equal(decide.Nothing))
		Expect(s.says()).To(And(ContainSubstring("To plan the destroy again"), ContainSubstring(v1.AnnotationAbandon)))
		Expect(s.after(requested).run()).To(And(HaveField("Purpose", v1.PurposePlan), HaveField("Type", v1.OperationDestroy)))
		Expect(s.end(planOf("delete")).after(aliceRejects).after(abandoned).decided.Action).To(Equal(decide.RemoveFinalizer))
	})

	It("keeps an expired Stack's resources, and ends when the expiry is put off", func() {
		s := planned(spec(func(s *v1.StackSpec) { s.ExpireAfter = "1h" })).after(bobApproves).end(success())
		Expect(s.after(later(time.Hour)).end(planOf("delete")).after(aliceRejects).shows()).To(Equal(isRejected))
		s.after(annotation(v1.AnnotationExpireAt, s.now.Add(time.Hour).Format(time.RFC3339)))
		Expect(s.shows()).To(Equal(v1.ConditionReady))
		Expect(s.after(later(time.Hour)).end(planOf("delete")).shows()).To(Equal("Reconciling/AwaitingApproval"))
	})

	It("stalls the Stacks that wait for this one", func() {
		outline := decide.OutlineOf(planned().after(aliceRejects).Stack)
		Expect(outline).To(And(HaveField("NeedsPerson", true), HaveField("Behind", "has a plan that was rejected")))
	})

	DescribeTable("spends the merge that showed the plan", func(forgeAnswersFirst bool) {
		onMerge := spec(func(s *v1.StackSpec) { s.Forge, s.PullRequests = &v1.Forge{}, &v1.PullRequests{ApproveOnMerge: true} })
		answer := func(s *scene) {
			s.Forge = decide.Forge{Tried: true, UpToDate: true, Merged: []decide.Merged{{Number: 7, Plan: &v1.Plan{Run: "pr", Digest: "digest"}}}}
		}
		forgeIsDown := func(s *scene) { s.Forge = decide.Forge{Tried: true, UpToDate: true, Problem: "down"} }
		s := planned(onMerge, forgeIsDown)
		if forgeAnswersFirst {
			Expect(s.after(answer).run().PlanID).NotTo(BeEmpty())
		}
		Expect(s.after(aliceRejects).carryOut().after(answer).shows()).To(Equal(isRejected))
		Expect(s.after(requested).end(planOf("delete")).says()).To(ContainSubstring("No merged pull request"))
	}, Entry("and has approved it", true), Entry("of which the forge tells only later", false))

	It("ends a StackOperation, and leaves the Stack's own rejection in force", func() {
		notified := spec(func(s *v1.StackSpec) { s.Notify = []v1.Notification{{On: []v1.Occasion{v1.OnRejected}}} })
		s := planned(notified).after(bobApproves, aliceRejects).after(asked(opv1.VerbForget)).after(told).end(planOf("forget"))
		s.after(told, aliceRejects)
		Expect(s.taskShows(opv1.VerbForget)).To(Equal("rejected/Rejected"))
		Expect(meta.IsStatusConditionTrue(s.decided.StackOperations[0].Conditions, v1.ConditionStalled)).To(BeTrue())
		Expect(s.after().after(told).shows()).To(Equal(isRejected))
		Expect(s.Stack.Status.Operation).To(BeNil())
		Expect(s.Stack.Status.Notices.Pending).To(HaveExactElements(
			HaveField("Message", HavePrefix("The plan")), HaveField("Message", MatchRegexp("The operation forget .* by alice"))))
	})

	It("ends a StackOperation whose approved run has not claimed", func() {
		s := planned().after(asked(opv1.VerbForget)).after(told).end(planOf("forget")).after(told, bobApproves)
		Expect(s.after(told, launched, aliceRejects).carryOut().taskShows(opv1.VerbForget)).To(Equal("rejected/Rejected"))
	})
})

var _ = Describe("A plan that is no longer pending", func() {
	DescribeTable("is remembered",
		func(end func(*scene), want v1.PastPlan) {
			s := newScene(underManualApproval).end(planOf("update"))
			want.ID, want.Run = s.Stack.Status.PendingPlan.ID, s.Stack.RunName(1)
			want.Operation, want.Revision, want.Trigger = v1.OperationUp, "r1", "a new Stack"
			if want.ApprovedBy != "" && want.Outcome != v1.PlanReplaced {
				want.UsedBy = s.Stack.RunName(2)
			}
			want.Cause = strings.ReplaceAll(want.Cause, "RUN", s.Stack.RunName(2))
			end(s)
			Expect(s.after().Stack.Status.PastPlans).To(ConsistOf(want))
		},
		Entry("as applied, with an approver whose annotation has gone", func(s *scene) {
			s.after(bobApproves).after(annotation(v1.AnnotationApprovedBy, "")).end(success())
		}, v1.PastPlan{Outcome: v1.PlanApplied, ApprovedBy: "bob"}),
		Entry("as failed", func(s *scene) { s.after(bobApproves).end(failure(v1.ReasonUpdateFailed)) },
			v1.PastPlan{Outcome: v1.PlanFailed, ApprovedBy: "bob"}),
		Entry("as replaced by a commit", func(s *scene) { s.after(pushed) }, v1.PastPlan{Outcome: v1.PlanReplaced, Cause: "a new revision"}),
		Entry("as replaced when it no longer holds", func(s *scene) { s.after(bobApproves).end(voided()) },
			v1.PastPlan{Outcome: v1.PlanReplaced, ApprovedBy: "bob", Cause: "what run RUN found"}),
		Entry("as replaced when a rejection comes after its run has begun", func(s *scene) {
			s.after(bobApproves).after(claimed, aliceRejects).end(voided())
		}, v1.PastPlan{Outcome: v1.PlanReplaced, ApprovedBy: "bob", Cause: "what run RUN found"}),
		Entry("as rejected", func(s *scene) { s.after(aliceRejects).after(pushed) },
			v1.PastPlan{Outcome: v1.PlanRejected, Rejection: &v1.Rejection{By: "alice", Reason: "not on a Friday"}}),
	)

	It("is remembered as dropped if its StackOperation is deleted", func() {
		s := newScene(underManualApproval).end(planOf("update")).after(asked(opv1.VerbForget)).after(told).end(planOf("forget"))
		Expect(s.after(withdrawnTasks).Stack.Status.PastPlans).To(ConsistOf(HaveField("Outcome", v1.PlanDropped)))
	})

	It("names the request that asked for it", func() {
		s := newScene(underManualApproval).end(planOf("same")).end(success()).after(annotation(v1.AnnotationRequest, "ci-7"))
		Expect(s.end(planOf("update")).after(pushed).Stack.Status.PastPlans[1].Trigger).To(Equal("the request ci-7"))
	})

	It("is forgotten after twenty more", func() {
		s := newScene(underManualApproval)
		for range 21 {
			s.end(planOf("update")).after(requested)
		}
		Expect(s.Stack.Status.PastPlans).To(HaveLen(20))
		Expect(s.Stack.Status.PastPlans[0].Run).To(Equal(s.Stack.RunName(2)))
	})
})
