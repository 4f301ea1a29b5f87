package controllers_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = Describe("A promotion", func() {
	var (
		server *gittest.Server
		first  string
	)
	push := func(file string) string {
		commit, err := server.Commit(context.Background(), "team/infra", gittest.Change{Files: map[string]string{file: "text"}})
		Expect(err).NotTo(HaveOccurred())
		return commit
	}
	behind := func(gates ...v1.Gate) func(*v1.Stack) {
		return func(s *v1.Stack) {
			s.Spec.ProjectRepo, s.Spec.Branch, s.Spec.Paths, s.Spec.PromoteAfter = server.HTTPURL("team/infra"), "main", []string{"app"}, gates
		}
	}
	promotionOf := func(w *world, stack *v1.Stack) func() *v1.Promotion {
		return func() *v1.Promotion { w.play(); reread(stack); return stack.Status.Promotion }
	}
	BeforeEach(func(ctx context.Context) {
		var err error
		server, err = gittest.Start(gittest.Options{Dir: GinkgoT().TempDir()})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(server.Close)
		Expect(server.CreateRepo(ctx, "team/infra", gittest.RepoOptions{})).To(Succeed())
		first = push("app/one")
	})

	It("crosses namespaces by consent, and passes a skipped commit without a run", func() {
		staging, live := newWorld(), newWorld()
		options := live.options()
		options.Namespaces = append(options.Namespaces, staging.namespace)
		o := startOperator(options, faithful)
		dev := staging.stack("dev", behind())
		staging.await(dev, "Ready")
		prod := live.stack("prod", behind(v1.Gate{Stack: "dev", Namespace: staging.namespace}))
		stranger := live.stack("stranger", behind(v1.Gate{Stack: "dev", Namespace: "not-watched"}))
		live.await(stranger, v1.ReasonAwaitingPromotion)
		live.await(prod, v1.ReasonAwaitingPromotion)
		Expect(reread(dev)).To(BeTrue())
		Expect(dev.Status.TrackRecord).To(BeNil())

		annotate(dev, v1.AnnotationPromotesTo, live.namespace+"/prod")
		live.await(prod, "Ready")

		By("a restart, which also polls the branch")
		skipped := push("docs/page")
		o.stop()
		startOperator(options, faithful)
		Eventually(promotionOf(live, prod)).Should(Equal(&v1.Promotion{Passed: skipped}))
		Consistently(func() []string { live.play(); return live.begun }, "500ms").Should(HaveLen(1))
		Expect(shows(prod)).To(Equal("Ready"))
		Expect(prod.Status.Settled.Revision).To(Equal(first))
	})

	It("stalls each Stack of a cycle, until a link is taken out", func() {
		w := newWorld()
		startOperator(w.options(), faithful)
		a, b := w.stack("a", behind(v1.Gate{Stack: "b"})), w.stack("b", behind(v1.Gate{Stack: "c"}))
		w.await(a, v1.ReasonAwaitingPromotion)
		c := w.stack("c", behind(v1.Gate{Stack: "a"}))
		for _, stack := range []*v1.Stack{a, b, c} {
			w.await(stack, v1.ReasonPromotionCycle)
		}
		Expect(says(a, v1.ConditionStalled)).To(ContainSubstring("a -> b -> c -> a"))
		patch(c, `{"spec":{"promoteAfter":null}}`)
		w.await(a, "Ready")
	})

	It("takes the newest commit that has its status on the forge", func() {
		var mu sync.Mutex
		second := push("app/two")
		states := map[string]string{first: "success", second: "failure"}
		gitea := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			commit := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/api/v1/repos/team/infra/commits/"), "/statuses")
			answer := "[]"
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusCreated)
				answer = `{"id":2}`
			} else if state := states[commit]; state != "" {
				answer = fmt.Sprintf(`[{"id":1,"context":"ci","status":%q,"created_at":"2020-01-01T00:00:00Z"}]`, state)
			}
			_, _ = w.Write([]byte(answer))
		}))
		DeferCleanup(gitea.Close)
		w := newWorld()
		create(&corev1.Secret{ObjectMeta: w.named("forge"), StringData: map[string]string{"token": "token"}})
		o := startOperator(w.options(), faithful)
		prod := w.stack("prod", behind(v1.Gate{Status: "ci", Soak: "1h"}), func(s *v1.Stack) {
			s.Spec.Forge = &v1.Forge{Type: v1.ForgeGitea, URL: gitea.URL, SecretName: "forge"}
		})
		w.await(prod, "Ready")
		Expect(prod.Status.Settled.Revision).To(Equal(first))
		Expect(prod.Status.Promotion).To(Equal(&v1.Promotion{Passed: first, Waiting: second, WaitsFor: `the status "ci" says failure`}))

		o.stop()
		mu.Lock()
		states[second] = "success"
		mu.Unlock()
		startOperator(w.options(), faithful)
		w.awaitBegun("prod up 1", "prod up 1")
		w.await(prod, "Ready")
		Expect(prod.Status.Settled.Revision).To(Equal(second))
	})
})
