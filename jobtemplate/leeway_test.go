package jobtemplate

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = DescribeTable("The leeway of a run",
	func(approval v1.ApprovalPolicy, match v1.PlanMatch, approve, approveSteps string, want protocol.Leeway) {
		stack := &v1.Stack{Spec: v1.StackSpec{Approval: approval, PlanMatch: match}}
		stack.Annotations = map[string]string{v1.AnnotationApprove: approve, v1.AnnotationApproveSteps: approveSteps}
		Expect(leewayOf(stack, &v1.CurrentUpdate{PlanID: "plan"})).To(Equal(want))
	},
	Entry("is none by default", v1.ApprovalManual, v1.PlanMatch(""), "plan", "", protocol.Leeway{}),
	Entry("is none for the steps of another plan", v1.ApprovalManual, v1.PlanMatchValues, "plan", "old", protocol.Leeway{}),
	Entry("comes with approve --steps", v1.ApprovalManual, v1.PlanMatchValues, "plan", "plan", protocol.Leeway{AnyValues: true, Unforeseen: true}),
	Entry("comes with Steps", v1.ApprovalManual, v1.PlanMatchSteps, "plan", "", protocol.Leeway{AnyValues: true, Unforeseen: true}),
	Entry("keeps the values that a person saw under Destructive", v1.ApprovalDestructive, v1.PlanMatchValues, "plan", "",
		protocol.Leeway{Unforeseen: true, Harmless: true}),
	Entry("frees the values that nobody saw", v1.ApprovalDestructive, v1.PlanMatchValues, "", "",
		protocol.Leeway{AnyValues: true, Unforeseen: true, Harmless: true}),
)
