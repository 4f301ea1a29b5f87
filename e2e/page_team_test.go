package e2e_test

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/issuer"
	"github.com/stackjob/stackjob/internal/protocol"
)

// writeStatus does the operator's part for the Stack app.
func (w *world) writeStatus(change func(*v1.StackStatus)) {
	GinkgoHelper()
	stack := get[v1.Stack](w, "app")
	stack.Status.ObservedGeneration = stack.Generation
	change(&stack.Status)
	must(w.Client.Status().Update(w.ctx, stack))
}

func (w *world) writeOutputs(outputs map[string]string) {
	GinkgoHelper()
	w.writeStatus(func(status *v1.StackStatus) {
		status.Outputs = map[string]apiextensionsv1.JSON{}
		for name, text := range outputs {
			status.Outputs[name] = apiextensionsv1.JSON{Raw: []byte(strconv.Quote(text))}
		}
	})
}

// writePlan makes the plan of the run app-1 await approval.
func (w *world) writePlan() {
	GinkgoHelper()
	logbook := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "app-1", Labels: map[string]string{
		v1.LabelStackName: "app", v1.LabelComponent: v1.ComponentRun,
		v1.LabelPurpose: string(v1.PurposePlan), v1.LabelOperation: string(v1.OperationPreview),
	}}}
	protocol.WriteReport(logbook, protocol.Report{Result: &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded}})
	w.create(logbook)
	edit(w, "app", heldForApproval)
	w.writeStatus(func(status *v1.StackStatus) {
		status.PendingPlan = &v1.Plan{Input: v1.Input{Generation: status.ObservedGeneration}, ID: "abc", Run: "app-1", Operation: v1.OperationUp}
	})
}

func valueOf(selector string) string {
	return fmt.Sprintf("document.querySelector(%q).value", selector)
}

func isHidden(selector string) string {
	return fmt.Sprintf("document.querySelector(%q).hidden", selector)
}

