package forge_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = DescribeTableSubtree("A pending status", func(kind v1.ForgeType) {
	var (
		s    *scene
		app  *v1.Stack
		pull *mockPull
	)
	BeforeEach(func() {
		s = newScene(kind)
		app, pull = s.stack("app"), s.open(1, "app/index.ts")
		sees(app, s.main)
		s.poll()
	})
	// failWhile makes one pass in which the forge fails the requests whose method and path contain the text.
	failWhile := func(text string) {
		GinkgoHelper()
		s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			fails := strings.Contains(r.Method+" "+r.URL.Path, text)
			if fails {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return fails
		}
		Expect(s.try(true)).To(MatchError(ContainSubstring("500")))
		s.meddle = nil
	}

	DescribeTable("is ended when its commit is overtaken", func(meanwhile func()) {
		formerHead, formerMain := pull.head, s.main
		pull.head = sha("pushed")
		sees(app, s.advance("newer"))
		meanwhile()
		s.poll()
		Expect(s.shown(formerHead)).To(ConsistOf("stackjob error", "stackjob/prod/app error"))
		Expect(s.shown(formerMain)).To(ConsistOf("stackjob/prod/app error"))
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob pending", "stackjob/prod/app pending"))
		Expect(s.shown(s.main)).To(ConsistOf("stackjob/prod/app pending"))
		s.poll()
		Expect(s.writes()).NotTo(ContainElement(ContainSubstring("statuses")))
	},
		Entry("as it happens", func() {}),
		Entry("while the operator is down", func() { s.restart() }),
		Entry("while the forge takes no status", func() { failWhile("POST") }),
	)

	It("stays while the update of its commit is still running, and then has the update's result", func() {
		running := s.main
		app.Status.CurrentUpdate = &v1.CurrentUpdate{Purpose: v1.PurposeApply, Type: v1.OperationUp, Commit: running}
		sees(app, s.advance("newer"))
		s.poll()
		Expect(s.shown(running)).To(ConsistOf("stackjob/prod/app pending"))
		app.Status.CurrentUpdate = nil
		s.ends(app, running, "")
		sees(app, s.main)
		s.poll()
		Expect(s.shown(running)).To(ConsistOf("stackjob/prod/app success"))
	})

	It("is ended when its pull request is closed, and not when the pull request cannot be read", func() {
		failWhile("GET")
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob pending", "stackjob/prod/app pending"))
		pull.state = "closed"
		s.poll()
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob error", "stackjob/prod/app error"))
	})

	It("is left to the credential that its Stack has changed to", func() {
		s.stack("other")
		s.stacks, s.others = s.stacks[1:], s.stacks[:1]
		s.poll()
		Expect(s.shown(pull.head)).To(ContainElement("stackjob/prod/app pending"))
		Expect(s.shown(s.main)).To(ConsistOf("stackjob/prod/app pending"))
	})

	It("no longer holds up a pull request that has stopped touching its Stack", func() {
		app.Spec.Paths = []string{"elsewhere"}
		s.poll()
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob success", "stackjob/prod/app success"))
		Expect(s.latest(pull.head)["stackjob/prod/app"].description).To(Equal("no longer applies"))
	})
}, Entry("on GitHub", v1.ForgeGitHub), Entry("on GitLab", v1.ForgeGitLab), Entry("on Gitea", v1.ForgeGitea))

var _ = DescribeTable("A commit that is proposed to two branches fails if either preview fails", func(failing, passing string, failed int) {
	s := newScene(v1.ForgeGitHub)
	s.stack("app")
	s.stack("live").Spec.Branch = "release"
	toMain, toRelease := s.open(1, "app/index.ts"), s.open(2, "live/index.ts")
	toRelease.base, toRelease.head = "release", toMain.head
	s.poll()
	s.plans(passing, "update bucket")
	s.poll()
	Expect(s.shown(toMain.head)).To(ContainElement("stackjob pending"))
	s.ends(s.previews[failing], toMain.head, "it broke")
	s.poll()
	Expect(s.shown(toMain.head)).To(ContainElement("stackjob failure"))

	By("not passing while the failed pull request cannot be read")
	s.restart()
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		fails := r.URL.Path == fmt.Sprintf("/api/v3/repos/team/infra/pulls/%d/files", failed)
		if fails {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return fails
	}
	Expect(s.try(true)).NotTo(Succeed())
	Expect(s.shown(toMain.head)).NotTo(ContainElement("stackjob success"))
	s.meddle = nil
	s.poll()

	s.pulls[failed].state = "closed"
	s.poll()
	Expect(s.shown(toMain.head)).To(ConsistOf("stackjob success", "stackjob/prod/app success", "stackjob/prod/live success"))
},
	Entry("the first", "app-pr-1", "live-pr-2", 1),
	Entry("the second", "live-pr-2", "app-pr-1", 2),
)
