package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

var _ = Describe("onDrift: Repair", func() {
	It("puts back what has changed or gone, once its plan is approved", specTimeout, func(ctx context.Context) {
		p := newPerson(ctx)
		p.deploy("app", fixture.Items("one", "a"), heldForApproval, func(s *v1.Stack) {
			s.Spec.DriftCheckInterval, s.Spec.OnDrift = "1000h", v1.DriftRepair
		})
		first := p.planAfter("app", nil)
		p.carryOut(first)
		value(p.Ledger.Set(ctx, "a", "edited"))
		p.editStatus("app", func(status *v1.StackStatus) {
			status.NextDriftCheck = &metav1.Time{Time: status.LastUpdate.LastResyncTime.Time}
		})
		p.annotate("app", "stackjob.io/poke", "now")

		plan := p.planAfter("app", first)
		Expect(p.types(0, "diff app")).To(ContainSubstring(`"edited" => "one"`))
		Expect(p.cloud()).To(ConsistOf("a=edited"))
		p.carryOut(plan)
		Expect(p.cloud()).To(ConsistOf("a=one"))
		p.condition("app", v1.ConditionDrifted, v1.ReasonNoDrift)
	})
})

var _ = Describe("spec.exports", func() {
	It("are written by the time the Stack is Ready, follow the outputs, and go with the spec or the Stack", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		program := func(host string) string { return "outputs: {db host: " + host + ", password: {fn::secret: swordfish}}" }
		w.create(&corev1.ConfigMap{ObjectMeta: named("theirs"), Data: map[string]string{"own": "1"}})
		host := map[string]string{"HOST": "db host"}
		w.deploy("app", program("north"), func(s *v1.Stack) {
			s.Spec.Exports = []v1.Export{
				{Kind: "Secret", Name: "db", Keys: map[string]string{"PASSWORD": "password"}},
				{Kind: "ConfigMap", Name: "db", Keys: host, Labels: map[string]string{"tier": "db"}},
				{Kind: "ConfigMap", Name: "leak", Keys: map[string]string{"PASSWORD": "password"}},
				{Kind: "ConfigMap", Name: "theirs", Keys: host},
			}
		})
		first := w.ready("app").Status.LastUpdate.Name
		Expect(get[corev1.Secret](w, "db").Data).To(Equal(map[string][]byte{"PASSWORD": []byte("swordfish")}))
		Expect(get[corev1.ConfigMap](w, "db")).To(And(HaveField("Data", HaveKeyWithValue("HOST", "north")), HaveField("Labels", HaveKey("tier"))))
		Expect(w.condition("app", v1.ConditionExportsFailing, v1.ReasonSecretOutput)).To(ContainSubstring("theirs is someone else's"))
		Expect(w.existing("configmap/leak")).To(BeEmpty())

		w.remove(get[corev1.Secret](w, "db"))
		Eventually(ctx, w.existing).WithArguments("secret/db").ShouldNot(BeEmpty())
		w.setProgram("app", program("south"))
		w.readyAfter("app", first)
		Expect(get[corev1.ConfigMap](w, "db").Data).To(Equal(map[string]string{"HOST": "south"}))

		edit(w, "app", func(s *v1.Stack) {
			s.Spec.Exports, s.Spec.DestroyOnFinalize, s.Spec.Suspend = s.Spec.Exports[:1], false, true
		})
		Eventually(ctx, w.existing).WithArguments("configmap/db").Should(BeEmpty())
		w.deleteStack("app")
		Eventually(ctx, w.existing).WithArguments("secret/db").Should(BeEmpty())
		Expect(get[corev1.ConfigMap](w, "theirs").Data).To(Equal(map[string]string{"own": "1"}))
	})
})
