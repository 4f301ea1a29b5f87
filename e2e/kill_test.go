package e2e_test

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/testbed"
	"github.com/stackjob/stackjob/internal/protocol"
)

// killable lets ledger.KillPod reach every process of a Stack's pods.
var killable = withPod(func(pod *corev1.PodSpec) { pod.ShareProcessNamespace = new(true) })

// killAfterRefresh kills the runner once a failed refresh has written the state without its pending operations.
const killAfterRefresh = `#!/bin/sh
/pulumi/bin/pulumi "$@" && exit
status=$?
case " $* " in *" refresh "*) grep -q pending_operations "$RECORD_DIR/.pulumi/stacks/app/dev.json" || kill -KILL $PPID ;; esac
exit $status
`

// stateInBucket keeps a Stack's state on the S3 server.
func (w *world) stateInBucket(stack *v1.Stack) {
	stack.Spec.Backend = w.Testbed.S3Backend()
	stack.Spec.EnvRefs["AWS_ACCESS_KEY_ID"] = fixture.Literal(testbed.S3AccessKey)
	stack.Spec.EnvRefs["AWS_SECRET_ACCESS_KEY"] = fixture.Literal(testbed.S3SecretKey)
}

// midChange deploys the item a, and holds the second run as it changes a from "one" to "two".
// It returns the Stack as the first run left it, and the second run's pod.
func (w *world) midChange(changes ...func(*v1.Stack)) (stack *v1.Stack, pod string) {
	GinkgoHelper()
	w.deploy("app", fixture.Items("one", "a"), append(changes, quickRetries)...)
	stack = w.ready("app")
	w.hold(ledger.Update, "a")
	w.setProgram("app", fixture.Items("two", "a"))
	return stack, w.started(ledger.Update, "a")
}

// crashIn crashes such a call: one that is being held, or else the next.
func (w *world) crashIn(verb ledger.Verb, item string, how ledger.Crash) {
	GinkgoHelper()
	must(w.Ledger.Crash(w.ctx, verb, item, how))
}

// lockFiles lists the locks of a backend, without the files of attributes beside them.
func (w *world) lockFiles(area testbed.Area) []string {
	GinkgoHelper()
	files := value(w.Testbed.Files(area).List(w.ctx, ".pulumi/locks"))
	return slices.DeleteFunc(files, func(path string) bool { return !strings.HasSuffix(path, ".json") })
}

// loggedBy waits until a run has a result, and returns the log that it kept.
func (w *world) loggedBy(run string) string {
	GinkgoHelper()
	w.result(run)
	return get[corev1.ConfigMap](w, run).Data[protocol.KeyLog]
}

// readBack lists the items that the provider was asked to read.
func (w *world) readBack() (items []string) {
	GinkgoHelper()
	for _, entry := range value(w.Ledger.Journal(w.ctx)).Of(ledger.Read, ledger.End, ledger.AnyItem) {
		items = append(items, entry.Item)
	}
	return items
}

