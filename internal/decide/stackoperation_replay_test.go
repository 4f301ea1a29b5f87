package decide_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("A StackOperation that comes with its Stack, as after a rebuild from git,", func() {
	const refused = "failed/OperationInvalid"

	DescribeTable("is refused if it could lose a resource, and the update goes on", func(verb opv1.Verb) {
		s := newScene(asked(verb))
		Expect(s.taskShows(verb)).To(Equal(refused))
		Expect(s.Stack.Status.Operation.Message).To(ContainSubstring("take it out of git"))
		Expect(s.run().Purpose).To(Equal(v1.PurposeApply))
	}, Entry(nil, opv1.VerbReplace), Entry(nil, opv1.VerbForget), Entry(nil, opv1.VerbRestore))

	It("is refused during the first update", func() {
		Expect(newScene().after(claimed).after(asked(opv1.VerbReplace)).taskShows(opv1.VerbReplace)).To(Equal(refused))
	})

	It("is refused although it has waited behind another until the first update had ended", func() {
		s := newScene().after(claimed).after(asked(opv1.VerbRefresh), asked(opv1.VerbReplace))
		s.after(told, later(time.Minute)).end(success())
		Expect(s.run().Type).To(Equal(v1.OperationRefresh))
		Expect(s.after(told).end(success()).after(told).taskShows(opv1.VerbReplace)).To(Equal(refused))
	})

	It("is not mistaken for one that has waited behind another during a later update", func() {
		s := deployed().after(later(time.Minute), pushed).after(claimed).after(asked(opv1.VerbRefresh), asked(opv1.VerbForget))
		s.after(told, later(time.Minute)).end(success())
		Expect(s.after(told).end(success()).after(told).run().Type).To(Equal(v1.OperationForget))
	})

	DescribeTable("runs", func(s func() *scene, want v1.Operation) {
		Expect(s().run().Type).To(Equal(want))
	},
		Entry("if its verb loses nothing", func() *scene { return newScene(asked(opv1.VerbRefresh)) }, v1.OperationRefresh),
		Entry("if its name is generated", func() *scene {
			return newScene(asked(opv1.VerbForget), func(s *scene) { s.StackOperations[0].GenerateName = "app-" })
		}, v1.OperationForget),
		Entry("after a first update that has failed", func() *scene { return failing().after(asked(opv1.VerbForget)) }, v1.OperationForget),
		Entry("after a first plan", func() *scene {
			return newScene(underManualApproval).end(planOf("delete")).after(asked(opv1.VerbForget))
		}, v1.OperationForget),
		Entry("before the destroy of a deleted Stack", func() *scene {
			return newScene().after(claimed).after(deleted, asked(opv1.VerbForget)).end(success())
		}, v1.OperationForget),
	)
})
