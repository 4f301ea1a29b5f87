package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

// keepConfigMaps is a policy for the namespace of its name.
const keepConfigMaps = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]
  validations: [{expression: "false", message: ConfigMaps are kept for the auditors}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

var _ = Describe("a Stack that is held up by the API server", func() {
	It("names the policy that refuses its clean-up, and goes when it is abandoned", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.AllowOperatorError("kept for the auditors")
		lift := func(ctx context.Context) {
			value(w.Kubectl(ctx, "delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", w.Name, "--ignore-not-found"))
		}
		DeferCleanup(lift)
		must(w.Apply(ctx, fmt.Sprintf(keepConfigMaps, w.Name)))
		w.deploy("app", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.DestroyOnFinalize = false })
		logbook := &corev1.ConfigMap{ObjectMeta: named(w.ready("app").Status.LastUpdate.Name)}
		Eventually(ctx, func() error { return w.Client.Delete(ctx, logbook, client.DryRunAll) }).Should(MatchError(ContainSubstring("auditors")))

		// The logbook of a pod that has not ended is left for later, and holds nothing up.
		Eventually(ctx, w.pods).WithArguments(logbook.Name).Should(ConsistOf(HaveField("Finalizers", BeEmpty())))
		w.deleteStack("app")
		complaint := w.stalled("app", v1.ReasonRequestFailed)
		Expect(complaint).To(And(ContainSubstring("deleting the ConfigMap "+logbook.Name), ContainSubstring("kept for the auditors")))
		w.follow("app", v1.ReasonRequestFailed, "stackjob abandon")
		w.gone("app")
		Expect(w.effects()).To(ConsistOf("create a"))

		lift(ctx)
		Eventually(ctx, func() error { _, err := find[corev1.ConfigMap](w, logbook.Name); return err }).Should(MatchError(ContainSubstring("not found")))
	})
})
