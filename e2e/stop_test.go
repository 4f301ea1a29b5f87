package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/protocol"
)

// stopsCleanly waits until Pulumi has been told to stop, and lets the call in flight end. It expects
// that this was the pod's last call, after one SIGINT, and that the run failed for the reason and left no lock.
func (h heldRun) stopsCleanly(reason string) {
	GinkgoHelper()
	ofPod := HaveField("Pod", h.pod)
	Eventually(h.ctx, h.Ledger.Journal).WithArguments().Should(ContainElement(And(ofPod, HaveField("Verb", ledger.Cancel))))
	Expect(h.State.List(h.ctx, ".pulumi/locks")).NotTo(BeEmpty())
	h.letGo()

	Expect(h.jobEnd(h.run)).To(Equal(batchv1.JobFailed))
	Expect(h.result(h.run)).To(HaveValue(And(
		HaveField("Outcome", v1.OutcomeFailed), HaveField("Reason", reason), HaveField("Unclean", false), HaveField("PendingOperations", BeEmpty()))))
	log := get[corev1.ConfigMap](h.world, h.run).Data[protocol.KeyLog]
	Expect(strings.Count(log, "^C received")).To(Equal(1), log)
	Expect(h.State.List(h.ctx, ".pulumi/locks")).To(BeEmpty())

	journal := value(h.Ledger.Journal(h.ctx))
	Expect(journal.Of(h.verb, ledger.End, h.first)).To(ConsistOf(ofPod))
	Expect(journal.Of(h.verb, ledger.Start, h.next)).NotTo(ContainElement(ofPod))
	last := h.await("app", "past the run", func(stack *v1.Stack) bool {
		return stack.Status.LastUpdate != nil && stack.Status.LastUpdate.Name == h.run
	}).Status.LastUpdate
	Expect(last.Reason).To(Equal(reason))
}

// withoutRetry keeps the next run from starting, so that what this one left can be looked at.
func (h heldRun) withoutRetry() heldRun {
	GinkgoHelper()
	h.annotate("app", v1.AnnotationSuspend, "true")
	return h
}

// retryDoesTheRest undoes withoutRetry, and expects the half-done operation to be completed with no call repeated.
func (h heldRun) retryDoesTheRest() {
	GinkgoHelper()
	Expect(h.cloud()).To(ConsistOf("a=one"))
	h.follow("app", h.result(h.run).Reason, "stackjob resume")
	if h.verb == ledger.Create {
		h.ready("app")
		Expect(h.effects()).To(HaveExactElements("create a", "create b"))
		return
	}
	h.leftNothing()
	Expect(h.effects()).To(HaveExactElements("create a", "create b", "delete b", "delete a"))
}

// onShellImage gives a Stack's pod a shell.
func (w *world) onShellImage(stack *v1.Stack) {
	stack.Spec.WorkspaceTemplate.Spec.Image = cluster.Tag(w.ctx, image.PulumiShell)
}

var _ = It("an operation that never ends is killed by a second, shorter deletion of its pod", specTimeout, func(ctx context.Context) {
	h := newWorld(ctx).midUpdate().withoutRetry()
	h.deletePod()
	h.holdsOut()
	h.deletePod(client.GracePeriodSeconds(1))
	Expect(h.jobEnd(h.run)).To(Equal(batchv1.JobFailed))
	Expect(h.result(h.run).Reason).To(Equal(v1.ReasonKilled))
	Expect(h.effects()).To(HaveExactElements("create a"))
})

var _ = Describe("when time runs out, Pulumi stops cleanly", func() {
	// Half of it passes before the SIGINT, and the rest has to be enough on a busy machine.
	const shortGrace = 60

	DescribeTable("within a grace period that is shorter than the operation", func(ctx context.Context, mid midOperation) {
		h := mid(newWorld(ctx), func(stack *v1.Stack) { stack.Spec.TerminationGracePeriodSeconds = new(int64(shortGrace)) }).withoutRetry()
		h.deletePod()
		h.holdsOut()
		h.stopsCleanly(v1.ReasonGraceExceeded)
	}, eachOperation)

	It("within a grace period that a second deletion cuts short, and the half-done destroy keeps the Stack", specTimeout, func(ctx context.Context) {
		h := newWorld(ctx).midLaterDestroy(quickRetries).withoutRetry()
		h.deletePod()
		h.holdsOut()
		h.deletePod(client.GracePeriodSeconds(shortGrace))
		h.stopsCleanly(v1.ReasonGraceExceeded)
		h.retryDoesTheRest()
	})

	DescribeTable("after spec.timeout", func(ctx context.Context, mid midOperation) {
		h := mid(newWorld(ctx), quickRetries, func(stack *v1.Stack) { stack.Spec.Timeout = "75s" }).withoutRetry()
		h.stopsCleanly(v1.ReasonTimedOut)
		Expect(h.result(h.run).Message).To(ContainSubstring("spec.timeout (1m15s)"))
		h.retryDoesTheRest()
	}, eachOperation)

	It("on the cancel annotation, and goes on only when asked to", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		cancel := func(h heldRun) {
			w.annotate("app", v1.AnnotationCancel, h.run)
			h.stopsCleanly(v1.ReasonCancelled)
			Expect(w.stalled("app", v1.ReasonCancelled)).To(ContainSubstring(v1.AnnotationRequest))
			Expect(w.cloud()).To(ConsistOf("a=one"))
			w.follow("app", v1.ReasonCancelled, "stackjob retry") // the annotation stays, and names a run that is over
		}
		cancel(w.midUpdate(quickRetries))
		w.ready("app")
		destroy := w.midDestroy()
		cancel(destroy)
		destroy.leftNothing()
		Expect(w.effects()).To(HaveExactElements("create a", "create b", "delete b", "delete a"))
	})

	DescribeTable("on an eviction under onEviction Cancel", func(ctx context.Context, mid midOperation) {
		h := mid(newWorld(ctx), quickRetries, func(stack *v1.Stack) { stack.Spec.OnEviction = v1.EvictionCancel }).withoutRetry()
		must(h.evict())
		h.stopsCleanly(v1.ReasonEvicted)
		h.retryDoesTheRest()
	}, eachOperation)

	DescribeTable("on SIGTERMs to a pod that nobody deleted, as when its node shuts down", func(ctx context.Context, mid midOperation) {
		w := newWorld(ctx)
		h := mid(w, quickRetries, w.onShellImage).withoutRetry()
		terminate := func() { w.kubectl("exec", h.pod, "-c", v1.PulumiContainer, "--", "kill", "-TERM", "1") }
		terminate()
		h.says("its node is shutting down")
		terminate()
		h.stopsCleanly(v1.ReasonNodeShutdown)
		h.retryDoesTheRest()
	}, eachOperation)
})
