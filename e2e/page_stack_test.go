package e2e_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/browser"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// retypes replaces what a field has, key by key.
func (v visitor) retypes(selector, text string) {
	GinkgoHelper()
	Eventually(v.ctx, v.ask).WithArguments(fmt.Sprintf(`((field) => (field.focus(), field.select(), "selected"))(document.querySelector(%q))`, selector)).ShouldNot(BeEmpty())
	v.do(chromedp.KeyEvent(text))
}

// fitsPhone expects that nothing on the screen makes a phone scroll sideways.
func (v visitor) fitsPhone() {
	GinkgoHelper()
	v.do(chromedp.EmulateViewport(390, 844))
	Expect(v.ask(`String(document.documentElement.scrollWidth - document.documentElement.clientWidth)`)).To(Equal("0"))
}

var _ = Describe("the page's screens of a Stack", func() {
	It("say why a run cannot start, and withdraw the operation that is queued behind it", specTimeout, func(ctx context.Context) {
		w := newPerson(ctx)
		w.deploy("app", fixture.Items("one", "a"), withPod(func(pod *corev1.PodSpec) { pod.NodeSelector = map[string]string{"pool": "none"} }))
		w.waiting("app", v1.ReasonPodCannotStart)
		Expect(w.types(0, "status app")).To(MatchRegexp(`State: +cannot-start\n`))
		v := w.openPage()
		v.opens("/?state=cannot-start&namespace=" + w.Name)
		v.sees("#all tbody", "app", "cannot start")
		v.opens("~/app")
		v.sees("#state", "app", "cannot start", "node affinity/selector")
		v.sees("#history tbody", "#1 up", "cannot start")
		v.presses("#history tbody a")
		v.sees("#state", "#1 up", "cannot start", "node affinity/selector", "Cancel the run")

		By("two operations, which the screen shows without a reload")
		v.opens("~/app")
		w.annotate("app", v1.AnnotationSuspend, "true")
		w.types(0, "refresh app --yes")
		v.sees("#operations", "refresh", "cannot start", "node affinity/selector")
		w.types(0, "forget app a --yes")
		v.sees("#operations", "forget a", "queued", "waits for the operation", "Withdraw", "refresh")

		By("a person who may ask for operations, but not delete them")
		w.kubectl("create", "role", "asker", "--verb=get,list,watch,create", "--resource=stacks,stackoperations")
		w.kubectl("create", "rolebinding", "asker", "--role=asker", "--user=asker")
		asker := v
		asker.address = strings.TrimSuffix(value(browser.Serve(ctx, w.binary, "--kubeconfig", cluster.Kubeconfig(), "--as=asker")), "/")
		asker.opens("~/app")
		asker.sees("[data-row-action=withdraw]:has(button:disabled)", "You may not delete stackoperations")
		asker.sees("#state", "refresh", "cannot start")

		By("one who may")
		v.opens("~/app")
		v.fitsPhone()
		v.presses("[data-row-action=withdraw] button")
		v.sees("#note", "Withdrew the operation")
		Expect(w.kubectl("get", "stackoperations", "-o", "jsonpath={.items[*].spec.verb}")).To(Equal("refresh"))

		v.presses("#next [data-action=cancel] button")
		v.sees("#operations", "refresh", "failed", "cancelled before it changed anything")
		v.sees("#history tbody tr:first-child", "refresh", "failed", v1.ReasonCancelled)
	})

	It("ask again after a mistyped ID, and let a person pick resources and runs", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.crashIn(ledger.Create, "b", ledger.KillCLI)
		w.deploy("app", fixture.Items("one", "a", "b"))
		v := w.openPage()
		w.askedAbout(get[v1.Stack](w, "app").RunName(2), appItemURN("b"))
		v.opens("~/app")
		const id, answer = "[data-create] [name^=import]", "[data-action=resolve] button"
		v.do(chromedp.Click(chromedp.CSS(answer)))
		Expect(v.ask(`document.querySelector("` + id + `").validationMessage`)).To(ContainSubstring("Either give the ID"))
		v.retypes(id, "no-such-item")
		v.presses(answer)
		v.sees("#next", "failed in the run #", "cannot be imported with the ID no-such-item", "It exists")
		Expect(v.ask(`document.querySelector("` + id + `").value`)).To(Equal("no-such-item"))
		v.retypes(id, w.newestItemID())
		v.presses(answer)
		v.sees("#state h1", "ready")
		Expect(w.effects()).To(ConsistOf("create a", "create b"))

		By("two resources from the list")
		v.presses("#resources [data-action=resources] button")
		v.sees("#resources tbody", "ledger:index:Item")
		for _, name := range []string{"a", "b"} {
			v.do(chromedp.Click(chromedp.CSS(fmt.Sprintf("#resources [value=%q]", appItemURN(name)))))
		}
		v.fitsPhone()
		v.presses("[data-pick=protect]")
		v.sees("main", "This protects", appItemURN("a"), appItemURN("b"), "change nothing")
		v.presses("[data-action=protect] button")
		v.sees("#operations", "protect a, b", "succeeded")
		v.sees("#resources", "may be out of date")

		By("the run of that edit")
		v.presses("[data-row-action=restore] button")
		v.sees("main", "as it was before the run "+get[v1.Stack](w, "app").Status.StateChangedBy)
	})

	It("let an approver on a phone filter a plan by its values, and reject it", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "alpha", "beta", "gamma", "delta", "epsilon", "zeta"), heldForApproval)
		v := w.openPage()
		plan := w.planAfter("app", nil)
		v.opens("~/app")
		v.fitsPhone()
		v.sees("#state", plan.ID, "awaits approval")
		v.presses("#next a.button")
		v.sees("#state", plan.ID, "It is for the revision", "It was asked for by")
		v.fitsPhone()

		const inView = `[...document.querySelectorAll(".changes li:not([hidden]) b")].map((name) => name.textContent).join()`
		v.retypes("#changes-search", `NAME: "eps`)
		Expect(v.ask(inView)).To(Equal("epsilon"))
		v.sees("#changes output", `hides \d+ of \d+ changes`)
		v.sees(".changes li:not([hidden]) .values", `value: "one"`)

		v.retypes("[data-action=reject] [name=reason]", "too many")
		v.presses("[data-action=reject] button")
		v.sees("#state", "rejected", "too many")
		Expect(w.effects()).To(BeEmpty())
	})
})
