package decide_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

func needs(name string) edit {
	return spec(func(s *v1.StackSpec) {
		s.Prerequisites = []v1.Prerequisite{{Name: name, Requirement: &v1.Requirement{SucceededWithinDuration: "1h"}}}
	})
}

func buildsOn(other *scene) edit {
	return func(s *scene) {
		other.Stack.Name = "network"
		needs("network")(s)
		s.others = map[string]*v1.Stack{"network": other.Stack}
	}
}

var _ = Describe("A Stack with a prerequisite", func() {
	It("waits a moment for one that does not exist, then stalls, and runs when it comes after all", func() {
		s := newScene(needs("network"))
		Expect(s.shows()).To(Equal("Reconciling/PrerequisiteNotSatisfied"))
		Expect(s.after(woken).shows()).To(Equal("Stalled/PrerequisiteNotSatisfied"))
		Expect(s.says()).To(ContainSubstring("network does not exist"))
		Expect(s.Stack.Status.Settled).To(BeNil())
		Expect(s.after(woken).Stack.Status.Settled).To(HaveField("Outcome", v1.OutcomeFailed))

		s.others = map[string]*v1.Stack{"network": deployed().Stack}
		Expect(s.after().after(woken).run()).NotTo(BeNil())
	})

	DescribeTable("tells whether that waits for a person", func(other func() *scene, want bool) {
		Expect(newScene(buildsOn(other())).has(v1.ConditionPrerequisiteWaiting)).To(Equal(want))
	},
		Entry("running", func() *scene { return newScene() }, false),
		Entry("suspended", func() *scene { return newScene(suspended) }, true),
		Entry("awaiting approval", func() *scene {
			return newScene(spec(func(s *v1.StackSpec) { s.Approval = v1.ApprovalManual })).end(planOf("create"))
		}, true),
		Entry("behind a third that is suspended", func() *scene {
			return newScene(needs("base"), func(s *scene) { s.others = map[string]*v1.Stack{"base": newScene(suspended).Stack} })
		}, true),
	)

	DescribeTable("waits for one that",
		func(start func(...edit) *scene, unseen edit, why string) {
			other := start()
			unseen(other)
			s := newScene(buildsOn(other))
			Expect(s.shows()).To(Equal("Reconciling/PrerequisiteNotSatisfied"))
			Expect(s.says()).To(ContainSubstring(why))
			Expect(s.decided.Requests).To(BeEmpty())
		},
		Entry("has never run", newScene, nothing, "has not finished a run"),
		Entry("has a newer generation", deployed, specEdited, "has a change to apply"),
		Entry("has a newer request", deployed, requested, "has a change to apply"),
		Entry("is applying a commit", deployed, func(s *scene) { s.after(pushed) }, "is not Ready"),
		Entry("has failed", failing, nothing, "has failed"),
	)

	kept := func(s *scene) { s.Dependents = []string{"web"} }
	aDay := spec(func(spec *v1.StackSpec) { spec.ExpireAfter = "24h" })

	It("runs on one that would expire but for this Stack", func() {
		Expect(newScene(buildsOn(deployed(aDay).after(later(24*time.Hour), kept))).after(woken).run()).NotTo(BeNil())
	})

	DescribeTable("stalls on one that waits for this Stack in turn, because it",
		func(other func() *scene, why string) {
			s := newScene(buildsOn(other()))
			Expect(s.shows()).To(Equal("Stalled/PrerequisiteNotSatisfied"))
			Expect(s.says()).To(ContainSubstring(why))
		},
		Entry("is being deleted", func() *scene { return deployed().after(deleted, kept) }, "is being deleted"),
		Entry("has begun to expire", func() *scene {
			return deployed(aDay).after(later(24*time.Hour)).end(failure(v1.ReasonUpdateFailed)).after(woken, kept)
		}, "partly destroyed"),
		Entry("has failed, and would expire", func() *scene { return failing(aDay).after(later(24*time.Hour), kept) }, "has failed"),
	)

	It("runs after a recent success, and asks again for an old one", func() {
		other := deployed()
		Expect(newScene(buildsOn(other), later(time.Hour-time.Minute)).after(woken).decided).To(And(HaveField("Action", decide.Launch), HaveField("Requests", BeEmpty())))
		Expect(newScene(buildsOn(other), later(2*time.Hour)).decided.Requests).To(Equal(map[string]string{"network": "after-" + other.last().Name}))
	})

	It("asks each of two only once, although each grows old while the other runs", func() {
		first, second := deployed(), deployed()
		s := newScene(later(2*time.Hour), spec(func(s *v1.StackSpec) {
			within := &v1.Requirement{SucceededWithinDuration: "1h"}
			s.Prerequisites = []v1.Prerequisite{{Name: "first", Requirement: within}, {Name: "second", Requirement: within}}
		}), func(s *scene) { s.others = map[string]*v1.Stack{"first": first.Stack, "second": second.Stack} })
		Expect(s.decided.Requests).To(HaveLen(2))
		first.after(later(2*time.Hour), requested).end(success())
		second.after(later(4*time.Hour), requested).end(success())
		Expect(s.after(later(2 * time.Hour)).run()).NotTo(BeNil())
		Expect(s.end(success()).after(requested).decided.Requests).To(HaveKey("first"), "the next run asks afresh")
	})

	It("asks one only once while the request to another is refused", func() {
		first, second := deployed(), deployed()
		s := newScene(later(2*time.Hour), spec(func(s *v1.StackSpec) {
			within := &v1.Requirement{SucceededWithinDuration: "1h"}
			s.Prerequisites = []v1.Prerequisite{{Name: "first", Requirement: within}, {Name: "second", Requirement: within}}
		}), func(s *scene) { s.others = map[string]*v1.Stack{"first": first.Stack, "second": second.Stack} })
		s.after(func(s *scene) { s.Failures.Acting = "asking second: refused" })
		first.after(later(2*time.Hour), requested).end(success())
		Expect(s.after(later(2 * time.Hour)).decided.Requests).To(And(HaveKey("second"), HaveLen(1)))
	})

	It("waits for one that the same command changes just after it", func() {
		other := deployed()
		s := newScene(buildsOn(other)).after(woken).end(success()).after(later(time.Minute), requested)
		Expect(s.run()).To(BeNil())
		requested(other)
		Expect(s.after(woken).says()).To(ContainSubstring("has a change to apply"))
	})

	It("does not keep a pipeline waiting for one that has failed for good, and goes on when it is mended", func() {
		final := failure(v1.ReasonUpdateFailed)
		final.Final = true
		other := newScene().end(final)
		s := newScene(buildsOn(other)).after(woken)
		Expect(s.shows()).To(Equal("Stalled/PrerequisiteNotSatisfied"))
		Expect(s.Stack.CurrentSettled()).To(HaveField("Outcome", v1.OutcomeFailed))
		other.after(requested).end(success())
		Expect(s.after().after(woken).run()).NotTo(BeNil())
	})

	It("stays for a moment after its deletion, in case its dependents are deleted next", func() {
		s := newScene(needs("network"), func(s *scene) { s.Dependents = []string{"web"} }).after(later(time.Minute), deleted)
		Expect(s.decided.Action).To(Equal(decide.Nothing))
		Expect(s.after(woken).decided.Action).To(Equal(decide.RemoveFinalizer))
	})

	It("names a cycle", func() {
		s := newScene(buildsOn(newScene(needs("app"))))
		Expect(s.shows()).To(Equal("Stalled/PrerequisiteCycle"))
		Expect(s.says()).To(ContainSubstring("app -> network -> app"))
	})
})
