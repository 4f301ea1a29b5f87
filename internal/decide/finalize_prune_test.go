package decide_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/gitops"
)

var _ = Describe("A Stack under Argo CD", func() {
	tracked := annotation("argocd.argoproj.io/tracking-id", "shop:pulumi.com/Stack:team/app")
	options := func(text string) edit { return annotation(gitops.SyncOptions, text) }
	keepsResources := spec(func(s *v1.StackSpec) { s.DestroyOnFinalize = false })

	DescribeTable("gets PruneLast, or says that it lacks it", func(wantsOption, warns bool, edits ...edit) {
		s := newScene(edits...)
		Expect(decide.WantsPruneLast(s.Stack)).To(Equal(wantsOption))
		Expect(s.has(v1.ConditionPruneOrderUnsafe)).To(Equal(warns))
	},
		Entry("if it destroys", true, false, tracked),
		Entry("if it has prerequisites", true, false, tracked, keepsResources, needs("network")),
		Entry("not otherwise", false, false, tracked, keepsResources),
		Entry("not without Argo CD", false, false, options("Validate=false")),
		Entry("not once it has been pruned", false, false, tracked, deleted),
		Entry("not over options from git", false, true, tracked, options("Validate=false")),
		Entry("not if git has chosen the order", false, false, tracked, options("Validate=false,PruneLast=true")),
	)

	It("is destroyed at once if it was pruned last", func() {
		Expect(deployed(tracked, options(gitops.PruneLast)).after(deleted).run().Purpose).To(Equal(v1.PurposeFinalize))
	})

	It("is destroyed at once despite Force=true if Argo CD does not track it", func() {
		Expect(deployed(options(gitops.Force)).after(deleted).run().Purpose).To(Equal(v1.PurposeFinalize))
	})

	DescribeTable("is destroyed only once a person approves, and warns once meanwhile", func(order edit, cause string) {
		s := deployed(tracked, order).after(deleted)
		Expect(s.run().Purpose).To(Equal(v1.PurposePlan))
		warning := ContainElement(And(HaveField("Warning", true), HaveField("Reason", v1.ReasonAwaitingApproval)))
		Expect(s.end(planOf("delete")).decided.Events).To(warning)
		Expect(s.says()).To(And(ContainSubstring(cause), ContainSubstring(v1.AnnotationAbandon)))
		Expect(s.after().decided.Events).To(BeEmpty())
		Expect(s.after(annotation(v1.AnnotationApprove, s.Stack.Status.PendingPlan.ID)).run().Purpose).To(Equal(v1.PurposeFinalize))
	},
		Entry("if git owns its options", options("Validate=false"), gitops.PruneLast),
		Entry("if it was pruned before the operator gave it the option", nothing, gitops.PruneLast),
		Entry("if Argo CD may mean to create it again", options("PruneLast=true, Force=true,Replace=true"), gitops.Force),
		Entry("also if it is never pruned", options("Prune=false,Force=true"), gitops.Force),
	)
})

var _ = DescribeTable("A deleted Stack warns that it waits for a person", func(cause edit, warnings int) {
	Expect(deployed().after(deleted, cause).decided.Events).To(HaveLen(warnings))
},
	Entry("if it is suspended", suspended, 1),
	Entry("if a dependent stays", func(s *scene) { s.Dependents = []string{"web"} }, 1),
	Entry("but not if the dependent is going too", func(s *scene) { s.Dependents, s.LeavingDependents = []string{"web"}, []string{"web"} }, 0),
)

var _ = Describe("A deleted Stack beside a new one with the same backend and stack", func() {
	createdAgo := func(age time.Duration) edit {
		return func(s *scene) { s.Newcomers = []decide.Newcomer{{Name: "renamed", Created: s.now.Add(-age)}} }
	}

	It("waits, unless that came long before the deletion", func() {
		Expect(deployed().after(deleted, createdAgo(time.Second)).shows()).To(Equal("Reconciling/AwaitingHandover"))
		Expect(deployed().after(deleted, createdAgo(time.Hour)).run()).NotTo(BeNil())
	})

	DescribeTable("waits only while the new Stack's project is unknown", func(other func() *scene, want bool) {
		Expect(decide.IsNewcomer(other().Stack)).To(Equal(want))
	},
		Entry("before its first run is claimed", func() *scene { return newScene() }, true),
		Entry("not after the claim", func() *scene { return newScene().after(claimed) }, false),
		Entry("not if it is suspended", func() *scene { return newScene(suspended) }, false),
		Entry("not if it has a Program", func() *scene {
			return newScene(spec(func(s *v1.StackSpec) { s.ProgramRef = &v1.ProgramReference{Name: "app"} }))
		}, false),
	)
})
