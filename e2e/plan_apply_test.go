package e2e_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/nodejs"
	"github.com/stackjob/stackjob/internal/protocol"
)

func onlyIfDestructive(stack *v1.Stack) { stack.Spec.Approval = v1.ApprovalDestructive }

// engineStart is the line that Pulumi prints each time that it runs the program.
var engineStart = regexp.MustCompile(`(?m)^(Previewing update|Updating) \(`)

// programRuns counts how often these runs have run the program.
func (w *world) programRuns(runs ...string) (count int) {
	GinkgoHelper()
	for _, run := range runs {
		count += len(engineStart.FindAllString(w.loggedBy(run), -1))
	}
	return count
}

// labelledAs waits until a run's Job and ConfigMap both say that it is this.
func (w *world) labelledAs(run string, purpose v1.Purpose, operation v1.Operation) {
	GinkgoHelper()
	want := And(HaveKeyWithValue(v1.LabelPurpose, string(purpose)), HaveKeyWithValue(v1.LabelOperation, string(operation)))
	Expect(w.result(run).Operation).To(Equal(operation))
	Expect(get[corev1.ConfigMap](w, run).Labels).To(want)
	Eventually(w.ctx, func() map[string]string { return get[batchv1.Job](w, run).Labels }).Should(want)
}

// fatesOf lists how far each change of a run has got.
func (w *world) fatesOf(run string) (fates []string) {
	GinkgoHelper()
	w.result(run)
	steps := value(protocol.ParseChanges(get[corev1.ConfigMap](w, run).Data[protocol.KeyChanges])).Steps
	for _, change := range protocol.WithoutReplacementHalves(protocol.AsChanges(steps)) {
		fates = append(fates, change.Op+" "+change.Name+": "+change.State.Words())
	}
	return fates
}

// changingValue is a program in which b has another value in every run, as with a timestamp.
const changingValue = `
variables:
  now: {fn::invoke: {function: "ledger:index:file", arguments: {path: /proc/sys/kernel/random/uuid}, return: value}}
resources:
  a: {type: "ledger:index:Item", properties: {name: a, value: fixed}}
  b: {type: "ledger:index:Item", properties: {name: b, value: "${now}"}, options: {dependsOn: ["${a}"]}}
`

// insideApply makes the item NAME-child inside apply(), so a preview that creates NAME does not see it.
const insideApply = `import * as pulumi from "@pulumi/pulumi";
class Item extends pulumi.CustomResource {}
const item = (name: string) => new Item("ledger:index:Item", name, { name, value: "one" }, { version: "0.1.0" });
item(%[1]q).id.apply(() => item(%[1]q + "-child"));
`

var _ = Describe("an approved plan", func() {
	It("shows its values, and is applied by three runs of a program that outputs a whole resource", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		program := func(a, b string) string {
			return "resources:\n" +
				"  a: {type: 'ledger:index:Item', properties: {name: a, value: " + a + "}}\n" +
				"  b: {type: 'ledger:index:Item', properties: {name: b, value: " + b + "}}\n" +
				"outputs: {item: '${a}'}\n"
		}
		p.deploy("app", program("one", "swordfish"), heldForApproval)
		plan := p.planAfter("app", nil)
		Expect(plan.Changes).To(Equal(map[string]int32{"create": 2, protocol.OpOutputs: 1}), "the stack's own resource is not counted")
		Expect(p.programRuns(plan.Run, p.carryOut(plan))).To(Equal(3))

		p.setProgram("app", program("two", "{fn::secret: marlin}"))
		plan = p.planAfter("app", plan)
		Expect(p.types(0, "diff app")).To(And(ContainSubstring(`~ value: "one" => "two"`), ContainSubstring("~ value: [secret] => [secret]")))
		logbook := get[corev1.ConfigMap](p.world, plan.Run).Data
		Expect(logbook[protocol.KeyChanges]).NotTo(MatchRegexp("swordfish|marlin"))
		Expect(logbook[protocol.KeySummary] + p.types(0, "diff app -o markdown")).NotTo(ContainSubstring("two"))

		edit(p.world, "app", func(s *v1.Stack) {
			s.Spec.ValuesInComments = true
			s.Spec.UpdateTemplate = &v1.UpdateTemplate{Spec: &v1.UpdateSpec{Replace: []string{"urn:pulumi:dev::app::ledger:index:Item::a"}}}
		})
		plan = p.planAfter("app", plan)
		Expect(p.types(0, "diff app")).To(And(ContainSubstring("Its replacement was asked for."), Not(ContainSubstring("cannot change in place"))))
		Expect(get[corev1.ConfigMap](p.world, plan.Run).Data[protocol.KeySummary]).To(ContainSubstring(`"one" => "two"`))
		Expect(p.types(0, "diff app -o markdown")).To(ContainSubstring(`"one" => "two"`))
		p.carryOut(plan)
		Expect(p.cloud()).To(ConsistOf("a=two", "b=marlin"))
	})

	It("names a value that differs in each run, and is applied by its steps", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", changingValue, heldForApproval)
		plan := p.planAfter("app", nil)
		p.annotate("app", v1.AnnotationApprove, plan.ID)
		plan = p.planAfter("app", plan)
		Expect(p.waiting("app", v1.ReasonAwaitingApproval)).To(And(
			ContainSubstring("The property value of b (ledger:index:Item)"), ContainSubstring("--steps"), ContainSubstring("planMatch: Steps")))
		Expect(p.effects()).To(BeEmpty())

		p.types(0, "approve app "+plan.ID+" --steps --wait")
		Expect(p.effects()).To(HaveExactElements("create a", "create b"))
		Expect(p.programRuns(plan.Run, p.ready("app").Status.LastUpdate.Name)).To(Equal(3))
	})

	It("stops at a resource made inside apply(), and goes on by itself under Steps and Destructive", teardownTimeout, early, func(ctx context.Context) {
		w := newWorld(ctx)
		repo := w.newNodeRepo("app")
		declare := func(name string) {
			repo.Files[nodejs.Dir("app")+"/index.ts"] = fmt.Sprintf(insideApply, name)
			repo.push()
		}
		declare("a")
		w.create(repo.stack("app", heldForApproval, quickRetries))
		first := w.planAfter("app", nil)
		w.annotate("app", v1.AnnotationApprove, first.ID)
		rest := w.planAfter("app", first)
		Expect(w.waiting("app", v1.ReasonAwaitingApproval)).To(And(
			HavePrefix("The up (create 1)"), ContainSubstring("stopped halfway (done: create 1)"), ContainSubstring("could not foresee")))
		Expect(get[v1.Stack](w, "app").Status.LastUpdate.Reason).To(Equal(v1.ReasonPlanIncomplete))
		w.annotate("app", v1.AnnotationApprove, rest.ID)
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one", "a-child=one"))

		for name, change := range map[string]func(*v1.Stack){
			"b": func(s *v1.Stack) { s.Spec.Approval, s.Spec.PlanMatch = v1.ApprovalManual, v1.PlanMatchSteps },
			"c": func(s *v1.Stack) { s.Spec.Approval, s.Spec.PlanMatch = v1.ApprovalDestructive, v1.PlanMatchValues },
		} {
			By("finishing the deletes that were approved, with one approval")
			declare(name)
			edit(w, "app", change)
			rest = w.planAfter("app", rest)
			Expect(rest.Changes).To(Equal(map[string]int32{"create": 1, "delete": 2}))
			Expect(w.result(w.carryOut(rest)).Changes).To(And(HaveKeyWithValue("create", int32(2)), HaveKeyWithValue("delete", int32(2))))
			Expect(w.cloud()).To(ConsistOf(name+"=one", name+"-child=one"))
		}
	})
})

