package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/browser"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// visitor has the page open in Chromium.
type visitor struct {
	*world
	tab     context.Context //nolint:containedctx // that is how chromedp names a tab
	address string
}

func (w *world) browse(address string) visitor {
	GinkgoHelper()
	tab, closeIt := browser.Open(w.ctx)
	DeferCleanup(closeIt)
	must(chromedp.Do(tab))
	return visitor{w, tab, strings.TrimSuffix(address, "/")}
}

func (w *world) openPage() visitor {
	GinkgoHelper()
	return w.browse(value(browser.Serve(w.ctx, cluster.Binary(), "--kubeconfig", cluster.Kubeconfig())))
}

func (v visitor) do(actions ...chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	limited, cancel := context.WithTimeout(v.tab, 2*time.Minute)
	defer cancel()
	must(chromedp.Do(limited, actions...))
}

func (v visitor) opens(path string) {
	GinkgoHelper()
	v.do(chromedp.Navigate(v.address + strings.ReplaceAll(path, "~", "/stacks/"+v.Name)))
}

func (v visitor) ask(script string) (string, error) {
	return chromedp.Run(v.tab, chromedp.Evaluate[string](script))
}

// sees waits, with no reload, until the elements of a selector hold these texts in this order.
func (v visitor) sees(selector string, texts ...string) {
	GinkgoHelper()
	Eventually(v.ctx, v.ask).WithArguments(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent).join("\n")`, selector)).
		Should(MatchRegexp(`(?s)` + strings.Join(texts, ".*")))
}

// presses activates a link or a button by the keyboard, and waits for the screen after it.
func (v visitor) presses(selector string) {
	GinkgoHelper()
	Eventually(v.ctx, v.ask).WithArguments(fmt.Sprintf(`document.querySelector(%q).focus(), "focused"`, selector)).ShouldNot(BeEmpty())
	value(chromedp.RunResponse(v.tab, chromedp.KeyEvent(kb.Enter)))
}

func (v visitor) html() string {
	GinkgoHelper()
	return value(v.ask("document.documentElement.outerHTML"))
}

const markup = `<img src=x onerror=document.title=1>`

var _ = Describe("the page", func() {
	It("leads to a plan, approves only what is on the screen, and follows the update", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		program := func(value, more string) string {
			return fmt.Sprintf("outputs: {password: {fn::secret: %s}, note: %q}\n", planted, markup) + fixture.Items(value, "a") + more
		}
		w.deploy("base", fixture.Items("one", "base"))
		w.deploy("app", program("one", fmt.Sprintf("\n  old: {name: %q, type: ledger:index:Item, properties: {name: old, value: one}}", markup)), withPrerequisiteStacks("base"))
		w.ready("app")
		v := w.openPage()
		v.opens("/?namespace=" + w.Name)
		v.sees("#needs", "Nothing in "+w.Name+" awaits approval")
		w.whileSuspended("app", func() {
			edit(w, "app", heldForApproval)
			w.setProgram("app", program("two", ""))
		})
		stale := w.planAfter("app", nil)
		v.sees("#needs", "app", "delete 1")
		v.presses("#needs a.button")
		v.sees("#changes", "Deletes and replaces", "delete", markup, "Other changes", "update", "value")

		By("a plan that changes under the visitor's hand")
		value(v.ask(`document.getElementById("state").id = "frozen"`))
		w.setProgram("app", program("three", ""))
		plan := w.planAfter("app", stale)
		v.presses("[data-action=approve] button")
		v.sees("main", "Nothing was changed")
		Expect(get[v1.Stack](w, "app").Annotations).NotTo(HaveKey(v1.AnnotationApprove))
		v.opens("~/app/runs/" + stale.Run)
		v.sees("#state", stale.ID, "replaced because of")
		v.presses("#state .notice a")
		v.sees("[data-action=approve]", "stackjob approve app "+plan.ID)

		By("the update, across a lost connection")
		w.hold(ledger.Update, "a")
		v.presses("[data-action=approve] button")
		v.sees(".progress", "update a: ")
		offline := func(lost bool) {
			value(chromedp.Call(v.tab, network.SetBlockedURLs, network.SetBlockedURLsParams{URLPatterns: []*network.BlockPattern{{URLPattern: "*://*:*/*", Block: lost}}}))
		}
		offline(true)
		v.sees("#offline:not([hidden])", "connection is lost")
		w.release(ledger.Update, "a")
		w.ready("app")
		offline(false)
		v.sees("#history tbody tr:first-child", "succeeded", "update 1", "admin")
		v.sees(".log", "Resources:")
		v.sees("#picture", "base", "ready")
		Expect(w.cloud()).To(ConsistOf("a=three", "base=one"))

		By("outputs and resources")
		v.sees("#outputs", "note", markup, "password", "••••")
		v.presses("#resources button")
		v.sees("#resources tbody", "ledger:index:Item")
		Expect(v.html()).To(And(Not(ContainSubstring(planted)), Not(ContainSubstring("<img src=\"x"))))
		v.presses("#outputs button")
		v.sees("main", planted)
	})

	It("has the way out of a stall, and an operation with the CLI's warning", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.crashIn(ledger.Create, "b", ledger.KillCLI)
		w.deploy("app", fixture.Items("one", "a", "b"), quickRetries)
		v := w.openPage()
		v.opens("~/app")
		v.sees("#state", v1.ReasonPendingOperations, appItemURN("b"))
		w.askedAbout(get[v1.Stack](w, "app").RunName(2), appItemURN("b"))
		v.opens("~/app")
		v.do(chromedp.SendKeys(chromedp.CSS("#next [name^=import]"), w.newestItemID()))
		v.presses("#next [data-action=resolve] button")
		v.sees("#state h1", "ready")
		Expect(w.effects()).To(ConsistOf("create a", "create b"))

		v.do(chromedp.Click(chromedp.CSS("summary:has(+ [data-action=forget])")), chromedp.SendKeys(chromedp.CSS("[data-action=forget] textarea"), " b \n"))
		v.presses("[data-action=forget] button")
		v.sees("main", "Forget", "stackjob forget app b", "change nothing")
		Expect(w.kubectl("get", "stackoperations", "-o", "name")).To(BeEmpty())
		v.presses("[data-action=forget] button")
		v.sees("#operations", "forget", "succeeded", "admin")
	})

	It("serves each visitor in the cluster with that visitor's rights alone", teardownTimeout, func(ctx context.Context) {
		w, dir := newWorld(ctx), newManifestDir()
		w.hold(ledger.Create, "a")
		w.deploy("app", "outputs: {password: {fn::secret: "+planted+"}}\n"+fixture.Items("one", "a"))
		repository, tag, _ := strings.Cut(cluster.Tag(ctx, image.Stackjob), ":")
		dir.write("kustomization.yaml", fmt.Sprintf("namespace: %s\ncomponents: [%q]\nimages: [{name: stackjob, newName: %q, newTag: %q}]\n",
			w.Name, dir.pathTo("deploy/components/page"), repository, tag))
		for _, command := range []string{"apply -k " + string(dir), "create serviceaccount reader", "create serviceaccount stranger",
			"create role reader --verb=get,list,watch --resource=stacks,configmaps", "create rolebinding reader --role=reader --serviceaccount=" + w.Name + ":reader",
			"create role logs --verb=get,list --resource=pods,pods/log", "create rolebinding logs --role=logs --serviceaccount=" + w.Name + ":reader",
			"rollout status deployment/stackjob-page"} {
			w.kubectl(strings.Fields(command)...)
		}
		w.started(ledger.Create, "a")
		forwarded := inBackground(w.KubectlCommand(ctx, "port-forward", "--address=127.0.0.1", "service/stackjob-page", ":80"))
		Eventually(ctx, forwarded.Out.Contents).Should(ContainSubstring(" -> "))
		page := &url.URL{Scheme: "http", Host: strings.Fields(string(forwarded.Out.Contents()))[2]}
		through := func(token string) string {
			proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(page)
				r.Out.Host, r.Out.Header["X-Forwarded-Access-Token"] = r.In.Host, []string{token}
			}})
			DeferCleanup(proxy.Close)
			return proxy.URL
		}
		tokenOf := func(account string) string { return strings.TrimSpace(w.kubectl("create", "token", account)) }
		reader, stranger, nobody, forger := through(tokenOf("reader")), through(tokenOf("stranger")), through(""), through("forged")

		By("a live log that outlasts the right to it")
		v := w.browse(reader)
		v.opens("~/app")
		v.sees(".progress", "create a: ")
		w.kubectl("delete", "rolebinding", "logs")
		v.sees(".log .problem", "You may not .* pods")
		w.release(ledger.Create, "a")
		w.ready("app")

		By("a visitor who may only read")
		v.opens("/")
		v.sees("#all", w.Name+"/app", "ready")
		v.presses("#all tbody a")
		v.sees("#history", "succeeded")
		v.sees(".log", "Resources:")
		v.sees("form:has(button:disabled)", "You may not get secrets", "You may not create stackoperations", "You may not patch stacks")
		for _, action := range []string{"reveal", "do/suspend"} {
			answer := value(http.PostForm(reader+"/stacks/"+w.Name+"/app/"+action, url.Values{"output": {"password"}})) //nolint:noctx // the spec has its limit
			must(answer.Body.Close())
			Expect(answer).To(HaveHTTPStatus(http.StatusForbidden))
		}

		for address, says := range map[string]string{stranger: "You may not", nobody: "not logged in", forger: "not logged in"} {
			v.address = address
			for _, path := range []string{"/?namespace=" + w.Name, "~/app"} {
				v.opens(path)
				v.sees("main", says)
				Expect(v.html()).NotTo(ContainSubstring("succeeded"))
			}
		}
		w.remove(&corev1.ServiceAccount{ObjectMeta: named("reader")})
		v.address = reader
		Eventually(ctx, func() string { v.opens("/"); return v.html() }).Should(ContainSubstring("not logged in"))
	})
})
