package web

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// fleetStack returns a Stack of the namespace dev whose status is about its present spec.
func fleetStack(name string, edits ...func(*v1.Stack)) *v1.Stack {
	stack := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "dev", Name: name, Generation: 1}}
	stack.Status.ObservedGeneration = 1
	for _, edit := range edits {
		edit(stack)
	}
	return stack
}

// showing gives a Stack one true condition, and an outcome unless that is empty.
func showing(outcome v1.Outcome, condition, reason, message string) func(*v1.Stack) {
	return func(s *v1.Stack) {
		s.Status.Conditions = []metav1.Condition{{Type: condition, Status: metav1.ConditionTrue, Reason: reason, Message: message}}
		s.Status.Settled = nil
		if outcome != "" {
			s.Status.Settled = &v1.Settled{Generation: 1, Outcome: outcome}
		}
	}
}

func readyAt(commit string) func(*v1.Stack) {
	return func(s *v1.Stack) {
		showing(v1.OutcomeSucceeded, v1.ConditionReady, v1.ReasonCompleted, "The update has succeeded.")(s)
		s.Status.LastUpdate = &v1.LastUpdate{
			Input: v1.Input{Generation: 1}, State: v1.OutcomeSucceeded, LastAttemptedCommit: commit, LastSuccessfulCommit: commit,
		}
	}
}

var (
	outOfQuota       = showing(v1.OutcomeFailed, v1.ConditionStalled, v1.ReasonUpdateFailed, "The quota is exceeded.")
	heldUpByOthers   = showing(v1.OutcomeFailed, v1.ConditionStalled, v1.ReasonPrerequisite, "Waiting for prerequisites.")
	destroySuspended = showing("", v1.ConditionReconciling, v1.ReasonSuspended, "A run is due.")
)

func buildingOn(names ...string) func(*v1.Stack) {
	return func(s *v1.Stack) {
		for _, name := range names {
			s.Spec.Prerequisites = append(s.Spec.Prerequisites, v1.Prerequisite{Name: name})
		}
	}
}

func following(gate v1.Gate, promotion v1.Promotion) func(*v1.Stack) {
	return func(s *v1.Stack) { s.Spec.PromoteAfter, s.Status.Promotion = []v1.Gate{gate}, &promotion }
}

func beingDestroyed(s *v1.Stack) {
	s.Spec.DestroyOnFinalize, s.Status.States = true, []v1.State{{ID: "state"}}
	s.DeletionTimestamp, s.Finalizers = new(metav1.Now()), []string{v1.StackFinalizer}
}

// waitingWith returns a Stack whose plan awaits approval, and the plan's logbook. Each step is an operation and a name, as in "delete logs".
func waitingWith(name string, steps ...string) []client.Object {
	counts := map[string]int32{}
	report := protocol.Report{Result: &protocol.Result{Header: protocol.Current, Outcome: v1.OutcomeSucceeded}}
	for _, step := range steps {
		op, resource, _ := strings.Cut(step, " ")
		counts[op]++
		urn := "urn:pulumi:" + name + "::app::aws:s3:Bucket::" + resource
		report.Steps = append(report.Steps, protocol.Step{Op: op, State: protocol.StepPlanned, URN: urn})
	}
	stack := fleetStack(name, showing(v1.OutcomeAwaitingApproval, v1.ConditionReconciling, v1.ReasonAwaitingApproval, "It waits."))
	stack.Spec.Approval = v1.ApprovalManual
	stack.Status.PendingPlan = &v1.Plan{
		Input: v1.Input{Generation: 1}, ID: "plan-" + name, Run: name + "-1", Operation: v1.OperationUp, Changes: counts,
	}
	run := logbook(name+"-1", v1.PurposePlan, v1.OperationPreview, report)
	run.Labels[v1.LabelStackName] = name
	return []client.Object{stack, run}
}

// sectionText returns the text of a screen's section, with single spaces.
func sectionText(screen, id string) string {
	_, section, _ := strings.Cut(screen, `<section id="`+id+`"`)
	section, _, _ = strings.Cut(section, "</section>")
	return screenText("<" + section)
}

func screenText(screen string) string {
	inline := regexp.MustCompile(`</?(a|span|b|code)\b[^>]*>`).ReplaceAllString(screen, "")
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(inline, " "))), " ")
}

// firstMatch returns the first group of a pattern in a screen.
func firstMatch(screen, pattern string) string {
	GinkgoHelper()
	Expect(screen).To(MatchRegexp(pattern))
	return html.UnescapeString(regexp.MustCompile(pattern).FindStringSubmatch(screen)[1])
}

