package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/browser"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

// userWithRole returns the flag with which a command acts as someone whose only rights are these, in the spec's namespace.
func (w *world) userWithRole(name, verbs, resources string) string {
	GinkgoHelper()
	w.kubectl("create", "role", name, "--verb="+verbs, "--resource="+resources)
	w.kubectl("create", "rolebinding", name, "--role="+name, "--user="+name)
	return "--as=" + name
}

// switchesTo goes on in the same browser with the page of another user.
func (v *visitor) switchesTo(userFlag string) {
	GinkgoHelper()
	v.address = strings.TrimSuffix(value(browser.Serve(v.ctx, cluster.Binary(), "--kubeconfig", cluster.Kubeconfig(), userFlag)), "/")
}

var _ = Describe("the page's overview", func() {
	It("groups the waiting plans, and approves of a group only those that it has shown", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		regional := func(region, text string) string {
			return "resources:\n  item: {type: \"ledger:index:Item\", properties: {name: " + region + ", value: " + text + "}}\n"
		}
		w.deploy("eu", regional("eu", "one"), heldForApproval)
		w.deploy("us", regional("us", "one"), heldForApproval)
		w.deploy("asia", regional("asia", "one")+"  extra: {type: \"ledger:index:Item\", properties: {name: extra, value: one}}\n", heldForApproval)
		v := w.openPage()
		v.opens("/?namespace=" + w.Name)
		v.sees("#plans", "2 plans", "/eu", "/us", "1 plan", "outlier", "/asia", "Only here: create ledger:index:Item extra")

		By("a search and a filter")
		v.opens("/?q=awaiting+approval+/eu&namespace=" + w.Name)
		v.sees("#fleet", "Stacks outside this search need attention", "Matching Stacks 1", "up: create", "Review")
		v.opens("/?state=needs-attention&namespace=" + w.Name)
		v.presses("#all a.button")
		v.sees("#changes", "extra")

		By("a plan that is replaced while its group is on the screen")
		v.opens("/?namespace=" + w.Name)
		v.presses("#plans a.button")
		v.sees("main", "2 waiting plans", `value: "one"`, "These values differ", "name of item")
		shown := w.planAfter("us", nil)
		w.setProgram("us", regional("us", "two"))
		w.planAfter("us", shown)
		v.presses("[data-action=approve-group] button")
		v.sees("#note", "Approved 1 of 2 plans", "/us was not approved", shown.ID, "replaced")
		w.ready("eu")
		Expect(w.cloud()).To(ConsistOf("eu=one"))
		Expect(get[v1.Stack](w, "us").Annotations).NotTo(HaveKey(v1.AnnotationApprove))

		By("a visitor who may not read the plans")
		v.switchesTo(w.userWithRole("onlooker", "get,list,watch", "stacks"))
		v.opens("/?namespace=" + w.Name)
		v.sees("#plans", "cannot be shown", "You may not get configmaps", "/asia", "create", "/us")
		Expect(v.html()).NotTo(ContainSubstring("ledger:index:Item"))
	})

	It("shows which commit is where, and the root cause of a wait", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		repo := w.newGitRepo("infrastructure", gittest.RepoOptions{})
		commit := repo.commitItem("one")[:12]
		w.create(w.newStack("dev", repo.source(v1.GitSource{})), w.newStack("prod", repo.source(v1.GitSource{}), func(stack *v1.Stack) {
			stack.Spec.Stack, stack.Spec.PromoteAfter = "prod", []v1.Gate{{Stack: "dev", Soak: "1h"}}
		}))
		w.create(w.newStack("network")) // It lacks its Program.
		w.deploy("database", fixture.Items("one", "d"), withPrerequisiteStacks("network"))
		w.deploy("shop", fixture.Items("one", "s"), withPrerequisiteStacks("database"))

		v := w.openPage()
		v.opens("/?namespace=" + w.Name)
		v.sees("#promotion", "/dev", commit+" deployed", "/prod", `after dev \+ 1h`, commit+" waits: the soak")
		v.presses("#promotion li:last-child a")
		v.sees("#promotion .own", "/prod", commit+" waits")

		v.opens("~/shop")
		v.sees("#picture", "Root cause: network", v1.ReasonSourceUnavailable)
		v.sees("#picture .root-cause", "network", "root cause")
		const overflows = `[...document.querySelectorAll(".graph text")].filter((text) =>
			text.getBoundingClientRect().right > text.parentNode.querySelector("rect").getBoundingClientRect().right).length + " lines overflow"`
		Expect(v.ask(overflows)).To(Equal("0 lines overflow"))
		Expect(person{w, cluster.Binary()}.types(0, "status shop")).To(MatchRegexp(`Cause: +network .* SourceUnavailable`))
	})

	It("tears a namespace down through a suspension and an approval", teardownTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", fixture.Items("one", "a"))
		p.ready("app")
		p.annotate("app", v1.AnnotationSuspend, "true")
		edit(p.world, "app", heldForApproval)
		v := p.openPage()
		asAdmin, namespace := v.address, "/?namespace="+p.Name

		By("someone who may delete the Stacks, but not the namespace")
		developer := p.userWithRole("developer", "get,list,watch,delete", "stacks")
		p.types(1, "teardown --yes "+p.Name+" "+developer)
		Expect(get[v1.Stack](p.world, "app").Deleting()).To(BeFalse())
		v.switchesTo(developer)
		v.opens(namespace)
		v.sees("#teardown form:has(button:disabled)", "rights that you lack: delete namespaces")

		By("the suspension")
		v.address = asAdmin
		v.opens(namespace)
		v.presses("[data-action=teardown] button")
		v.sees("main", "app is suspended", "app needs an approval", "The resources of the Stack app are destroyed")
		v.presses("[data-action=teardown] button")
		v.sees("#note", "The teardown has stopped: the Stack app is suspended")
		v.sees("#fleet", "The teardown is held", "Needs attention 1", "suspended")

		By("the approval")
		p.types(0, "resume app")
		v.presses("[data-action=teardown] button")
		v.presses("[data-action=teardown] button")
		v.sees("#note", "awaits approval", "Finish the teardown")
		v.presses("#summary .holds a[href*='/runs/']")
		p.hold(ledger.Delete, "a")
		v.presses("[data-action=approve] button")
		p.started(ledger.Delete, "a")

		By("the rest, which outlasts its screen")
		v.opens(namespace)
		v.sees("#summary", "The teardown is under way", "Finish the teardown")
		v.presses("[data-action=teardown] button")
		v.presses("[data-action=teardown] button")
		v.sees("#note", "goes on")
		p.release(ledger.Delete, "a")
		v.sees("#note", "is being deleted")
		Expect(p.cloud()).To(BeEmpty())

		By("a namespace in which no Stack is left")
		emptied := newWorld(ctx)
		v.opens("/?namespace=" + emptied.Name)
		v.sees("#summary", "has no Stacks", "Finish the teardown")
		v.presses("[data-action=teardown] button")
		v.presses("[data-action=teardown] button")
		v.sees("#note", "is being deleted")
		emptied.namespaceGone()
	})
})
