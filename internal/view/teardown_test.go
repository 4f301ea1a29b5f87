package view_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

var _ = Describe("A destroy", func() {
	destroys := func(s *v1.Stack) { s.Spec.DestroyOnFinalize, s.Status.States = true, []v1.State{{ID: "state"}} }
	manual := func(s *v1.Stack) { s.Spec.Approval = v1.ApprovalManual }
	suspended := annotated(v1.AnnotationSuspend, "true")

	DescribeTable("is held by", func(hold string, edits ...edit) {
		Expect(view.DestroyHolds(newStack(append(edits, destroys)...))).To(ConsistOf(ContainSubstring(hold)))
	},
		Entry("a suspension", "is suspended", suspended),
		Entry("an approval", "needs an approval", manual),
		Entry("an approval for what is destructive", "needs an approval", func(s *v1.Stack) { s.Spec.Approval = v1.ApprovalDestructive }),
		Entry("an early prune", "Argo CD", annotated("argocd.argoproj.io/tracking-id", "app:pulumi.com/Stack:/app")),
		Entry("a window", "has windows", func(s *v1.Stack) { s.Spec.Windows = []v1.Window{{}} }),
		Entry("an operation", "operation import-1", func(s *v1.Stack) { s.Status.Operation = &v1.OperationRecord{Name: "import-1"} }),
		Entry("a pending create", "interrupted create", func(s *v1.Stack) { s.Status.PendingOperations = []v1.PendingOperation{{Type: v1.PendingCreate}} }),
		Entry("a stall", "StateMissing, which may", stalled(v1.ReasonStateMissing)),
		Entry("the rejection of its own plan", "Rejected", deleting, stalled(v1.ReasonRejected)),
	)

	DescribeTable("is not held", func(edits ...edit) { Expect(view.DestroyHolds(newStack(edits...))).To(BeEmpty()) },
		Entry("in a plain Stack", destroys),
		Entry("if nothing was deployed", destroys, suspended, func(s *v1.Stack) { s.Status.States = nil }),
		Entry("if the Stack is abandoned", destroys, suspended, annotated(v1.AnnotationAbandon, "true")),
		Entry("by a wait for prerequisites", destroys, stalled(v1.ReasonPrerequisite)),
		Entry("once it is approved", destroys, manual, deleting, awaiting("app"), annotated(v1.AnnotationApprove, "plan-app")),
		Entry("once it runs", destroys, manual, deleting, func(s *v1.Stack) { s.Status.CurrentUpdate = &v1.CurrentUpdate{Purpose: v1.PurposeFinalize} }),
	)

	It("needs attention while it is suspended, which an update does not", func() {
		due := condition(v1.ConditionReconciling, v1.ReasonSuspended)
		Expect(view.AttentionOf(newStack(suspended, due, deleting))).To(Equal(view.AttentionSuspended))
		Expect(view.AttentionOf(newStack(suspended, due))).To(Equal(view.AttentionNone))
	})
})
