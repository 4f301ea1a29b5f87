package decide_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

var _ = Describe("A personal preview", func() {
	personal := func(s *scene) {
		s.Stack.CreationTimestamp = metav1.NewTime(s.now)
		s.Stack.Labels = map[string]string{v1.LabelPersonalPreview: "true"}
		s.Stack.Spec.Preview, s.Stack.Spec.Approval = true, v1.ApprovalManual
	}

	It("runs without approval, and leaves neither a plan nor a state", func() {
		s := newScene(personal)
		Expect(s.run()).To(And(HaveField("Purpose", v1.PurposePersonal), HaveField("Type", v1.OperationPreview)))
		Expect(decide.StateKeys(s.after(claimed).Stack, decide.SourceLocation{})).To(BeEmpty())
		Expect(s.end(planOf("delete")).shows()).To(Equal("Ready"))
		Expect(s.Stack.Status).To(And(HaveField("PendingPlan", BeNil()), HaveField("States", BeEmpty())))
	})

	DescribeTable("settles at once, and is deleted five minutes later", func(start func() *scene, outcome v1.Outcome) {
		s := start()
		Expect(s.Stack.Status.Settled).To(HaveField("Outcome", outcome))
		Expect(s.decided.Wake).To(Equal(5 * time.Minute))
		Expect(s.after(later(4 * time.Minute)).decided.Action).To(Equal(decide.Nothing))
		Expect(s.after(woken).decided.Action).To(Equal(decide.DeleteStack))
		Expect(s.after(deleted).decided.Action).To(Equal(decide.RemoveFinalizer))
	},
		Entry("after a success", func() *scene { return newScene(personal).after(claimed, later(time.Hour)).end(planOf()) }, v1.OutcomeSucceeded),
		Entry("after a failure", func() *scene { return failing(personal) }, v1.OutcomeFailed),
		Entry("after a failed fetch", func() *scene { return newScene(personal).end(failure(v1.ReasonSourceUnavailable)) }, v1.OutcomeFailed),
		Entry("without its ref", func() *scene { return newScene(personal, sourceDown) }, v1.OutcomeFailed),
	)

	DescribeTable("is deleted after two hours without an outcome", func(first, then edit) {
		s := newScene(personal, first).after(then)
		Expect(s.decided.Wake).To(Equal(2 * time.Hour))
		Expect(s.after(woken).decided.Action).To(Equal(decide.DeleteStack))
	},
		Entry("if its run hangs", nothing, claimed),
		Entry("if its files never come", func(s *scene) { s.Source = decide.Source{Availability: decide.SourceAwaited, Message: "No files."} }, nothing),
		Entry("if the operator is paused", paused, nothing),
	)

	It("does not wait for its run when it is deleted", func() {
		s := newScene(personal).after(claimed).after(deleted)
		Expect(s.decided.Action).To(Equal(decide.DeleteJob))
		Expect(s.after(jobDeleted).decided.Action).To(Equal(decide.RemoveFinalizer))
	})

	It("is not made of a Stack that deploys, by the label alone", func() {
		s := deployed(personal, spec(func(spec *v1.StackSpec) { spec.Preview, spec.Approval = false, "" }))
		Expect(s.after(later(24 * time.Hour)).decided.Action).To(Equal(decide.Nothing))
	})

	It("spares an update that began before the Stack became one", func() {
		Expect(newScene().after(claimed).after(personal, deleted).decided.Action).To(Equal(decide.Nothing))
	})
})
