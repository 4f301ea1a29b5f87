package e2e_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = Describe("the promotion in the manual", func() {
	It("takes a commit through dev and the canary, and keeps one that fails from the rest", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		repo := w.newGitRepo("infrastructure", gittest.RepoOptions{})
		push := func(text string) string {
			item := "resources:\n  a: {type: ledger:index:Item, properties: {name: '${pulumi.stack}', value: " + text + "}}\n"
			return repo.commit(map[string]string{"Pulumi.yaml": yamlProject("app", item)})
		}
		waitsFor := func(name, commit, what string) *v1.Stack {
			GinkgoHelper()
			return w.await(name, "a wait: "+what, func(stack *v1.Stack) bool {
				promotion := stack.Status.Promotion
				return promotion != nil && promotion.Waiting == commit && strings.Contains(promotion.WaitsFor, what)
			})
		}
		good := push("good")
		example := strings.ReplaceAll(manualExample("promotion.md", "Promotion"),
			"https://git.example.com/platform/infrastructure.git", w.Testbed.Git().HTTPURL(repo.name))
		for document := range strings.SplitSeq(example, "\n---\n") {
			stack := w.newStack("")
			stack.Spec.ProgramRef, stack.Spec.DestroyOnFinalize = nil, false
			must(yaml.UnmarshalStrict([]byte(document), stack))
			w.create(stack)
		}

		canary := w.ready("canary")
		for _, name := range []string{"prod-eu", "prod-us", "prod-ap"} {
			until := waitsFor(name, good, "the soak after Stack canary").Status.Promotion.Until
			Expect(until.Time).To(BeTemporally("~", canary.Status.LastUpdate.LastResyncTime.Add(30*time.Minute), time.Second))
			Expect(w.jobs(name)).To(BeEmpty())
		}
		Expect(w.effects()).To(Equal([]string{"create dev", "create canary"}))

		By("a person who lets the commit through to one region")
		_, command, _ := strings.Cut(w.waiting("prod-eu", v1.ReasonAwaitingPromotion), "To let it through: ")
		w.shell(command)
		w.ready("prod-eu")

		By("a commit that fails in dev")
		must(w.Ledger.Fail(ctx, ledger.Update, "dev", "it breaks"))
		bad := push("bad")
		w.request("dev") // the lookup that this causes serves all five Stacks
		waitsFor("canary", bad, "Stack dev has failed on it")
		waitsFor("prod-eu", bad, "Stack canary has not applied it")
		Expect(w.ready("canary").Status.Settled.Revision).To(Equal(good))
		Expect(w.cloud()).To(ConsistOf("dev=good", "canary=good", "prod-eu=good"))
	})
})
