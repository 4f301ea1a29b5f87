package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
)

const urnOfB = "urn:pulumi:dev::app::ledger:index:Item::b"

// askedAbout waits until the Stack app asks whether a run's create took effect.
func (w *world) askedAbout(run, urn string) {
	GinkgoHelper()
	stack := w.await("app", "asking about run "+run, func(stack *v1.Stack) bool {
		creates := stack.Status.PendingCreates()
		return len(creates) > 0 && creates[0].Run == run && stack.Status.CurrentUpdate == nil
	})
	Expect(stack.Status.PendingOperations).To(ConsistOf(HaveField("URN", urn)))
	Expect(w.stalled("app", v1.ReasonPendingOperations)).To(And(
		ContainSubstring(urn), ContainSubstring(v1.AnnotationResolvePending), ContainSubstring(run)))
}

func (w *world) answerImport(run, urn, id string) {
	GinkgoHelper()
	w.annotate("app", v1.AnnotationResolvePending, string(value(json.Marshal(v1.Resolution{Run: run, Import: map[string]string{urn: id}}))))
}

func (w *world) answerDiscard(run, urn string) {
	GinkgoHelper()
	w.annotate("app", v1.AnnotationResolvePending, string(value(json.Marshal(v1.Resolution{Run: run, Discard: []string{urn}}))))
}

// newestItemID is what a user finds by looking into the cloud.
func (w *world) newestItemID() string {
	GinkgoHelper()
	items := value(w.Ledger.Items(w.ctx))
	return items[len(items)-1].ID
}

var _ = Describe("an interrupted create", func() {
	It("is never repeated, and is imported under its parent and provider once the ID is right", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.crashIn(ledger.Create, "b", ledger.KillCLI)
		const urn = "urn:pulumi:dev::app::ledger:index:Item$ledger:index:Item::b"
		w.deploy("app", `
resources:
  explicit: {type: pulumi:providers:ledger}
  a: {type: ledger:index:Item, properties: {name: a, value: one}}
  b: {type: ledger:index:Item, properties: {name: b, value: one}, options: {parent: "${a}", provider: "${explicit}"}}
  c: {type: ledger:index:Item, properties: {name: c, value: "${b.value}"}}
`)
		stack := get[v1.Stack](w, "app")
		w.answerDiscard("an-earlier-run", urn)
		w.askedAbout(stack.RunName(2), urn)

		w.answerImport(stack.RunName(2), urn, "no-such-item")
		Expect(w.result(stack.RunName(3))).To(And(HaveField("Reason", v1.ReasonPendingOperations), HaveField("Message", And(
			ContainSubstring("cannot be imported with the ID no-such-item"), ContainSubstring("does not exist")))))
		Expect(w.effects()).To(HaveExactElements("create a", "create b"))

		w.answerImport(stack.RunName(2), urn, w.newestItemID())
		Expect(w.ready("app").Status.PendingOperations).To(BeEmpty())
		Expect(w.cloud()).To(ConsistOf("a=one", "b=one", "c=one"))
		Expect(w.effects()).To(HaveExactElements("create a", "create b", "create c"))
		Expect(w.State.Read(ctx, ".pulumi/stacks/app/dev.json")).NotTo(Or(ContainSubstring("pending_operations"), ContainSubstring(`"protect"`)))
	})

	It("and another beside it are answered whole or not at all, and no import is deleted", specTimeout, early, func(ctx context.Context) {
		p := newPerson(ctx)
		p.hold(ledger.Create, "a")
		p.hold(ledger.Create, "gate")
		p.crashIn(ledger.Create, "b", ledger.KillCLI)
		p.deploy("app", "resources:\n"+itemWith("a", "")+itemWith("gate", "")+itemWith("b", `dependsOn: ["${gate}"]`), quickRetries)
		p.started(ledger.Create, "a")
		p.release(ledger.Create, "gate")
		p.stalled("app", v1.ReasonPendingOperations)
		p.release(ledger.Create, "a")
		edit(p.world, "app", func(stack *v1.Stack) { stack.Spec.RetryMaxBackoffDurationSeconds = 0 })
		id := map[string]string{}
		for _, item := range value(p.Ledger.Items(ctx)) {
			id[item.Name] = item.ID
		}
		refused := func(why, answer string) {
			GinkgoHelper()
			stack := p.await("app", "at rest", func(stack *v1.Stack) bool { return stack.Status.CurrentUpdate == nil })
			p.types(0, "resolve app --yes "+answer)
			Expect(p.result(stack.RunName(stack.Status.Sequence + 1)).Message).To(ContainSubstring(why))
			p.await("app", "past that run", func(now *v1.Stack) bool {
				return now.Status.Sequence > stack.Status.Sequence && now.Status.CurrentUpdate == nil
			})
			Expect(p.inState()).To(ConsistOf("gate"))
		}
		for _, wrong := range []string{"a=" + id["a"] + " --import b=no-such-item", "b=" + id["b"] + " --import a=no-such-item"} {
			refused("cannot be imported with the ID no-such-item", "--import "+wrong)
		}
		swapped := "--import a=" + id["b"] + " --import b=" + id["a"]
		refused("replace "+itemURN+"a (ID "+id["b"]+")", swapped)

		By("the same answer again, and then the right one")
		Expect(p.does(2, "resolve app "+swapped)).To(ContainSubstring("--allow-delete"))
		must(p.Ledger.Remove(ctx, "a"))
		p.does(0, "resolve app --discard a --import b="+id["b"])
		Expect(p.cloud()).To(ConsistOf("a=one", "gate=one", "b=one"))
		Expect(p.effects()).To(ConsistOf("create a", "create gate", "create b", "create a"))
	})

	It("of a replacement whose predecessor is gone is imported too, without showing what was read", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		program := func(name string) string {
			return "resources: {b: {type: ledger:index:Item, properties: {name: " + name + ", value: {fn::secret: hush}}, options: {deleteBeforeReplace: true}}}"
		}
		w.deploy("app", program("old"), quickRetries)
		stack := w.ready("app")
		w.crashIn(ledger.Create, "new", ledger.KillCLI)
		w.setProgram("app", program("new"))
		w.askedAbout(stack.RunName(3), urnOfB)

		By("a wrong ID, which leaves the state as it was")
		w.answerImport(stack.RunName(3), urnOfB, "no-such-item")
		Expect(w.result(stack.RunName(4)).Reason).To(Equal(v1.ReasonPendingOperations))
		Expect(w.State.Read(ctx, ".pulumi/stacks/app/dev.json")).NotTo(ContainSubstring("replaced-in"))

		w.answerImport(stack.RunName(3), urnOfB, w.newestItemID())
		Expect(w.loggedBy(w.readyAfter("app", stack.RunName(1)).Status.LastUpdate.Name)).To(And(ContainSubstring("importing"), Not(ContainSubstring("hush"))))
		Expect(w.cloud()).To(ConsistOf("new=hush"))
		w.deleteStack("app")
		w.gone("app")
		Expect(w.effects()).To(HaveExactElements("create old", "delete old", "create new", "delete new"))
	})

	It("holds up a deletion until it is discarded", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.hold(ledger.Create, "b")
		w.deploy("app", fixture.Items("one", "a", "b"), quickRetries, killable)
		stack := get[v1.Stack](w, "app")
		w.started(ledger.Create, "b")
		w.deleteStack("app")
		w.crashIn(ledger.Create, "b", ledger.KillPod)

		w.askedAbout(stack.RunName(2), urnOfB)
		Expect(w.stalled("app", v1.ReasonPendingOperations)).To(ContainSubstring(v1.AnnotationAbandon))
		Expect(w.jobEnd(stack.RunName(2))).To(Equal(batchv1.JobFailed))

		must(w.Ledger.Remove(ctx, "b"))
		w.answerDiscard(stack.RunName(2), urnOfB)
		w.gone("app")
		Expect(w.cloud()).To(BeEmpty())
		Expect(w.effects()).To(HaveExactElements("create a", "create b", "delete a"))
	})
})