var _ = Describe("a plan under Destructive", func() {
	It("is applied by the Job that makes it, unless it needs a person", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", changingValue, onlyIfDestructive)
		run := w.ready("app").Status.LastUpdate.Name
		Expect(w.jobs("app")).To(ConsistOf(run))
		Expect(w.programRuns(run)).To(Equal(2))
		w.labelledAs(run, v1.PurposeApply, v1.OperationUp)

		w.setProgram("app", fixture.Items("fixed", "a"))
		plan := w.planAfter("app", nil)
		Expect(w.jobs("app")).To(ConsistOf(run, plan.Run))
		w.labelledAs(plan.Run, v1.PurposePlan, v1.OperationPreview)
		Expect(get[v1.Stack](w, "app").Status.LastUpdate.Name).To(Equal(run))
		Expect(w.effects()).To(HaveExactElements("create a", "create b"))
		Expect(w.programRuns(plan.Run, w.carryOut(plan))).To(Equal(3))
		Expect(w.cloud()).To(ConsistOf("a=fixed"))
	})

	It("says what is done, has failed and is not done after a provider's error", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.Ledger.Fail(ctx, ledger.Create, "b", "out of stock"))
		w.deploy("app", fixture.Items("one", "a", "b", "c"), onlyIfDestructive)
		run := w.firstFailure("app").Name
		w.annotate("app", v1.AnnotationAbandon, "true")
		Expect(w.fatesOf(run)).To(ConsistOf("create a: done", "create b: failed", "create c: not done"))
		Expect(w.result(run).DescribeChanges()).To(Equal("done: create 1; 1 failed, 1 not done"))
	})

	It("says what is done, half done, not done and unknown after a kill", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a", "b", "c"), onlyIfDestructive, killable)
		w.ready("app")
		w.hold(ledger.Update, "c")
		w.setProgram("app", strings.Replace(fixture.Items("two", "a", "b", "c", "d"), "name: b", "name: other", 1))
		w.annotate("app", v1.AnnotationApprove, w.planAfter("app", nil).ID)
		w.started(ledger.Update, "c")
		run := w.currentRun("app")
		Eventually(ctx, func() string { return get[corev1.ConfigMap](w, run).Data[protocol.KeyProgress] }).Should(
			MatchRegexp(`"state":"started","urn":"[^"]*::c"`))
		w.annotate("app", v1.AnnotationSuspend, "true")
		w.crashIn(ledger.Update, "c", ledger.KillPod)

		Expect(w.fatesOf(run)).To(ConsistOf("update a: done", "replace b: half done", "update c: unknown", "create d: not done"))
		Expect(w.result(run).DescribeChanges()).To(Equal("done: update 1; 1 half done, 1 not done, 1 unknown"))
		w.annotate("app", v1.AnnotationAbandon, "true")
	})
})
