package controllers_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("An export", func() {
	exportsNumber := func(stack *v1.Stack) {
		stack.Spec.Exports = []v1.Export{{Kind: "ConfigMap", Name: "export", Keys: map[string]string{"number": "number"}}}
	}
	// countRuns has each run put its number into the Stack's outputs.
	countRuns := func(w *world) {
		w.garble = func(logbook *corev1.ConfigMap) {
			stack := v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: logbook.Annotations[v1.AnnotationStack]}}
			const outputs = `{"metadata":{"annotations":{%q:"[]"}},"stringData":{"number":"%d"}}`
			if secret := (&corev1.Secret{ObjectMeta: w.named(stack.OutputsSecretName())}); reread(secret) {
				patch(secret, fmt.Sprintf(outputs, v1.AnnotationSecretOutputs, v1.RunSequence(logbook.Name)))
			}
		}
	}

	It("that its own Stack reads does not keep the Stack running for ever", func() {
		w := newWorld()
		countRuns(w)
		startOperator(w.options(), faithful)
		stack := w.stack("app", exportsNumber)
		w.await(stack, "Ready")
		patch(stack, `{"spec":{"configRef":{"number":{"name":"export","key":"number"}}}}`)
		w.await(stack, v1.ReasonInputKeepsChanging)
		Expect(says(stack, v1.ConditionStalled)).To(ContainSubstring("the ConfigMap export"))
	})

	It("says that it cannot be written while its Stack is not Ready", func() {
		w := newWorld()
		countRuns(w)
		o := startOperator(w.options(), faithful)
		stack := w.stack("app")
		w.await(stack, "Ready")
		o.refuse("create ConfigMap")
		patch(stack, `{"spec":{"suspend":true,"exports":[{"kind":"ConfigMap","name":"export","keys":{"number":"number"}}]}}`)
		Eventually(func() string { reread(stack); return fmt.Sprint(stack.Status.Conditions) }).Should(ContainSubstring("export cannot be changed"))
	})

	It("is passed on to a Stack that takes the state over, and goes with that", func() {
		w := newWorld()
		countRuns(w)
		w.stateAfter = &protocol.SeenState{Contents: protocol.HasResources, Identity: "one"}
		startOperator(w.options(), faithful)
		old := w.stack("old", exportsNumber)
		w.await(old, "Ready")
		export := &corev1.ConfigMap{ObjectMeta: w.named("export")}
		Eventually(func() bool { return reread(export) }).Should(BeTrue())
		Expect(export.OwnerReferences).To(BeEmpty(), "an uninstall would remove it")
		first := export.UID

		renamed := w.stack("renamed", exportsNumber)
		w.await(renamed, "Ready")
		remove(old)
		Eventually(func() bool { w.play(); return reread(old) }).Should(BeFalse())
		Expect(reread(export)).To(BeTrue())
		Expect(export.UID).To(Equal(first))
		Expect(export.Labels).To(HaveKeyWithValue(v1.LabelExportOf, "renamed"))

		remove(renamed)
		Eventually(func() bool { w.play(); return reread(export) }).Should(BeFalse())
	})
})
