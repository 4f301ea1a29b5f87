package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("what Pulumi calls a success", func() {
	It("does not end a deletion while the state has resources", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a", "b"))
		w.ready("app")
		w.annotate("app", v1.AnnotationSuspend, "true")
		edit(w, "app", func(stack *v1.Stack) {
			stack.Spec.UpdateTemplate = &v1.UpdateTemplate{Spec: &v1.UpdateSpec{Target: []string{"urn:pulumi:dev::app::ledger:index:Item::b"}}}
		})
		w.deleteStack("app")
		w.annotate("app", v1.AnnotationSuspend, "false")

		Expect(w.stalled("app", v1.ReasonDestroyIncomplete)).To(ContainSubstring("ledger:index:Item::a"))
		Expect(w.jobEnd(get[v1.Stack](w, "app").Status.LastUpdate.Name)).To(Equal(batchv1.JobFailed))
		Expect(w.cloud()).To(ConsistOf("a=one"))

		w.follow("app", v1.ReasonDestroyIncomplete, "kubectl edit stack", "/^  updateTemplate:/,+3d")
		w.gone("app")
		Expect(w.cloud()).To(BeEmpty())
	})

	It("stays one when an output fits nowhere, and says what is cut", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.State.Write(ctx, "big", []byte(strings.Repeat("x", 2<<20))))
		w.deploy("app", "outputs: {big: {fn::readFile: /state/big}, small: fits}")
		run := w.ready("app").Status.LastUpdate.Name
		w.condition("app", v1.ConditionOutputsStale, v1.ReasonOutputsTooLarge)
		Expect(w.result(run).Cut).To(ContainElement(protocol.KeyOutputs))
		Expect(get[corev1.ConfigMap](w, run).Data[protocol.KeyOutputs]).To(MatchJSON(`{"big": "[cut]", "small": "fits"}`))
		Expect(get[corev1.Secret](w, "app-outputs").Data).To(Equal(map[string][]byte{"small": []byte("fits")}))
	})
})
