package forge_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = DescribeTableSubtree("The plan of an open pull request", func(kind v1.ForgeType) {
	var (
		s       *scene
		app     *v1.Stack
		pull    *mockPull
		preview *v1.Stack
	)
	BeforeEach(func() {
		s = newScene(kind)
		app, pull = s.stack("app"), s.open(1, "app/index.ts")
		sees(app, s.main)
		s.poll()
		s.plans("app-pr-1", "delete bucket", "delete queue")
		s.poll()
		preview = s.previews["app-pr-1"]
	})
	isWithdrawn := func() {
		GinkgoHelper()
		Expect(s.said(1)).To(And(ContainSubstring("in progress"), Not(ContainSubstring("delete"))))
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob pending", "stackjob/prod/app pending"))
	}

	It("is withdrawn and made again, once, when the Stack changes its state", func() {
		app.Status.StateChangedBy = "app-7"
		Expect(s.try(false)).To(Succeed())
		isWithdrawn()
		s.poll()
		isWithdrawn()
		s.plans("app-pr-1", "delete queue")
		s.restart()
		s.poll()
		Expect(s.said(1)).To(ContainSubstring("planned: delete 1"))

		preview.Annotations[v1.AnnotationRequest] = "a person's retry"
		s.poll()
		Expect(s.updates).To(Equal(1))
	})

	It("stays if the pull request has been merged since the last poll", func() {
		pull.state, pull.mergeCommit = "merged", s.advance("merge")
		app.Status.StateChangedBy = "app-7"
		Expect(s.try(false)).To(Succeed())
		Expect(s.updates).To(BeZero())
		Expect(s.merged[appKey]).To(ConsistOf(HaveField("Plan", Not(BeNil()))))
	})

	It("stays when it is from a release that set fewer annotations", func() {
		delete(preview.Annotations, v1.AnnotationPreviewHead)
		delete(preview.Annotations, v1.AnnotationPreviewState)
		s.poll()
		Expect(s.updates).To(BeZero())
	})

	It("is of the test merge once the base has changed the Stack, and approves the merge", func() {
		sees(app, s.advance("touches app"))
		merge := s.mergeForTrial(pull)
		s.poll()
		Expect(preview.Spec.Commit).To(Equal(merge))
		isWithdrawn()
		s.plans("app-pr-1", "delete queue")

		By("staying through a push to the base that does not touch the Stack")
		s.advance("touches something else")
		s.mergeForTrial(pull)
		s.restart()
		s.poll()
		Expect(preview.Spec.Commit).To(Equal(merge))
		Expect(s.said(1)).To(And(ContainSubstring("planned: delete 1"), Not(ContainSubstring("behind"))))
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob success", "stackjob/prod/app success"))

		pull.state, pull.mergeCommit = "merged", s.advance("merge")
		s.poll()
		Expect(s.merged[appKey]).To(ConsistOf(HaveField("Plan", preview.Status.PendingPlan)))
	})

	It("is never of a test merge that is gone, or that has an earlier head", func() {
		sees(app, s.advance("touches app"))
		s.unknown = []string{s.mergeForTrial(pull)}
		s.poll()
		s.advance("touches something else")
		merge := s.mergeForTrial(pull)
		s.poll()
		Expect(preview.Spec.Commit).To(Equal(merge))

		pull.head = sha("pushed")
		s.poll()
		Expect(preview.Spec.Commit).To(Equal(pull.head))
	})

	It("is of the head, with a warning, while there is a conflict", func() {
		sees(app, s.advance("touches app"))
		s.mergeForTrial(pull)
		s.poll()
		sees(app, s.advance("conflicts"))
		pull.testMerge = ""
		s.poll()
		Expect(preview.Spec.Commit).To(Equal(pull.head))
		Expect(s.said(1)).To(ContainSubstring("behind its base"))
		Expect(s.outcome.PollSoon).To(BeFalse())
	})
}, Entry("on GitHub", v1.ForgeGitHub), Entry("on GitLab", v1.ForgeGitLab))

var _ = It("GitHub is asked again soon while it is making a test merge", func() {
	s := newScene(v1.ForgeGitHub)
	s.stack("app")
	pull := s.open(1, "app/index.ts")
	s.advance("newer")
	pull.computing = true
	s.poll()
	Expect(s.outcome.PollSoon).To(BeTrue())
	Expect(s.said(1)).To(ContainSubstring("behind its base"))
	pull.computing = false
	merge := s.mergeForTrial(pull)
	s.poll()
	Expect(s.outcome.PollSoon).To(BeFalse())
	Expect(s.previews["app-pr-1"].Spec.Commit).To(Equal(merge))
	Expect(s.said(1)).NotTo(ContainSubstring("behind"))
})

var _ = DescribeTableSubtree("A Stack", func(kind v1.ForgeType) {
	var s *scene
	BeforeEach(func() {
		s = newScene(kind)
		s.open(1, "app/index.ts")
	})

	It("with the branch HEAD has previews for the default branch, and keeps them while the forge does not name that branch", func() {
		s.stack("app").Spec.Branch = "HEAD"
		s.open(2, "app/index.ts").base = "release"
		s.poll()
		Expect(s.previews).To(And(HaveLen(1), HaveKey("app-pr-1")))
		s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			fails := strings.HasSuffix(r.URL.Path, "infra")
			if fails {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return fails
		}
		Expect(s.try(true)).To(MatchError(ContainSubstring("500")))
		Expect(s.previews).To(HaveKey("app-pr-1"))
	})

	DescribeTable("is alone in showing its mistake:", func(mistake func(*v1.Stack), problem string) {
		s.stack("app")
		mistake(s.stack("wrong"))
		for _, poll := range []bool{true, false} {
			Expect(s.try(poll)).To(Succeed())
			Expect(s.outcome.Problems).To(And(HaveLen(1),
				HaveKeyWithValue(types.NamespacedName{Namespace: "prod", Name: "wrong"}, MatchError(ContainSubstring(problem)))))
		}
		Expect(s.said(1)).To(ContainSubstring("prod/app"))
	},
		Entry("a pull request that does not exist",
			func(stack *v1.Stack) { stack.Annotations = map[string]string{v1.AnnotationPullRequest: "99"} },
			"stackjob.io/pull-request: team/infra has no pull request 99"),
		Entry("an annotation that is no number",
			func(stack *v1.Stack) { stack.Annotations = map[string]string{v1.AnnotationPullRequest: "{{.number}}"} },
			`"{{.number}}" is not the number`),
		Entry("a tag", func(stack *v1.Stack) { stack.Spec.Branch = "v1" }, `"v1" is not a branch`),
		Entry("a tag with a branch's name", func(stack *v1.Stack) { stack.Spec.Branch = "refs/tags/main" }, "is not a branch"),
		Entry("a commit of another repository", func(stack *v1.Stack) {
			s.unknown = []string{sha("elsewhere")}
			sees(stack, sha("elsewhere"))
		}, "404"),
	)
}, Entry("on GitHub", v1.ForgeGitHub), Entry("on GitLab", v1.ForgeGitLab))
