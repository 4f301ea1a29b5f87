package forge_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

var appKey = types.NamespacedName{Namespace: "prod", Name: "app"}

var _ = DescribeTableSubtree("A pull request", func(kind v1.ForgeType) {
	var (
		s    *scene
		app  *v1.Stack
		pull *mockPull
	)
	BeforeEach(func() {
		s = newScene(kind)
		app, pull = s.stack("app"), s.open(1, "app/index.ts")
	})
	merge := func() { pull.state, pull.mergeCommit = "merged", sha("merge") }

	It("gets statuses and one comment, which follow a push and the update after its merge", func() {
		s.poll()
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob pending", "stackjob/prod/app pending"))
		s.plans("app-pr-1", "update bucket")
		Expect(s.try(false)).To(Succeed())
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob success", "stackjob/prod/app success"))
		Expect(s.latest(pull.head)["stackjob/prod/app"].link).To(HavePrefix("https://page.example/stacks/prod/app-pr-1/runs/"))
		Expect(s.said(1)).To(And(ContainSubstring("planned: update 1"), ContainSubstring("`bucket`"), Not(ContainSubstring("behind"))))

		pull.head = sha("pushed")
		s.poll()
		Expect(s.previews["app-pr-1"].Spec.Commit).To(Equal(pull.head))
		Expect(s.said(1)).To(And(ContainSubstring("in progress"), Not(ContainSubstring("bucket")), ContainSubstring("behind its base")))
		s.plans("app-pr-1", "create queue")
		s.poll()

		merge()
		s.ends(app, s.main, "")
		s.restart()
		s.poll()
		Expect(s.merged[appKey]).To(ConsistOf(HaveField("Plan", s.previews["app-pr-1"].Status.PendingPlan)))
		Expect(s.merged[appKey]).To(ConsistOf(And(HaveField("Seen", false), HaveField("Deployed", false))))
		Expect(s.said(1)).To(ContainSubstring("has not taken up the merge"))

		s.history[sha("later")] = []string{pull.mergeCommit}
		s.ends(app, sha("later"), "quota exceeded")
		s.poll()
		Expect(s.said(1)).To(ContainSubstring("quota exceeded"))
		Expect(s.shown(pull.mergeCommit)).To(ConsistOf("stackjob/prod/app failure"))
		s.ends(app, sha("later"), "", "create queue")
		s.poll()
		Expect(s.said(1)).To(ContainSubstring("applied: create 1"))
		Expect(s.shown(pull.mergeCommit)).To(ConsistOf("stackjob/prod/app success"))
		Expect(s.previews).To(BeEmpty())
		Expect(s.merged[appKey]).To(ConsistOf(And(HaveField("Seen", true), HaveField("Deployed", true), HaveField("For.Deployed", sha("later")))))
		s.poll()
		Expect(s.merged).To(BeEmpty())
	})

	It("shows the values of properties only if the Stack asks for that, and never a secret", func() {
		s.values = []protocol.PropertyChange{
			{Path: "size", Before: &protocol.Value{JSON: []byte(`"small"`)}, After: &protocol.Value{JSON: []byte(`"large"`)}},
			{Path: "password", Before: &protocol.Value{Secret: true}, After: &protocol.Value{Secret: true}},
		}
		s.poll()
		s.plans("app-pr-1", "update database")
		s.poll()
		Expect(s.said(1)).To(And(ContainSubstring("database"), Not(ContainSubstring("small")), Not(ContainSubstring("large"))))

		app.Spec.ValuesInComments = true
		s.poll()
		s.plans("app-pr-1", "update database")
		s.poll()
		Expect(s.said(1)).To(And(ContainSubstring(`size: "small" => "large"`), ContainSubstring("password: [secret] => [secret]")))
	})

	It("names the Stacks that would run again after its merge", func() {
		s.stack("web").Spec.OutputsRef = map[string]v1.OutputRef{"api": {Stack: "app", Key: "url"}}
		s.poll()
		s.plans("app-pr-1")
		logbook := &corev1.ConfigMap{}
		protocol.WriteReport(logbook, protocol.Report{
			Result: &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded, Changes: map[string]int32{protocol.OpOutputs: 1}},
			Steps: []protocol.Step{{
				Op: protocol.OpOutputs, State: protocol.StepPlanned, Properties: []string{"url"},
				URN: "urn:pulumi:dev::app::" + protocol.StackType + "::app-dev",
			}},
		})
		s.runs[s.previews["app-pr-1"].Status.LastUpdate.Name] = new(view.RunOf(logbook))
		s.poll()
		Expect(s.said(1)).To(ContainSubstring("will run again, since they take outputs that change: web."))
	})

	It("says after its merge who has rejected the plan, and why", func() {
		s.poll()
		merge()
		s.ends(app, pull.mergeCommit, "", "delete database")
		run := app.Status.LastUpdate.Name
		app.Status.LastUpdate = nil
		app.Status.PendingPlan = &v1.Plan{ID: "abc", Run: run, Changes: map[string]int32{"delete": 1}, Rejection: &v1.Rejection{By: "alice"}}
		app.Status.Settled = &v1.Settled{Generation: app.Generation, Outcome: v1.OutcomeRejected, Run: run}
		app.Status.ObservedGeneration = app.Generation
		app.Status.Conditions = []metav1.Condition{
			{Type: v1.ConditionStalled, Status: metav1.ConditionTrue, Reason: v1.ReasonRejected, Message: "We still need it."},
		}
		s.poll()
		Expect(s.shown(pull.mergeCommit)).To(ConsistOf("stackjob/prod/app failure"))
		Expect(s.said(1)).To(MatchRegexp(`(?s)rejected by alice: delete 1.*database.*We still need it`))
	})

	It("has shown no plan that was ready only after its merge, or that someone else's comment claims", func() {
		s.poll()
		s.plans("app-pr-1", "delete database")
		pull.comments = append([]mockComment{{others, "<!-- stackjob name=stackjob plans=" + s.previews["app-pr-1"].Status.PendingPlan.ID + " final=false -->"}}, pull.comments...)
		s.restart()
		s.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/comments") || strings.HasSuffix(r.URL.Path, "/notes") {
				merge()
			}
			return false
		}
		s.poll()
		Expect(s.merged[appKey]).To(ConsistOf(HaveField("Plan", BeNil())))
	})

	It("takes a list without files for one that is not there yet", func() {
		s.poll()
		fresh := s.open(2)
		pull.files = nil
		s.poll()
		Expect(s.previews).To(HaveKey("app-pr-1"))
		Expect(s.shown(fresh.head)).To(ConsistOf("stackjob pending"))
	})

	It("approves nothing by a merge into another branch", func() {
		s.poll()
		s.plans("app-pr-1", "delete database")
		s.poll()
		pull.base = "unprotected"
		merge()
		s.poll()
		Expect(s.merged).To(BeEmpty())
		Expect(s.previews).To(BeEmpty())
	})

	It("costs no write after a restart, and no quota while nothing changes", func() {
		for range 130 {
			pull.comments = append(pull.comments, mockComment{others, "looks good"})
		}
		s.ends(app, s.main, "it broke")
		s.poll()
		s.plans("app-pr-1", "update bucket")
		s.poll()
		s.restart()
		s.poll()
		Expect(s.writes()).To(BeEmpty())
		s.poll()
		Expect(s.spent).To(BeZero())
		Expect(s.try(false)).To(Succeed())
		Expect(s.requests).To(BeEmpty())
	})

	It("loses its previews when it is closed, and not when the list fails or lacks it", func() {
		for number := 2; number <= 150; number++ {
			s.open(number).base = "release"
		}
		s.poll()
		Expect(s.previews).To(HaveKey("app-pr-1"), "it is on the second page")
		for _, answer := range []func(http.ResponseWriter){
			func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
			func(w http.ResponseWriter) { fmt.Fprint(w, `[{"number": 1, "ii`) },
			func(w http.ResponseWriter) { fmt.Fprint(w, `[]`) },
		} {
			s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Query().Get("page") == "2" {
					answer(w)
				}
				return r.URL.Query().Get("page") == "2"
			}
			_ = s.try(true)
			Expect(s.previews).To(HaveKey("app-pr-1"))
		}
		s.meddle = nil
		delete(s.pulls, 1)
		Expect(s.try(true)).To(MatchError(ContainSubstring("404")))
		Expect(s.previews).To(HaveKey("app-pr-1"))
		s.pulls[1], pull.state = pull, "closed"
		s.poll()
		Expect(s.previews).To(BeEmpty())
	})

	It("is reported on once a forge that failed is back, with no second comment for a write that had no answer", func() {
		s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPost || strings.Contains(r.URL.Path, "statuses") {
				return false
			}
			pull.comments = append(pull.comments, mockComment{us, "<!-- stackjob name=stackjob plans= final=false -->"})
			w.WriteHeader(http.StatusInternalServerError)
			return true
		}
		Expect(s.try(true)).To(MatchError(ContainSubstring("500")))
		s.meddle = nil
		s.plans("app-pr-1", "update bucket")
		Expect(s.try(false)).To(Succeed())
		Expect(s.said(1)).To(ContainSubstring("bucket"))

		By("writing a comment anew that someone has deleted")
		pull.comments = nil
		s.plans("app-pr-1", "update queue")
		Expect(s.try(false)).To(MatchError(ContainSubstring("404")))
		Expect(s.try(false)).To(Succeed())
		Expect(s.said(1)).To(ContainSubstring("queue"))
	})

	DescribeTable("waits out a rate limit", func(code int, header func() http.Header) {
		s.meddle = func(w http.ResponseWriter, _ *http.Request) bool {
			maps.Copy(w.Header(), header())
			s.meddle = nil
			w.WriteHeader(code)
			return true
		}
		Expect(s.try(true)).To(MatchError(ContainSubstring("rate limit")))
		Expect(s.try(true)).To(MatchError(ContainSubstring("rate limit")))
		Expect(s.requests).To(BeEmpty())
		Eventually(s.try).WithArguments(false).WithTimeout(20 * time.Second).Should(Succeed())
		Expect(s.previews).To(HaveLen(1))
	},
		Entry("by Retry-After", http.StatusTooManyRequests, func() http.Header { return http.Header{"Retry-After": {"2"}} }),
		Entry("by the time of its reset", http.StatusForbidden, func() http.Header {
			prefix := map[v1.ForgeType]string{v1.ForgeGitHub: "X-"}[kind]
			return http.Header{prefix + "Ratelimit-Remaining": {"0"}, prefix + "Ratelimit-Reset": {strconv.FormatInt(time.Now().Unix()+3, 10)}}
		}),
	)

	It("never sends the token after a redirect, nor shows it", func() {
		elsewhere := newMock(kind)
		s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("Location", elsewhere.URL+r.URL.Path)
			w.WriteHeader(http.StatusMovedPermanently)
			fmt.Fprintf(w, `{"message": %q}`, r.Header.Get("Authorization"))
			return true
		}
		Expect(s.try(true)).To(MatchError(And(ContainSubstring("renamed"), Not(ContainSubstring(token)))))
		Expect(elsewhere.requests).To(BeEmpty())
	})

	It("is not asked for at a local address that the operator may not reach", func() {
		s.network = egress.Restricted(egress.Rule{})
		Expect(s.try(true)).To(MatchError(ContainSubstring("--allow-local-addresses")))
		Expect(s.requests).To(BeEmpty())
	})

	It("is previewed only if it touches the Stack, is no fork, and there is room", func() {
		app.Spec.PullRequests.Limit = 3
		unrelated, fork := s.open(2, "README.md"), s.open(3, "app/index.ts")
		fork.fork = true
		s.open(4, "app/old.ts => attic/old.ts")
		s.open(5, strings.Fields(strings.Repeat("vendor/file ", 3100))...)
		waiting := s.open(6, "app/index.ts")
		s.poll()
		Expect(slices.Collect(maps.Keys(s.previews))).To(ConsistOf("app-pr-1", "app-pr-4", "app-pr-5"))
		Expect(s.shown(unrelated.head)).To(ConsistOf("stackjob success"))
		Expect(unrelated.comments).To(BeEmpty())
		Expect(s.said(3)).To(ContainSubstring("a fork is not previewed"))
		if kind == v1.ForgeGitHub {
			Expect(s.shown(fork.head)).To(ContainElement("stackjob failure"))
		}
		Expect(s.said(6)).To(ContainSubstring("the limit is 3"))

		pull.head, pull.files = sha("reverted"), nil
		s.poll()
		s.poll()
		Expect(s.said(1)).NotTo(ContainSubstring("prod/app"))
		Expect(s.previews).To(And(HaveKey("app-pr-6"), Not(HaveKey("app-pr-1"))))
		Expect(s.shown(waiting.head)).To(ContainElement("stackjob pending"))
	})

	It("has one poll and one comment for twenty Stacks, with what is lost first and the rest folded and cut to fit", func() {
		for i := range 19 {
			pull.files = append(pull.files, s.stack(fmt.Sprint("part", i)).Name+"/main.go")
		}
		s.poll()
		Expect(s.requests).To(ContainElement(MatchRegexp(`/(pulls|merge_requests)$`), new(string)), "exactly one matches")
		for name := range s.previews {
			s.plans(name, "update thing")
		}
		s.plans("part7-pr-1", "create fresh", "replace database")
		s.plans("app-pr-1", slices.Repeat([]string{"create " + strings.Repeat("é", 90)}, 2000)...)
		s.poll()
		open, folded, _ := strings.Cut(s.said(1), "<details>")
		Expect(open).To(And(ContainSubstring("`database`"), Not(ContainSubstring("`fresh`")), MatchRegexp(`---\|\n.*prod/part7`)))
		Expect(folded).To(And(ContainSubstring("`fresh`"), ContainSubstring("cut to fit")))
		Expect(strings.Count(s.said(1), "</details>")).To(Equal(20))
		Expect(s.shown(pull.head)).To(HaveLen(21))

		merge()
		s.poll()
		Expect(s.merged[appKey]).To(ConsistOf(HaveField("Plan", BeNil())), "it was not shown in full")
		Expect(s.merged[types.NamespacedName{Namespace: "prod", Name: "part7"}]).To(ConsistOf(HaveField("Plan", Not(BeNil()))))
	})

	It("keeps a program's text as text", func() {
		const hostile = "@everyone [x](https://evil.example) <img src=x> `|` #1\n/merge\n```\n/approve\n</details>"
		s.poll()
		s.ends(s.previews["app-pr-1"], pull.head, hostile, "delete "+hostile, "create "+hostile)
		s.poll()
		Expect(s.said(1)).NotTo(MatchRegexp(`(?m)^\s*/`))
		prose := regexp.MustCompile("(?s)````text\n.*?\n````\n|```` [^\n]*? ````").ReplaceAllString(s.said(1), "")
		Expect(prose).NotTo(MatchRegexp(`everyone|evil|img|#1|approve`))
	})

	It("has the word of a Stack that something else has made for it", func() {
		app.Spec.PullRequests, app.Annotations = nil, map[string]string{v1.AnnotationPullRequest: "1"}
		app.Spec.Paths = nil
		s.ends(app, "topic@sha1:"+sha("earlier"), "", "create site")
		s.poll()
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob pending", "stackjob/prod/app pending"))
		s.ends(app, "topic@sha1:"+pull.head, "", "update site")
		s.poll()
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob success", "stackjob/prod/app success"))
		Expect(s.said(1)).To(ContainSubstring("applied: update 1"))
		Expect(s.previews).To(BeEmpty())
	})
}, Entry("on GitHub", v1.ForgeGitHub), Entry("on GitLab", v1.ForgeGitLab))

var _ = It("A GitHub App finds its own comment again, and no other App's", func() {
	s := newScene(v1.ForgeGitHub)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Expect(err).NotTo(HaveOccurred())
	s.appKey, s.credential = &key.PublicKey, forge.Credential{AppID: strconv.Itoa(appID), InstallationID: "1",
		PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))}
	s.stack("app")
	s.open(1, "app/index.ts").comments = []mockComment{{others, "<!-- stackjob name=stackjob plans= final=false -->"}}
	s.poll()
	s.restart()
	s.plans("app-pr-1", "update bucket")
	s.poll()
	Expect(s.said(1)).To(ContainSubstring("bucket"))

	By("asking for no token at a local address that the operator may not reach")
	s.restart()
	s.network, s.credential.InstallationID = egress.Restricted(egress.Rule{}), "2"
	Expect(s.try(true)).To(MatchError(And(ContainSubstring("GitHub App token"), ContainSubstring("--allow-local-addresses"))))
	Expect(s.requests).To(BeEmpty())
})