var _ = Describe("the page behind oauth2-proxy", Ordered, ContinueOnFailure, func() {
	var t *team
	BeforeAll(func(ctx context.Context) { t = startTeam(ctx) }, NodeTimeout(6*time.Minute))

	It("keeps a session across refreshes, says when it has ended, and loses nothing at the next login", specTimeout, func(ctx context.Context) {
		w := t.newWorld(ctx)
		v := w.browse(t.startProxy(ctx))
		v.logsIn("/?namespace=" + w.Name)
		v.sees("#all", "app")
		v.opens("~/app")
		v.do(chromedp.Click(chromedp.CSS("summary:has(+ [data-action=suspend])")))
		v.presses("[data-action=suspend] button")
		v.sees("#note", "Suspended the Stack app")

		By("new tokens")
		Eventually(ctx, t.issuer.Refreshes).Should(BeNumerically(">", t.issuer.Refreshes()+1))
		v.do(chromedp.Reload())
		v.sees("#note", "Suspended the Stack app")
		second := v.inSecondWindow()
		second.opens("/")
		second.sees("#all", w.Name, "app")

		By("the end of the session")
		v.fillsIn("extend", "by", "48h")
		t.issuer.EndSessions()
		v.sees("#offline:not([hidden])", "Your session has ended")
		value(v.ask(`document.querySelector("details [data-action=extend]").requestSubmit(), ""`))
		v.finds(`document.activeElement.textContent`, "Log in")

		By("a login in one window, while the other polls")
		second.presses("#offline a:not([hidden])")
		v.waitsForPolls()
		second.presses("#issuer-login")
		second.sees("#all", w.Name, "app")
		v.finds(isHidden("#offline"), "true")
		v.finds(valueOf("details [name=by]"), "48h")

		By("logging out")
		second.presses("#logout")
		second.sees("button", "Sign in")
		v.sees("#offline:not([hidden])", "Your session has ended")
	})

	It("leads to a login from a proxy that never refreshes a token, and that begins a login at any request", specTimeout, func(ctx context.Context) {
		w := t.newWorld(ctx)
		w.writePlan()
		v := w.browse(t.startProxy(ctx, "--cookie-refresh=0", "--skip-provider-button", "--cookie-csrf-per-request=false"))
		v.opens("~/app")
		v.presses("#issuer-login")
		v.sees("#offline:not([hidden])", "Your session has ended")
		second := v.inSecondWindow()
		second.opens("~/app/runs/app-1")
		second.sees("main", "You are not logged in", "Your session has ended")

		value(chromedp.Call(v.tab, network.ClearBrowserCookies, struct{}{}))
		second.presses("#login")
		v.waitsForPolls()
		v.sees("#offline:not([hidden])", "Your session has ended")
		second.presses("#issuer-login")
		second.sees("header", issuer.User)
		second.sees("#state", "This plan awaits approval")
	})

	It("acts once on a double click, and tells what becomes of the operation, the rights and the Stack", specTimeout, func(ctx context.Context) {
		w := t.newWorld(ctx)
		v := w.browse(t.startProxy(ctx))
		v.logsIn("~/app")

		By("a form that is refused")
		v.fillsIn("extend", "by", "two days")
		v.presses("details [data-action=extend] button")
		v.sees("main", "Nothing was changed", "not going to expire", "two days")
		v.presses("#back-to-form")
		v.finds(valueOf("details[open] [name=by]"), "two days")

		By("a confirmation that is sent three times")
		v.fillsIn("replace", "resources", "database")
		v.presses("details [data-action=replace] button")
		v.sees("main", "loses what they hold")
		const sendTwice = `const send = (form) => fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))});
			Promise.all([send(document.forms[0]), send(document.forms[0])]).then((answers) => answers.map((answer) => answer.url))`
		results := value(chromedp.Run(v.tab, chromedp.Evaluate[[]string](sendTwice, chromedp.EvalAwaitPromise)))
		v.presses("[data-action=replace] button")
		v.sees("#note.running", "has not ended yet", "acted only once")
		Expect(results).To(HaveEach(value(v.ask("location.href"))))
		var stackOps opv1.StackOperationList
		must(w.Client.List(ctx, &stackOps))
		Expect(stackOps.Items).To(ConsistOf(HaveField("Spec.RequestedBy", issuer.User)))
		v.finds(valueOf("details [data-action=replace] textarea"), "")

		stackOps.Items[0].Status.Outcome = v1.OutcomeFailed
		must(w.Client.Status().Update(ctx, &stackOps.Items[0]))
		v.sees("#note.warn", "has failed")

		By("rights that go and come back")
		v.fillsIn("extend", "by", "48h")
		w.remove(memberBinding())
		v.sees("main", "You may not do that")
		Expect(v.html()).NotTo(ContainSubstring("data-action"))
		w.create(memberBinding())
		v.finds(valueOf("details[open] [name=by]"), "48h")

		By("a Stack that goes")
		w.remove(get[v1.Stack](w, "app"))
		v.sees("#offline:not([hidden])", "there is no Stack app")
		Expect(v.html()).NotTo(Or(ContainSubstring("data-action"), ContainSubstring("Created the StackOperation")))
	})

	It("goes on updating around what is selected or typed, and marks what it holds back", specTimeout, func(ctx context.Context) {
		w := t.newWorld(ctx)
		w.writePlan()
		w.writeOutputs(map[string]string{"host": "db.one", "port": "one"})
		v := w.browse(t.startProxy(ctx))
		v.logsIn("~/app")

		By("a selection in a section that changes")
		const selection = "getSelection()"
		value(v.ask(`getSelection().selectAllChildren(document.querySelector("#outputs code")), ""`))
		w.writeOutputs(map[string]string{"address": "new", "host": "db.one", "port": "two"})
		v.sees("#outputs", "address", "db.one", "two")
		v.finds(selection, "db.one")
		v.finds(isHidden("#held"), "true")

		By("a change of the selected text")
		w.writeOutputs(map[string]string{"address": "new", "host": "db.two", "port": "three"})
		v.sees("#outputs", "db.one", "three")
		v.sees("#outputs [data-held]", "db.one")
		v.finds(selection, "db.one")
		v.finds(isHidden("#held"), "false")
		value(v.ask(`getSelection().removeAllRanges(), ""`))
		v.sees("#outputs", "db.two")
		v.finds(isHidden("#held"), "true")

		By("text and a tick in forms that stay")
		v.opens("~/app/runs/app-1")
		v.do(chromedp.Click(chromedp.CSS("[name=steps]")), chromedp.SendKeys(chromedp.CSS("[name=reason]"), "too risky"))
		w.writeStatus(func(status *v1.StackStatus) { status.PendingPlan.Note = "The last plan was void." })
		v.sees("#state", "The last plan was void.")
		v.finds(`[document.querySelector("[name=steps]").checked, document.activeElement.value]`, "true,too risky")
		v.finds(isHidden("#held"), "true")

		By("a plan that goes while its forms are filled in")
		w.writeStatus(func(status *v1.StackStatus) { status.PendingPlan.ID, status.PendingPlan.Run = "def", "app-2" })
		v.sees("#state", "This is not the plan that awaits approval")
		v.finds(valueOf("[data-held] [name=reason]"), "too risky")
		v.do(chromedp.Click(chromedp.CSS("#held button")))
		v.finds(`document.forms.length`, "0")
	})
})
