package forge_test

import (
	"context"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/forge"
)

var _ = DescribeTableSubtree("A promotion through the forge", func(kind v1.ForgeType) {
	const name = "stackjob/prod/app"
	var (
		s   *scene
		app *v1.Stack
	)
	read := func(gate v1.Gate, commits ...string) (map[forge.CheckKey]forge.Check, error) {
		return s.session.Checks(context.Background(), []v1.Gate{gate}, commits, time.Now())
	}
	resultOf := func(name, commit string) string {
		GinkgoHelper()
		checks, err := read(v1.Gate{Status: name}, commit)
		Expect(err).NotTo(HaveOccurred())
		return checks[forge.CheckKey{Commit: commit, Name: name}].Result
	}
	BeforeEach(func() {
		s = newScene(kind)
		app = s.stack("app")
		s.ends(app, s.main, "", "create a")
		s.poll()
	})

	It("passes a skipped commit, and no longer one that is withdrawn", func() {
		applied, skipped := s.main, s.advance("docs")
		Expect(resultOf(name, skipped)).To(BeEmpty())
		app.Status.TrackRecord = &v1.TrackRecord{Good: []v1.GoodCommit{{Commit: applied}, {Commit: skipped, SameAs: applied}}}
		s.poll()
		Expect(resultOf(name, skipped)).To(Equal("success"))

		app.Status.TrackRecord = &v1.TrackRecord{Withdrawn: []string{applied, skipped}}
		s.poll()
		Expect([]string{resultOf(name, applied), resultOf(name, skipped)}).To(HaveEach("failure"))
		s.restart()
		s.poll()
		Expect(s.writes()).To(BeEmpty())
	})

	It("does not take the plan of a pull request for an update", func() {
		pull := s.open(1, "app/index.ts")
		s.poll()
		s.plans("app-pr-1", "update a")
		s.poll()
		Expect(s.shown(pull.head)).To(ContainElement(name + " success"))
		Expect(resultOf(name, pull.head)).To(Equal("pending"))
	})

	It("reads down to the first commit whose soak is over, and nothing twice in one poll", func() {
		older, soaked := s.main, s.advance("soaked")
		s.ends(app, soaked, "", "update a")
		s.poll()
		s.statuses[soaked][len(s.statuses[soaked])-1].at = time.Now().Add(-2 * time.Hour)
		fresh := s.advance("fresh")
		s.ends(app, fresh, "", "update a")
		s.poll()
		s.statuses[fresh][len(s.statuses[fresh])-1].at = time.Now()
		gate := v1.Gate{Status: name, Soak: "1h"}
		Expect(read(gate, fresh, soaked, older)).To(And(HaveLen(2), HaveKey(forge.CheckKey{Commit: soaked, Name: name})))
		s.requests = nil
		Expect(read(gate, fresh, soaked, older)).To(HaveLen(2))
		Expect(s.requests).To(BeEmpty())
	})

	It("gives no earlier answer while the forge fails", func() {
		Expect(resultOf(name, s.main)).To(Equal("success"))
		s.poll()
		s.meddle = func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusInternalServerError)
			return true
		}
		Expect(read(v1.Gate{Status: name}, s.main)).Error().To(MatchError(ContainSubstring("500")))
	})

	if kind == v1.ForgeGitHub {
		It("reads statuses with a token that may not read checks", func() {
			s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
				refuses := strings.HasSuffix(r.URL.Path, "/check-runs")
				if refuses {
					s.answer(w, r, http.StatusForbidden, object{"message": "Resource not accessible by personal access token"})
				}
				return refuses
			}
			applied := s.main
			Expect(resultOf(name, s.advance("new"))).To(ContainSubstring("may not read checks"))
			Expect(resultOf(name, applied)).To(Equal("success"))
		})

		It("reads check runs, all of which have to succeed", func() {
			s.checkRuns = map[string][]object{s.main: {
				{"name": "unit", "status": "completed", "conclusion": "success", "completed_at": time.Now()},
				{"name": "lint", "status": "completed", "conclusion": "success", "completed_at": time.Now()},
				{"name": "lint", "status": "in_progress", "conclusion": nil, "completed_at": nil},
				{"name": "slow", "status": "completed", "conclusion": "skipped", "completed_at": time.Now()},
			}}
			Expect([]string{resultOf("unit", s.main), resultOf("lint", s.main), resultOf("slow", s.main)}).To(Equal([]string{"success", "pending", "skipped"}))
		})
	}
}, Entry("on GitHub", v1.ForgeGitHub), Entry("on GitLab", v1.ForgeGitLab), Entry("on Gitea", v1.ForgeGitea))
