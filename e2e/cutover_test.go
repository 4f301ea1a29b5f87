package e2e_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

// Statuses as the Pulumi Kubernetes Operator writes them. Its v1alpha1 has only the first two fields.
const (
	upstreamAlphaStatus = `
outputs: {greeting: hello, password: "[secret]"}
lastUpdate: {generation: 1, name: app-19b4f2c81aa, type: up, state: succeeded, failures: 0,
  lastAttemptedCommit: "1", lastSuccessfulCommit: "1", lastResyncTime: "2025-03-01T12:00:00Z"}
`
	upstreamSettledStatus = upstreamAlphaStatus + `
observedGeneration: 1
projectInfo: {name: app, runtime: yaml}
conditions:
  - {type: Ready, status: "True", reason: ProcessingCompleted, message: done, lastTransitionTime: "2025-03-01T12:00:00Z"}
`
	upstreamBusyStatus = `
observedGeneration: 1
currentUpdate: {generation: 1, name: app-19b4f2c81aa, commit: "1"}
conditions:
  - {type: Ready, status: "False", reason: NotReadyInProgress, message: busy, lastTransitionTime: "2025-03-01T12:00:00Z"}
  - {type: Reconciling, status: "True", reason: StackProcessing, message: busy, lastTransitionTime: "2025-03-01T12:00:00Z"}
`
)

// inherit makes the Stack app as the other operator would have left it. A status cannot be given
// at creation, so the Stack is suspended until it has one.
func (w *world) inherit(version, status string, changes ...func(*v1.Stack)) {
	GinkgoHelper()
	stack := w.newStack("app", changes...)
	stack.TypeMeta = metav1.TypeMeta{APIVersion: "pulumi.com/" + version, Kind: "Stack"}
	stack.Finalizers, stack.Annotations = []string{"finalizer.stack.pulumi.com"}, map[string]string{v1.AnnotationSuspend: "true"}
	must(w.Apply(w.ctx, string(value(yaml.Marshal(stack)))))
	w.waiting("app", v1.ReasonSuspended)
	w.kubectl("patch", "stacks."+version+".pulumi.com", "app", "--subresource=status", "--type=json",
		"--patch", fmt.Sprintf(`[{"op": "replace", "path": "/status", "value": %s}]`, value(yaml.YAMLToJSON([]byte(status)))))
	edit(w, "app", func(stack *v1.Stack) { delete(stack.Annotations, v1.AnnotationSuspend) })
	// Until then the status is not ours, and need not be one that kstatus can read.
	Eventually(w.ctx, func() int64 { return get[v1.Stack](w, "app").Status.ObservedGeneration }).Should(BeEquivalentTo(1))
}

var _ = Describe("a Stack of the Pulumi Kubernetes Operator", func() {
	It("does not forget its state when it gets a spec.backend after its adoption", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		unnamed := func(stack *v1.Stack) { stack.Spec.Backend = "" }
		w.deploy("app", fixture.Items("one", "a")+"backend: {url: 'file:///state'}", unnamed, func(stack *v1.Stack) { stack.Spec.DestroyOnFinalize = false })
		w.ready("app")
		w.deleteStack("app")
		w.gone("app")
		w.inherit("v1", upstreamSettledStatus, unnamed)
		w.ready("app")

		must(w.State.Write(ctx, "second/keep", nil))
		edit(w, "app", func(stack *v1.Stack) { stack.Spec.Backend = "file:///state/second" })
		Expect(w.ready("app").Status.States).To(HaveLen(2))
		Expect(w.cloud()).To(HaveLen(2))
		w.deleteStack("app")
		w.gone("app")
		Expect(w.cloud()).To(BeEmpty())
	})

	DescribeTable("runs nothing on adoption, and can still be destroyed",
		func(ctx context.Context, version, status string, sourceGone bool) {
			w := newWorld(ctx)
			w.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.DestroyOnFinalize = false })
			w.ready("app")
			w.deleteStack("app")
			w.gone("app")

			w.inherit(version, status)
			adopted := w.ready("app")
			Expect(adopted.Finalizers).To(ConsistOf("finalizer.stack.pulumi.com"))
			Expect(adopted.Status).To(And(
				HaveField("Sequence", BeZero()), HaveField("LastUpdate.Name", "app-19b4f2c81aa"), HaveField("Outputs", HaveKey("greeting"))))

			if sourceGone {
				w.remove(&v1.Program{ObjectMeta: named("app")})
			}
			w.deleteStack("app")
			w.gone("app")
			Expect(w.result(adopted.RunName(1)).Operation).To(Equal(v1.OperationDestroy), "the destroy is its first run")
			Expect(w.effects()).To(HaveExactElements("create a", "delete a"))
			Expect(w.cloud()).To(BeEmpty())
		},
		Entry("written through v1, with its source gone", specTimeout, "v1", upstreamSettledStatus, true),
		Entry("written through v1alpha1", specTimeout, "v1alpha1", upstreamAlphaStatus, false),
	)

	It("stalls if its state went with the workspace pod, though its status names no project", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(fixture.Program("app", fixture.Items("one", "a")))
		w.inherit("v1alpha1", upstreamAlphaStatus)
		w.request("app")
		w.stalled("app", v1.ReasonStateMissing)
		Expect(w.effects()).To(BeEmpty())
	})

	It("previews on a scratch backend as before, though its template names that operator's agent", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(fixture.Program("app", fixture.Items("one", "a")))
		w.inherit("v1", strings.Replace(upstreamSettledStatus, "type: up", "type: preview", 1),
			func(stack *v1.Stack) { stack.Spec.Preview = true },
			withPod(func(pod *corev1.PodSpec) {
				pod.Volumes[0].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
				for _, name := range []string{"bootstrap", "fetch"} {
					pod.InitContainers = append(pod.InitContainers, corev1.Container{Name: name, Image: "localhost/pulumi-kubernetes-operator:v2.9.0"})
				}
			}))
		w.request("app")
		Expect(w.result(w.ready("app").Status.LastUpdate.Name).Operation).To(Equal(v1.OperationPreview))
	})

	It("is left alone while that operator has an update in flight", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.installKind("auto.pulumi.com", "v1alpha1", "Update")
		update := func(complete string) {
			GinkgoHelper()
			Eventually(ctx, w.Apply).WithArguments("apiVersion: auto.pulumi.com/v1alpha1\nkind: Update\n" +
				"metadata: {name: app-19b4f2c81aa, finalizers: [finalizer.stack.pulumi.com]}\n" +
				"status: {conditions: [{type: Complete, status: '" + complete + "'}]}").Should(Succeed())
		}
		update("False")
		w.create(fixture.Program("app", fixture.Items("one", "a")))
		w.inherit("v1", upstreamBusyStatus)
		Expect(w.waiting("app", v1.ReasonUpstreamInFlight)).To(ContainSubstring("Update app-19b4f2c81aa has not finished"))
		w.request("app")
		w.waiting("app", v1.ReasonUpstreamInFlight)
		Expect(w.jobs("app")).To(BeEmpty())

		update("True")
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one"))

		By("an Update that will never finish, removed as the condition says")
		w.annotate("app", v1.AnnotationAbandon, "true")
		w.deleteStack("app")
		w.gone("app")
		update("False")
		w.inherit("v1", upstreamBusyStatus)
		w.follow("app", v1.ReasonUpstreamInFlight, "kubectl patch")
		w.ready("app")
		Expect(w.kubectl("get", "updates.auto.pulumi.com", "-o", "name")).To(BeEmpty())
	})
})