var _ = Describe("The overview", func() {
	var s site
	BeforeEach(func() {
		s = newSite(append(waitingWith("db", "delete logs"),
			fleetStack("web", readyAt(strings.Repeat("c0ffee12", 5))), fleetStack("net", outOfQuota), fleetStack("shop", heldUpByOthers, buildingOn("net")),
		)...)
	})

	DescribeTable("finds what its table shows, and nothing else", func(query string, names ...string) {
		var found []string
		for _, match := range regexp.MustCompile(`<td><a href="/secret/stacks/dev/(\w+)"`).FindAllStringSubmatch(s.get("/?"+query), -1) {
			found = append(found, match[1])
		}
		Expect(found).To(HaveExactElements(names))
	},
		Entry("a state", "q=Ready", "web"),
		Entry("a state of two words", "q=awaiting+approval", "db"),
		Entry("a message", "q=quota", "net"),
		Entry("the counts of a plan", "q=delete+1", "db"),
		Entry("a whole commit", "q="+strings.Repeat("c0ffee12", 5), "web"),
		Entry("not the hidden reason of a ready Stack", "q=Processing"),
		Entry("not its hidden message", "q=succeeded"),
		Entry("as failed only the Stack that holds the other up", "state=failed", "net"),
		Entry("the other as held up", "state=held-up", "shop"),
		Entry("what needs attention, with the causes first", "state=needs-attention", "db", "net", "shop"),
	)

	It("says what a search or a namespace leaves out, and not that nothing waits", func() {
		Expect(screenText(s.get("/?q=web"))).To(And(ContainSubstring("3 Stacks outside this search need attention"), Not(ContainSubstring("Nothing"))))
		Expect(screenText(s.get("/?namespace=prod"))).To(ContainSubstring("3 Stacks of other namespaces need attention"))
	})

	DescribeTable("keeps the messages and the button Review", func(query string) {
		Expect(sectionText(s.get("/?"+query), "all")).To(containAll("up: delete 1 Review", "The quota is exceeded."))
	}, Entry("under the filter", "state=needs-attention"), Entry("in a search", "q=dev/"))

	It("keeps a failure in view beside a wave of plans", func() {
		objects := []client.Object{fleetStack("zone", outOfQuota)}
		for i := range 30 {
			objects = append(objects, waitingWith(fmt.Sprint("app", i), "update logs")...)
		}
		Expect(sectionText(newSite(objects...).get("/"), "needs")).To(containAll("dev/zone", "Show all 31"))
	})
})

var _ = Describe("The waiting plans", func() {
	var s site
	BeforeEach(func() {
		objects := waitingWith("asia", "update logs", "delete archive")
		for _, name := range []string{"eu", "uk", "us", "za"} {
			objects = append(objects, waitingWith(name, "update logs")...)
		}
		s = newSite(append(objects, waitingWith("lost", "delete data")[0])...)
	})
	openGroup := func(query string) string {
		GinkgoHelper()
		return s.get(firstMatch(s.get("/"+query), `href="/secret(/plans/[^"]*)"`))
	}
	approved := func(ctx context.Context) (plans []string) {
		var stacks v1.StackList
		Expect(s.List(ctx, &stacks)).To(Succeed())
		for _, stack := range stacks.Items {
			if id := stack.Annotations[v1.AnnotationApprove]; id != "" {
				plans = append(plans, id)
			}
		}
		return plans
	}

	It("are grouped by shape, with the outlier, every delete and the plan that cannot be read", func() {
		Expect(sectionText(s.get("/"), "plans")).To(MatchRegexp(
			`4 plans up: update 1 Review and approve all 4 dev/eu dev/uk dev/us dev/za update logs.*` +
				`1 plan up: delete 1, update 1 outlier Review dev/asia delete archive .*Only here: delete aws:s3:Bucket archive ` +
				`Plans that cannot be shown .*lost-1 no longer shows the plan dev/lost delete 1`))
	})

	It("are read once, and come out the same at each poll", func(ctx context.Context) {
		first := sectionText(s.get("/"), "plans")
		Expect(s.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace("dev"))).To(Succeed())
		Expect(sectionText(s.get("/"), "plans")).To(And(ContainSubstring("4 plans"), Equal(first)))
	})

	It("show a delete however many groups come before it", func() {
		var objects []client.Object
		for i := range maxHarmlessGroups + 2 {
			objects = append(objects, waitingWith(fmt.Sprint("app", i), fmt.Sprint("create bucket", i))...)
		}
		s = newSite(append(objects, waitingWith("zone", "delete archive")...)...)
		Expect(sectionText(s.get("/"), "plans")).To(containAll("delete archive", "Show 2 more groups"))
		Expect(sectionText(s.get("/?state=awaiting-approval"), "plans")).To(And(ContainSubstring("bucket9"), Not(ContainSubstring("more groups"))))
	})

	It("are approved as they were shown, and those that have gone meanwhile are named", func(ctx context.Context) {
		form := url.Values{"plans": {firstMatch(openGroup(""), `name="plans" value="([^"]*)"`)}}
		replaced := fleetStack("us")
		Expect(s.Get(ctx, client.ObjectKeyFromObject(replaced), replaced)).To(Succeed())
		replaced.Status.PendingPlan.ID = "newer"
		Expect(s.Update(ctx, replaced)).To(Succeed())
		Expect(s.Delete(ctx, fleetStack("za"))).To(Succeed())
		for _, object := range waitingWith("late", "update logs") {
			Expect(s.Create(ctx, object)).To(Succeed())
		}

		Expect(screenText(s.follow(s.request(http.MethodPost, "/plans/approve", form)))).To(containAll(
			"Approved 2 of 4 plans.",
			"dev/us was not approved: the plan plan-us no longer waits (replaced meanwhile)",
			"dev/za was not approved: the Stack has been deleted meanwhile"))
		Expect(approved(ctx)).To(ConsistOf("plan-eu", "plan-uk"))
	})

	It("keep to the search from which the group was opened", func() {
		Expect(firstMatch(openGroup("?q=dev/u"), `name="plans" value="([^"]*)"`)).To(Equal("dev/uk/plan-uk dev/us/plan-us "))
	})

	It("offer no approval for a shape that no plan has", func() {
		Expect(s.get("/plans/0123")).To(And(ContainSubstring("No plan of this shape waits"), Not(ContainSubstring("data-action"))))
	})

	DescribeTable("stay as they are if the form is malformed", func(ctx context.Context, plans, says string) {
		answer := s.request(http.MethodPost, "/plans/approve", url.Values{"plans": {plans}})
		Expect(answer).To(And(HaveHTTPStatus(http.StatusConflict), HaveHTTPBody(ContainSubstring(says))))
		Expect(approved(ctx)).To(BeEmpty())
	},
		Entry("without plans", " ", "names no plan"),
		Entry("with a Stack but not its plan", "dev/eu/plan-eu dev/us/", "is not a namespace, a Stack and a plan"),
	)
})