var _ = Describe("after a kill", func() {
	DescribeTable("the next run removes the lock and settles what was in flight",
		func(ctx context.Context, how ledger.Crash, area testbed.Area, wantMessage string) {
			w := newWorld(ctx)
			changes := []func(*v1.Stack){quickRetries}
			if how == ledger.KillPod {
				changes = append(changes, killable)
			}
			if area == testbed.Bucket {
				changes = append(changes, w.stateInBucket)
			}
			w.deploy("app", fixture.Items("one", "a", "b"), changes...)
			stack := w.ready("app")

			By("an update that the cloud carried out although its answer was lost")
			w.hold(ledger.Update, "b")
			w.setProgram("app", fixture.Items("two", "a", "b"))
			pod := w.started(ledger.Update, "b")
			value(w.Ledger.Set(ctx, "b", "two"))
			w.crashIn(ledger.Update, "b", how)
			Expect(w.jobEnd(stack.RunName(2))).To(Equal(batchv1.JobFailed))
			Expect(w.result(stack.RunName(2))).To(And(HaveField("Reason", v1.ReasonKilled), HaveField("Message", ContainSubstring(wantMessage))))

			status := w.readyAfter("app", stack.RunName(1)).Status
			Expect(status.LastUpdate.Name).To(Equal(stack.RunName(3)))
			Expect(w.loggedBy(stack.RunName(3))).To(ContainSubstring("removing the lock of " + pod))
			Expect(status.DeadRuns).To(BeEmpty())
			Expect(status.PendingOperations).To(BeEmpty())
			Expect(w.lockFiles(area)).To(BeEmpty())
			Expect(w.readBack()).To(ConsistOf("b"))

			By("a delete that the cloud did not carry out")
			w.crashIn(ledger.Delete, "b", how)
			w.hold(ledger.Read, "b") // or the killed Job might go with the Stack before it is looked at
			w.deleteStack("app")
			Expect(w.jobEnd(stack.RunName(4))).To(Equal(batchv1.JobFailed))
			w.release(ledger.Read, "b")
			w.gone("app")
			Expect(w.jobEnd(stack.RunName(5))).To(Equal(batchv1.JobComplete))
			Expect(w.cloud()).To(BeEmpty())
			Expect(w.readBack()).To(ConsistOf("b", "b"))
			Expect(w.effects()).To(HaveExactElements("create a", "create b", "update a", "update b", "delete b", "delete b", "delete a"))
		},
		Entry("of the whole pod, on a file backend", specTimeout, ledger.KillPod, testbed.State, "exit code 137"),
		Entry("of the CLI alone, on S3", specTimeout, ledger.KillCLI, testbed.Bucket, "out of memory"),
	)

	failRead := func(w *world) { must(w.Ledger.FailTimes(w.ctx, 1, ledger.Read, "a", "try again")) }
	DescribeTable("an update in flight is not forgotten when reading it back",
		func(ctx context.Context, how ledger.Crash, wrapper string, spoilRead func(*world), wantMessage string) {
			w := newWorld(ctx)
			changes := []func(*v1.Stack){killable}
			if wrapper != "" {
				changes = append(changes, w.wrapCLI(wrapper, harness.StateDir))
			}
			stack, _ := w.midChange(changes...)
			value(w.Ledger.Set(ctx, "a", "two"))
			w.setProgram("app", fixture.Items("one", "a"))
			spoilRead(w)
			w.crashIn(ledger.Update, "a", how)
			Expect(w.result(stack.RunName(3)).Message).To(ContainSubstring(wantMessage))

			w.release(ledger.Update, "a")
			Expect(w.readyAfter("app", stack.RunName(1)).Status.PendingOperations).To(BeEmpty())
			Expect(w.cloud()).To(ConsistOf("a=one"))
		},
		Entry("fails", specTimeout, ledger.KillCLI, "", failRead, "try again"),
		Entry("is killed too", specTimeout, ledger.KillPod, "",
			func(w *world) { w.crashIn(ledger.Read, "a", ledger.KillPod) }, "exit code 137"),
		Entry("fails, and the run is killed before it can tell", specTimeout, ledger.KillPod, killAfterRefresh, failRead, "exit code 137"),
	)

	It("by a forced deletion, the kubelet's report is the proof", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		stack, pod := w.midChange()

		w.hold(ledger.Read, "a")
		w.remove(&corev1.Pod{ObjectMeta: named(pod)}, client.GracePeriodSeconds(0))
		w.started(ledger.Read, "a")
		Expect(get[v1.Stack](w, "app").Status.DeadRuns).To(ConsistOf(And(HaveField("Pod", pod), HaveField("Proof", v1.ProofContainerEnded))))
		Expect(w.jobEnd(stack.RunName(2))).To(Equal(batchv1.JobFailed))

		w.release(ledger.Update, "a")
		w.release(ledger.Read, "a")
		w.readyAfter("app", stack.RunName(1))
		Expect(w.cloud()).To(ConsistOf("a=two"))
		Expect(w.effects()).To(HaveExactElements("create a", "update a", "update a"))
		Expect(w.lockFiles(testbed.State)).To(BeEmpty())
	})

	It("that no retry follows, a run of its own cleans up and deploys nothing", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		stack, _ := w.midChange(killable)
		w.annotate("app", v1.AnnotationCancel, stack.RunName(2))
		w.await("app", "cancelling", func(stack *v1.Stack) bool { return strings.Contains(message(stack), "being cancelled") })
		w.crashIn(ledger.Update, "a", ledger.KillPod)

		Eventually(ctx, w.events).WithArguments("app").Should(ContainElement(HavePrefix("Recovered: Run " + stack.RunName(3))))
		Expect(w.stalled("app", v1.ReasonKilled)).To(ContainSubstring(stack.RunName(2)))
		status := get[v1.Stack](w, "app").Status
		Expect(status.DeadRuns).To(BeEmpty())
		Expect(status.CurrentUpdate).To(BeNil())
		Expect(w.lockFiles(testbed.State)).To(BeEmpty())
		Expect(w.State.Read(ctx, ".pulumi/stacks/app/dev.json")).NotTo(ContainSubstring("pending_operations"))
		Expect(w.effects()).To(HaveExactElements("create a", "update a"))
	})

	It("of a node, a Stack waits for the out-of-service taint or for the user's word", specTimeout, early, func(ctx context.Context) {
		w := newWorld(ctx)
		node := cluster.SpareNode(ctx)
		w.hold(ledger.Check, ledger.AnyItem)
		pods := map[string]string{}
		for _, name := range []string{"confirmed", "tainted"} {
			w.deploy(name, fixture.Items("one", name), quickRetries, withPod(node.Prefer))
		}
		for _, name := range []string{"confirmed", "tainted"} {
			pods[name] = w.started(ledger.Check, name)
			Expect(get[corev1.Pod](w, pods[name]).Spec.NodeName).To(Equal(node.Name))
		}
		run := w.currentRun("confirmed")
		w.annotate("tainted", v1.AnnotationUnlock, "an-earlier-run")
		must(node.Kill(ctx))
		w.release(ledger.Check, ledger.AnyItem)

		Expect(w.stalled("confirmed", v1.ReasonRunLost)).To(And(
			ContainSubstring(pods["confirmed"]), ContainSubstring(node.Name), ContainSubstring(v1.AnnotationUnlock+"="+run)))
		w.stalled("tainted", v1.ReasonRunLost)
		Expect(w.lockFiles(testbed.State)).To(HaveLen(2))

		By("taking a pod that is merely deleted for no proof")
		w.remove(&corev1.Pod{ObjectMeta: named(pods["tainted"])}, client.GracePeriodSeconds(0))
		w.follow("confirmed", v1.ReasonRunLost, "stackjob unlock")
		Expect(w.loggedBy(w.ready("confirmed").Status.LastUpdate.Name)).To(ContainSubstring("removing the lock of " + pods["confirmed"]))
		Expect(w.result(run).Reason).To(Equal(v1.ReasonOutcomeUnknown))
		w.stalled("tainted", v1.ReasonRunLost)
		Expect(w.lockFiles(testbed.State)).To(ConsistOf(ContainSubstring("/tainted/")))

		w.kubectl("taint", "node", node.Name, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
		Expect(w.loggedBy(w.ready("tainted").Status.LastUpdate.Name)).To(ContainSubstring("removing the lock of " + pods["tainted"]))
		Expect(w.effects()).To(HaveExactElements("create confirmed", "create tainted"))
		Expect(w.lockFiles(testbed.State)).To(BeEmpty())
	})
})
