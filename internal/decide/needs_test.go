package decide_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/refs"
)

var _ = Describe("A claim that an edit has replaced", func() {
	old, fresh := v1.Need{Kind: refs.PersistentVolumeClaim, Name: "old"}, v1.Need{Kind: refs.PersistentVolumeClaim, Name: "new"}
	mounts := func(claim v1.Need) edit { return func(s *scene) { s.Inputs.Needs = []v1.Need{claim} } }
	inFile := spec(func(s *v1.StackSpec) { s.Backend = "file:///state" })

	It("is not needed any more if the state is in a bucket", func() {
		Expect(deployed(mounts(old)).after(specEdited, mounts(fresh)).Stack.Status.Needs).To(ConsistOf(fresh))
	})

	It("is needed for a file backend until a run has succeeded without it", func() {
		s := deployed(inFile, mounts(old)).after(specEdited, mounts(fresh))
		Expect(s.Stack.Status.Needs).To(ConsistOf(old, fresh))
		Expect(s.end(failure(v1.ReasonStateMissing)).Stack.Status.Needs).To(ConsistOf(old, fresh))
		Expect(s.after(requested).end(success()).Stack.Status.Needs).To(ConsistOf(fresh))
	})
})

var _ = Describe("The copy of a deleted Secret", func() {
	copied := func(s *scene) { s.Inputs.Copied = []v1.Need{{Kind: refs.Secret, Name: "cloud"}} }

	It("shows for as long as it is kept", func() {
		s := deployed().after(copied)
		Expect(s.has(v1.ConditionCopiesKept)).To(BeTrue())
		Expect(s.after(func(s *scene) { s.Inputs.Copied = nil }).has(v1.ConditionCopiesKept)).To(BeFalse())
	})

	It("makes a destroy start anew whose Job names the original", func() {
		s := deployed().after(deleted).after(launched)
		first := s.run().Name
		Expect(s.after(copied).decided.Result).To(HaveField("Reason", v1.ReasonReplaced))
		Expect(s.carryOut().run().Name).NotTo(Equal(first))
	})

	It("does not disturb a destroy that has begun", func() {
		Expect(deployed().after(deleted).after(claimed).after(copied).decided.Action).To(Equal(decide.Nothing))
	})
})
