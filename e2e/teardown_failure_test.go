package e2e_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
)

const abandonAdvice = v1.AnnotationAbandon + "=true"

var _ = Describe("teardown keeps the Stack", func() {
	It("that has a protected resource, until it is abandoned", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a")+"    options: {protect: true}\n", quickRetries)
		w.ready("app")

		w.deleteStack("app")
		Expect(w.stalled("app", v1.ReasonProtectedResource)).To(And(ContainSubstring("protected"), ContainSubstring(abandonAdvice)))
		Expect(w.jobs("app")).To(HaveLen(2), "a retry cannot help")

		w.annotate("app", v1.AnnotationAbandon, "true")
		w.gone("app")
		Expect(w.cloud()).To(ConsistOf("a=one"))
		Eventually(ctx, w.events).WithArguments("app").Should(ContainElement(
			"Abandoned: The Stack goes without a destroy. Its resources are left in stack dev of project app in file:///state."))
		must(w.Ledger.Remove(ctx, "a"))
		w.tornDown("app")
	})

	It("whose destroy is interrupted, although Pulumi then exits with 0", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a", "b"), quickRetries, func(s *v1.Stack) { s.Spec.OnEviction = v1.EvictionCancel })
		w.ready("app")
		w.hold(ledger.Delete, "b")
		w.deleteStack("app")
		pod, interrupted := w.started(ledger.Delete, "b"), w.currentRun("app")
		w.annotate("app", v1.AnnotationSuspend, "true") // keeps the retry back

		w.cancelling(func() { w.remove(&corev1.Pod{ObjectMeta: named(pod)}) })
		w.release(ledger.Delete, "b")
		Expect(w.jobEnd(interrupted)).To(Equal(batchv1.JobFailed))
		w.waiting("app", v1.ReasonSuspended)
		Expect(get[v1.Stack](w, "app").Status.LastUpdate.Reason).To(Equal(v1.ReasonEvicted))
		Expect(w.cloud()).To(ConsistOf("a=one"))

		w.annotate("app", v1.AnnotationSuspend, "false")
		w.tornDown("app")
	})

	It("that has a pending create, until the user answers for it", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.Ledger.Crash(ctx, ledger.Create, "b", ledger.ProviderExits))
		w.deploy("app", fixture.Items("one", "a", "b"))
		w.stalled("app", v1.ReasonPendingOperations)

		w.deleteStack("app")
		Expect(w.stalled("app", v1.ReasonPendingOperations)).To(And(ContainSubstring("Item::b"), ContainSubstring(abandonAdvice)))
		items := value(w.Ledger.Items(ctx))
		Expect(items).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b")))

		pending := get[v1.Stack](w, "app").Status.PendingOperations[0]
		answer := value(json.Marshal(v1.Resolution{Run: pending.Run, Import: map[string]string{pending.URN: items[1].ID}}))
		w.annotate("app", v1.AnnotationResolvePending, string(answer))
		w.tornDown("app")
	})

	It("whose Secret and ServiceAccount got past the guard, until they are back", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(&corev1.ServiceAccount{ObjectMeta: named("deployer")})
		w.deploy("app", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.ServiceAccountName = "deployer" })
		w.ready("app")
		w.kubectl("annotate", "secret/passphrase", "serviceaccount/deployer", v1.AnnotationRelease+"=true")
		w.kubectl("delete", "secret/passphrase", "serviceaccount/deployer")

		w.deleteStack("app")
		Expect(w.stalled("app", v1.ReasonSpecInvalid)).To(And(ContainSubstring(`Secret "passphrase"`), ContainSubstring(abandonAdvice)))
		w.create(fixture.PassphraseObject())
		Expect(w.stalled("app", v1.ReasonPodCannotStart)).To(And(ContainSubstring(`"deployer" not found`), ContainSubstring(abandonAdvice)))
		w.create(&corev1.ServiceAccount{ObjectMeta: named("deployer")})
		w.tornDown("app")
	})

	It("in a namespace that is terminating all the same, and names the way to its destroy", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		onlyInBucket := withPod(func(pod *corev1.PodSpec) { *pod = corev1.PodSpec{} })
		w.deploy("app", fixture.Items("one", "a"), w.stateInBucket, onlyInBucket)
		w.ready("app")
		w.kubectl("annotate", "namespace", w.Name, v1.AnnotationRelease+"=true")
		w.kubectl("delete", "namespace", w.Name, "--wait=false")

		teardown := w.printed("app", v1.ReasonNamespaceGoing, "stackjob teardown")
		w.follow("app", v1.ReasonNamespaceGoing, "stackjob abandon")
		w.namespaceGone()
		Expect(w.cloud()).To(ConsistOf("a=one"))

		w.kubectl("create", "namespace", w.Name)
		w.create(fixture.PassphraseObject())
		w.deploy("app", fixture.Items("one", "a"), w.stateInBucket, onlyInBucket)
		w.ready("app")
		w.typeIn(teardown)
		Expect(w.effects()).To(HaveExactElements("create a", "delete a"))
	})
})
