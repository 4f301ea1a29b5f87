package forge_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = Describe("GitLab", func() {
	var (
		s    *scene
		app  *v1.Stack
		pull *mockPull
	)
	BeforeEach(func() {
		s = newScene(v1.ForgeGitLab)
		app, pull = s.stack("app"), s.open(1, "app/index.ts")
	})
	const mergeRef = "refs/merge-requests/1/merge"

	It("gets the statuses in the merged-results pipeline, which is the pipeline that allows the merge", func() {
		ofBranch := s.startPipeline(pull.head, "topic")
		first := s.startPipeline(s.mergeForTrial(pull), mergeRef)
		pull.pipeline = first
		s.poll()
		Expect(s.shownIn(first)).To(ConsistOf("stackjob pending", "stackjob/prod/app pending"))

		By("following a pipeline that someone starts for the same commit")
		pull.pipeline = s.startPipeline(pull.testMerge, mergeRef)
		s.ends(s.previews["app-pr-1"], pull.head, "it broke")
		s.poll()
		Expect(s.shownIn(pull.pipeline)).To(ConsistOf("stackjob failure", "stackjob/prod/app failure"))
		Expect(s.shownIn(first)).To(ConsistOf("stackjob error", "stackjob/prod/app error"))
		Expect(s.shownIn(ofBranch)).To(BeEmpty())

		By("leaving the pipeline of an earlier head alone")
		pull.head = sha("pushed")
		s.poll()
		Expect(s.writes()).NotTo(ContainElement(ContainSubstring("statuses")))
	})

	It("gets no status of the former head in the pipeline of a push that comes during a poll", func() {
		s.poll()
		s.plans("app-pr-1", "update bucket")
		s.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/merge_requests/1") && pull.pipeline == nil {
				formerHead := pull.head
				pull.head = sha("pushed")
				pull.pipeline = s.startPipeline(s.mergeForTrial(pull), mergeRef)
				s.history[pull.testMerge] = append(s.history[pull.testMerge], formerHead)
			}
			return false
		}
		s.poll()
		Expect(s.shownIn(pull.pipeline)).To(BeEmpty())
	})

	It("gets a pipeline of the statuses alone, once it has had time to start a pipeline itself", func() {
		pull.noCI = true
		s.poll()
		Expect(s.pipelines).To(BeEmpty())
		s.session.Age(time.Minute)
		s.poll()
		s.poll()
		s.restart()
		s.poll()
		Expect(s.pipelines).To(ConsistOf(WithTransform(s.shownIn, ConsistOf("stackjob pending", "stackjob/prod/app pending"))))
		s.session.Age(time.Minute)
		s.plans("app-pr-1", "update bucket")
		s.poll()
		Expect(s.pipelines).To(ConsistOf(WithTransform(s.shownIn, ConsistOf("stackjob success", "stackjob/prod/app success"))))
	})

	It("gets the status of an update in the branch's pipeline, and its end in the same pipeline", func() {
		ofPush, ofTag := s.startPipeline(s.main, "main"), s.startPipeline(s.main, "v1")
		sees(app, s.main)
		s.poll()
		Expect(s.shownIn(ofPush)).To(ConsistOf("stackjob/prod/app pending"))
		scheduled := s.startPipeline(s.main, "main")
		s.ends(app, s.main, "")
		s.poll()
		Expect(s.shownIn(ofPush)).To(ConsistOf("stackjob/prod/app success"))
		Expect(s.shownIn(ofTag)).To(BeEmpty())
		Expect(s.shownIn(scheduled)).To(BeEmpty())
	})

	It("gets no pipeline for the branch of a Stack that reports to a merged-results pipeline", func() {
		app.Spec.PullRequests, app.Annotations = nil, map[string]string{v1.AnnotationPullRequest: "1"}
		app.Spec.Branch = "topic"
		pull.pipeline = s.startPipeline(s.mergeForTrial(pull), mergeRef)
		s.ends(app, pull.head, "")
		s.poll()
		Expect(s.pipelines).To(ConsistOf(WithTransform(s.shownIn, ConsistOf("stackjob success", "stackjob/prod/app success"))))
	})

	It("gets a comment for a fork, and a status only if the fork's pipeline runs in the project", func() {
		pull.fork = true
		s.poll()
		s.session.Age(time.Minute)
		s.poll()
		Expect(s.said(1)).To(ContainSubstring("a fork is not previewed"))
		Expect(s.pipelines).To(BeEmpty())
		pull.pipeline = s.startPipeline(pull.head, "refs/merge-requests/1/head")
		s.poll()
		Expect(s.shownIn(pull.pipeline)).To(ContainElement("stackjob failure"))
	})

	It("is asked for the changed files in pages that it can serve", func() {
		pull.files = nil
		for i := range 999 {
			pull.files = append(pull.files, fmt.Sprint("vendor/", i))
		}
		s.poll()
		Expect(s.previews).To(BeEmpty())
		pull.files = append(pull.files, "app/index.ts")
		s.poll()
		Expect(s.previews).To(HaveKey("app-pr-1"))
	})

	DescribeTable("names no merge commit after a fast-forward", func(fastForward func() string) {
		s.poll()
		s.plans("app-pr-1", "update bucket")
		s.poll()
		pull.state = "merged"
		sees(app, fastForward())
		s.poll()
		Expect(s.merged[appKey]).To(ConsistOf(And(HaveField("Seen", true), HaveField("Plan", Not(BeNil())))))
	},
		Entry("to the head", func() string { return pull.head }),
		Entry("to the commit of a merge train", func() string {
			pull.queued = s.advance("rebased by the train")
			return pull.queued
		}),
	)
})

var _ = It("GitHub's merge queue gets the required status on its own commit", func() {
	s := newScene(v1.ForgeGitHub)
	s.stack("app")
	pull, unrelated := s.open(1, "app/index.ts"), s.open(12, "README.md")
	pull.queued, unrelated.queued = sha("first in the queue"), sha("second in the queue")
	s.poll()
	Expect(s.shown(pull.queued)).To(ConsistOf("stackjob pending"))
	Expect(s.shown(unrelated.queued)).To(ConsistOf("stackjob success"))
	s.plans("app-pr-1", "update bucket")
	Expect(s.try(false)).To(Succeed())
	Expect(s.shown(pull.queued)).To(ConsistOf("stackjob success"), "the Stack's own status on this commit is for its update")
})

var _ = It("Gitea 1.22, which cannot compare two commits, gets its comment and approves by a merge", func() {
	s := newScene(v1.ForgeGitea)
	app, pull := s.stack("app"), s.open(1, "app/index.ts")
	s.poll()
	s.plans("app-pr-1", "update bucket")
	s.poll()
	Expect(s.said(1)).To(And(ContainSubstring("`bucket`"), Not(ContainSubstring("behind"))))
	s.advance("another merge")
	s.poll()
	Expect(s.said(1)).To(And(ContainSubstring("`bucket`"), ContainSubstring("behind its base")))

	pull.state, pull.mergeCommit = "merged", s.advance("merge")
	sees(app, s.advance("later"))
	s.poll()
	Expect(s.merged[appKey]).To(ConsistOf(And(HaveField("Seen", true), HaveField("Plan", Not(BeNil())))))
})
