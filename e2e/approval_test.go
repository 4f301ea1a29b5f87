package e2e_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/protocol"
)

func heldForApproval(stack *v1.Stack) { stack.Spec.Approval = v1.ApprovalManual }

// planAfter waits until a plan other than the given one, which may be nil, waits for approval.
func (w *world) planAfter(name string, old *v1.Plan) *v1.Plan {
	GinkgoHelper()
	return w.await(name, "awaiting approval of a new plan", func(stack *v1.Stack) bool {
		plan, settled := stack.Status.PendingPlan, stack.Status.Settled
		return settled != nil && settled.Outcome == v1.OutcomeAwaitingApproval && (old == nil || plan.ID != old.ID)
	}).Status.PendingPlan
}

func (w *world) planSecrets() string {
	GinkgoHelper()
	return w.kubectl("get", "secrets", "-l", v1.LabelComponent+"="+v1.ComponentPlan, "-o", "name")
}

// valueFromVolume is a program whose second item has a value that the operator cannot see change.
const valueFromVolume = `
variables:
  read: {fn::invoke: {function: "ledger:index:file", arguments: {path: /state/value}, return: value}}
resources:
  a: {type: "ledger:index:Item", properties: {name: a, value: fixed}}
  b: {type: "ledger:index:Item", properties: {name: b, value: "${read}"}, options: {dependsOn: ["${a}"]}}
`

var _ = Describe("manual approval", func() {
	It("holds an update and a destroy, but not a plan without changes", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(fixture.Secret("database", "password", "swordfish"))
		w.deploy("app", "configuration: {password: {type: String, secret: true}}\n"+fixture.Items("${password}", "a"), heldForApproval,
			func(s *v1.Stack) {
				s.Spec.SecretsRef = map[string]v1.ResourceRef{"password": fixture.FromSecret("database", "password")}
			})

		By("waiting with no pod and no failure")
		plan := w.planAfter("app", nil)
		Expect(w.waiting("app", v1.ReasonAwaitingApproval)).To(ContainSubstring(v1.AnnotationApprove + "=" + plan.ID))
		Expect(w.jobEnd(plan.Run)).To(Equal(batchv1.JobComplete))
		Expect(w.jobs("app")).To(ConsistOf(plan.Run))
		Expect(get[batchv1.Job](w, plan.Run).Labels).To(HaveKeyWithValue(v1.LabelOperation, "preview"))
		Expect(get[corev1.ConfigMap](w, plan.Run).Data[protocol.KeySummary]).To(MatchRegexp("`create` .* `a` .* planned"))
		saved := value(protocol.Unpack[protocol.SavedPlan](get[corev1.Secret](w, v1.PlanSecretName(plan.Run, 0)).Data[protocol.PlanKey]))
		Expect(string(saved.Plan)).To(And(ContainSubstring("ciphertext"), Not(ContainSubstring("swordfish"))))
		Expect(w.effects()).To(BeEmpty())

		By("carrying out the plan, with its secret, in a fresh pod")
		w.annotate("app", v1.AnnotationApprove, plan.ID)
		status := w.ready("app").Status
		Expect(status.Sequence).To(BeEquivalentTo(2))
		Expect(status.PendingPlan).To(BeNil())
		Expect(w.cloud()).To(ConsistOf("a=swordfish"))
		Eventually(ctx, w.planSecrets).Should(BeEmpty())

		By("not asking about a plan without changes")
		w.request("app")
		Expect(w.ready("app").Status.Sequence).To(BeEquivalentTo(4))

		By("asking about the destroy")
		w.deleteStack("app")
		plan = w.planAfter("app", plan)
		Expect(plan.Operation).To(Equal(v1.OperationDestroy))
		Expect(get[corev1.ConfigMap](w, plan.Run).Data[protocol.KeySummary]).To(And(
			ContainSubstring("the plan of a destroy"), MatchRegexp("`delete` .* `a` .* planned")))
		Expect(w.effects()).To(ConsistOf("create a"))
		w.annotate("app", v1.AnnotationApprove, plan.ID)
		w.gone("app")
		Expect(w.cloud()).To(BeEmpty())
	})

	It("touches nothing and asks again when the values or the changes have become different", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.State.Write(ctx, "value", []byte("one")))
		w.deploy("app", valueFromVolume, func(s *v1.Stack) { s.Spec.Refresh = true })
		applied := w.ready("app").Status.LastUpdate.Name
		approveInVain := func(plan *v1.Plan, why string) *v1.Plan {
			GinkgoHelper()
			w.annotate("app", v1.AnnotationApprove, plan.ID)
			next := w.planAfter("app", plan)
			stack := get[v1.Stack](w, "app")
			Expect(w.result(stack.RunName(v1.RunSequence(plan.Run) + 1))).To(And(
				HaveField("Reason", v1.ReasonPlanChanged), HaveField("Message", ContainSubstring(why))))
			Expect(stack.Status.LastUpdate.Name).To(Equal(applied), "a void plan is no failure")
			Expect(w.effects()).To(ConsistOf("create a", "create b"))
			return next
		}

		must(w.State.Write(ctx, "value", []byte("two")))
		edit(w, "app", heldForApproval)
		plan := w.planAfter("app", nil)
		must(w.State.Write(ctx, "value", []byte("three")))
		plan = approveInVain(plan, "violates plan")

		value(w.Ledger.Set(ctx, "a", "edited"))
		plan = approveInVain(plan, "the changes are now different")

		w.annotate("app", v1.AnnotationApprove, plan.ID)
		w.readyAfter("app", applied)
		Expect(w.cloud()).To(ConsistOf("a=fixed", "b=three"))
	})

	It("keeps a plan that is larger than one Secret", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		noise := make([]byte, protocol.MaxObjectBytes+1)
		value(rand.Read(noise))
		large := base64.StdEncoding.EncodeToString(noise)
		must(w.State.Write(ctx, "value", []byte(large)))
		w.deploy("app", valueFromVolume, heldForApproval)

		plan := w.planAfter("app", nil)
		Expect(plan.Parts).To(BeNumerically(">", 1))
		w.annotate("app", v1.AnnotationApprove, plan.ID)
		Expect(w.ready("app").Status.Sequence).To(BeEquivalentTo(2))
		Expect(w.cloud()).To(ConsistOf("a=fixed", HaveLen(len("b="+large))))
		Eventually(ctx, w.planSecrets).Should(BeEmpty())
	})
})
