package e2e_test

import (
	"context"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/protocol"
)

var _ = Describe("an update and a destroy run to their end", func() {
	It("when the pod is deleted", specTimeout, func(ctx context.Context) {
		newWorld(ctx).throughLife(func(h heldRun) {
			h.deletePod()
			h.holdsOut()
			h.finishes()
		})
	})

	It("when the pod is evicted", specTimeout, func(ctx context.Context) {
		newWorld(ctx).throughLife(func(h heldRun) {
			must(h.evict())
			h.holdsOut()
			h.finishes()
		})
	})

	It("when the node is drained, which waits for them under onEviction Finish and Block", specTimeout, func(ctx context.Context) {
		node := cluster.SpareNode(ctx)
		finish, block := newWorld(ctx), newWorld(ctx)
		policy := func(policy v1.EvictionPolicy) func(*v1.Stack) {
			return func(stack *v1.Stack) { stack.Spec.OnEviction = policy }
		}
		drainUnder := func(finishing, blocking heldRun) {
			drain := inBackground(cluster.KubectlCommand(ctx, "drain", node.Name, "--delete-emptydir-data"))
			finishing.holdsOut()
			Eventually(ctx, drain.Err).Should(gbytes.Say(blocking.pod + ".*disruption budget"))
			finishing.finishes()
			Expect(get[corev1.Pod](block, blocking.pod).DeletionTimestamp).To(BeNil())
			Expect(drain).NotTo(gexec.Exit())
			blocking.finishes()
			Eventually(ctx, drain).Should(gexec.Exit(0))
			value(cluster.Kubectl(ctx, "uncordon", node.Name))
		}

		finishing := finish.midUpdate(withPod(node.Require), policy(v1.EvictionFinish))
		blocking := block.midUpdate(withPod(node.Require), policy(v1.EvictionBlock))
		drainUnder(finishing, blocking)
		finishing.recorded()
		blocking.recorded()

		finishing, blocking = finish.midDestroy(), block.midDestroy()
		drainUnder(finishing, blocking)
		finishing.leftNothing()
		blocking.leftNothing()
	})

	DescribeTable("when the Job is deleted", func(ctx context.Context, propagation metav1.DeletionPropagation) {
		newWorld(ctx).throughLife(func(h heldRun) {
			job := h.lastOfJob(func() {
				h.remove(&batchv1.Job{ObjectMeta: named(h.run)}, client.PropagationPolicy(propagation))
				if propagation == metav1.DeletePropagationForeground {
					h.holdsOut()
				}
				h.letGo()
			})
			Expect(job.Status.Failed).To(BeZero())
			Expect(job.Status.Conditions).NotTo(ContainElement(HaveField("Type", batchv1.JobFailed)))
			h.ranToItsEnd()
			Eventually(ctx, h.jobs).WithArguments("app").ShouldNot(ContainElement(h.run))
		})
	},
		Entry("in the background, as kubectl does", specTimeout, metav1.DeletePropagationBackground),
		Entry("in the foreground", specTimeout, metav1.DeletePropagationForeground),
	)

	It("when the Job is suspended and resumed, and its second pod does nothing", specTimeout, func(ctx context.Context) {
		newWorld(ctx).throughLife(func(h heldRun) {
			suspend := func(to bool) { edit(h.world, h.run, func(job *batchv1.Job) { job.Spec.Suspend = &to }) }
			suspend(true)
			h.holdsOut()
			if h.verb == ledger.Create {
				suspend(false)
				h.letGo()
			} else { // the hardest moment to resume is when the Stack has gone
				h.letGo()
				h.gone("app")
				suspend(false)
			}
			h.succeeded()
		})
	})

	It("when the spec and the source change, which get their turn afterwards", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		change := func(h heldRun, to string) {
			w.setProgram("app", fixture.Items(to, "a", "b"))
			edit(w, "app", func(stack *v1.Stack) { stack.Spec.EnvRefs["EDITION"] = fixture.Literal(to) })
			Expect(w.waiting("app", v1.ReasonProcessing)).To(And(ContainSubstring(h.run), ContainSubstring("waits for its end")))
			h.finishes()
		}
		change(w.midUpdate(), "two")
		Expect(w.ready("app").Status.Sequence).To(BeEquivalentTo(2))
		Expect(w.cloud()).To(ConsistOf("a=two", "b=two"))

		destroy := w.midDestroy()
		change(destroy, "three")
		destroy.leftNothing()
		Expect(w.effects()).To(HaveExactElements("create a", "create b", "update a", "update b", "delete b", "delete a"))
	})

	It("when the Stack is deleted in the foreground, and then again", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		deleteUnder := func(h heldRun) {
			w.deleteStack("app", client.PropagationPolicy(metav1.DeletePropagationForeground))
			w.await("app", "past the garbage collector", func(stack *v1.Stack) bool { return len(stack.Finalizers) == 1 })
			Expect(w.currentRun("app")).To(Equal(h.run))
			Expect(get[corev1.Pod](w, h.pod).DeletionTimestamp).To(BeNil())
			h.finishes()
		}
		w.hold(ledger.Delete, "b")
		deleteUnder(w.midUpdate())
		destroy := w.heldAt(ledger.Delete, "b", "a")
		deleteUnder(destroy)
		destroy.leftNothing()
		Expect(w.effects()).To(HaveExactElements("create a", "create b", "delete b", "delete a"))
	})

	Context("when the API server is away as the runner wants to report", func() {
		throughRelay := func(w *world, patience string) func(*v1.Stack) {
			return func(stack *v1.Stack) {
				stack.Spec.WorkspaceTemplate.Spec.Env = []corev1.EnvVar{
					{Name: "STACKJOB_API_PROXY", Value: w.Testbed.Relay().ProxyURL()}, {Name: "STACKJOB_API_PATIENCE", Value: patience},
				}
			}
		}

		It("and comes back", specTimeout, func(ctx context.Context) {
			w := newWorld(ctx)
			relay := w.Testbed.Relay()
			w.throughLife(func(h heldRun) {
				must(relay.Cut(ctx))
				h.letGo()
				h.says(" succeeded: ")
				Eventually(ctx, relay.Refused).WithArguments().Should(BeNumerically(">", value(relay.Refused(ctx))+3))
				Expect(get[corev1.ConfigMap](w, h.run).Data).To(HaveKeyWithValue(protocol.KeyState, protocol.StateRunning))
				Expect(get[batchv1.Job](w, h.run).Status.Conditions).To(BeEmpty())
				must(relay.Restore(ctx))
				h.succeeded()
				Expect(get[corev1.ConfigMap](w, h.run).Data[protocol.KeyLog]).NotTo(BeEmpty(), "the runner's own report")
			}, throughRelay(w, "5m"))
		})

		It("and stays away, so that the operator takes the result from the pod", specTimeout, func(ctx context.Context) {
			w := newWorld(ctx)
			w.throughLife(func(h heldRun) {
				must(w.Testbed.Relay().Cut(ctx))
				h.finishes()
				Expect(w.result(h.run).Changes).To(HaveKey(string(h.verb)))
				if h.verb == ledger.Create {
					Expect(w.condition("app", v1.ConditionOutputsStale, v1.ReasonNotReported)).To(ContainSubstring(v1.AnnotationRequest))
				}
				must(w.Testbed.Relay().Restore(ctx))
			}, throughRelay(w, "10s"))
		})
	})
})

// inBackground starts a command that the spec's context ends, at the latest.
func inBackground(command *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	return value(gexec.Start(command, GinkgoWriter, GinkgoWriter))
}