var _ = Describe("A promotion chain", func() {
	var s site
	older, newer := strings.Repeat("a", 40), strings.Repeat("b", 40)
	BeforeEach(func() {
		soaking := following(v1.Gate{Stack: "canary", Soak: "30m"}, v1.Promotion{Passed: older, Waiting: newer, WaitsFor: "the soak"})
		s = newSite(
			fleetStack("staging", readyAt(newer)),
			fleetStack("canary", readyAt(newer), following(v1.Gate{Stack: "staging"}, v1.Promotion{Passed: newer})),
			fleetStack("eu", readyAt(older), soaking), fleetStack("us", readyAt(older), soaking),
			fleetStack("apart", readyAt(older)),
			fleetStack("stray", following(v1.Gate{Namespace: "other", Stack: "app"}, v1.Promotion{})),
		)
	})

	It("shows which commit is where, in order and whole, even if the search finds only one of its Stacks", func() {
		Expect(sectionText(s.get("/?q=dev/eu"), "promotion")).To(Equal("Promotion dev/staging ready bbbbbbbbbbbb deployed " +
			"dev/canary ready after staging bbbbbbbbbbbb deployed " +
			"dev/eu dev/us ready after canary + 30m aaaaaaaaaaaa deployed bbbbbbbbbbbb waits: the soak"))
	})

	It("is on the screen of each of its Stacks, and of no other", func() {
		Expect(sectionText(s.get("/stacks/dev/staging"), "promotion")).To(ContainSubstring("dev/eu dev/us"))
		Expect(sectionText(s.get("/stacks/dev/us"), "promotion")).To(MatchRegexp("dev/us ready .* dev/eu ready"))
		Expect(sectionText(s.get("/stacks/dev/apart"), "promotion")).To(BeEmpty())
	})

	It("says that a gate cannot be seen", func() {
		Expect(sectionText(s.get("/stacks/dev/stray"), "promotion")).To(ContainSubstring("other/app It does not exist, or you may not list it."))
	})
})

var _ = Describe("A namespace's view", func() {
	dev := func() client.Object { return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "dev"}} }
	suspend := func(s *v1.Stack) { s.Spec.Suspend = true }

	It("has the teardown, which the view of all namespaces has not", func() {
		s := newSite(dev(), fleetStack("app"))
		Expect(s.get("/?namespace=dev")).To(containAll(`action="/secret/namespaces/dev/teardown"`, "Tear down the whole namespace"))
		Expect(s.get("/")).NotTo(ContainSubstring("/teardown"))
		Expect(s.get("/?namespace=typo")).To(And(ContainSubstring("There is no namespace typo"), Not(ContainSubstring("/teardown"))))
	})

	It("says what holds a teardown, and counts a suspended destroy as needing attention", func() {
		s := newSite(dev(), fleetStack("app", beingDestroyed, suspend, destroySuspended))
		Expect(screenText(s.get("/?namespace=dev"))).To(containAll("The teardown is held app is suspended", "Finish the teardown", "Needs attention 1"))
	})

	It("finishes a teardown when no Stack is left", func(ctx context.Context) {
		s := newSite(dev())
		Expect(s.get("/?namespace=dev")).To(ContainSubstring("Finish the teardown"))
		asked := s.request(http.MethodPost, "/namespaces/dev/teardown", nil).Body.String()
		form := url.Values{"confirmed": {firstMatch(asked, `name="confirmed" value="(\w+)"`)}}
		Expect(s.follow(s.request(http.MethodPost, "/namespaces/dev/teardown", form))).To(ContainSubstring("The namespace dev is being deleted."))
		Expect(s.Get(ctx, client.ObjectKey{Name: "dev"}, dev())).To(MatchError(ContainSubstring("not found")))
	})
})