var _ = Describe("a provider that dies", func() {
	It("is reported with its panic, and what it was doing is recovered", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.crashIn(ledger.Create, "b", ledger.ProviderPanics)
		w.deploy("app", fixture.Items("one", "a", "b"), quickRetries)
		stack := get[v1.Stack](w, "app")
		Expect(w.result(stack.RunName(1))).To(And(HaveField("Reason", v1.ReasonProviderCrashed), HaveField("Message", And(
			ContainSubstring("panic: the ledger provider was told to panic"), ContainSubstring("crash.go")))))
		w.askedAbout(stack.RunName(1), urnOfB)

		By("creating again after a discard, which does not answer for the next crash")
		must(w.Ledger.Remove(ctx, "b"))
		w.crashIn(ledger.Create, "b", ledger.ProviderExits)
		w.answerDiscard(stack.RunName(1), urnOfB)
		Expect(w.result(stack.RunName(2)).Reason).To(Equal(v1.ReasonProviderCrashed))
		w.askedAbout(stack.RunName(2), urnOfB)

		By("importing, and then crashing in an update that the cloud carried out")
		id := w.newestItemID()
		value(w.Ledger.Set(ctx, "b", "half-made"))
		w.hold(ledger.Update, "b")
		w.answerImport(stack.RunName(2), urnOfB, id)
		w.started(ledger.Update, "b")
		value(w.Ledger.Set(ctx, "b", "one"))
		w.crashIn(ledger.Update, "b", ledger.ProviderExits)
		Expect(w.result(stack.RunName(3)).Reason).To(Equal(v1.ReasonProviderCrashed))

		Expect(w.ready("app").Status.PendingOperations).To(BeEmpty())
		Expect(w.cloud()).To(ConsistOf("a=one", "b=one"))
		Expect(w.effects()).To(HaveExactElements("create a", "create b", "create b", "update b"))
	})

	It("while it only checks a resource is reported, and asks nothing", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.crashIn(ledger.Check, "a", ledger.ProviderExits)
		w.deploy("app", fixture.Items("one", "a"), quickRetries)
		result := w.result(get[v1.Stack](w, "app").RunName(1))
		Expect(result.Reason).To(Equal(v1.ReasonProviderCrashed), result.Message)
		w.ready("app")
		Expect(w.effects()).To(HaveExactElements("create a"))
	})

	It("under many creates at once has every one of them asked about", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		const count = 30 // more than the errors that a result quotes
		var program strings.Builder
		program.WriteString("resources:\n")
		for i := range count {
			fmt.Fprintf(&program, "  i%d: {type: ledger:index:Item, properties: {name: i%[1]d}}\n", i)
		}
		w.hold(ledger.Create, ledger.AnyItem)
		w.deploy("app", program.String(), func(stack *v1.Stack) {
			stack.Spec.UpdateTemplate = &v1.UpdateTemplate{Spec: &v1.UpdateSpec{Parallel: count}}
		})
		value(w.Ledger.AwaitNth(ctx, count, ledger.Create, ledger.Start, ledger.AnyItem))
		w.crashIn(ledger.Create, "i0", ledger.ProviderPanics)

		Expect(w.stalled("app", v1.ReasonPendingOperations)).To(HavePrefix("30 create(s)"))
		Expect(get[v1.Stack](w, "app").Status.PendingOperations).To(HaveLen(count))
	})
})
