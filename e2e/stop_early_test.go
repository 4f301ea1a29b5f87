package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

// withdrawn expects that a run has the result Replaced, and that none of its pods is left.
func (w *world) withdrawn(run string) {
	GinkgoHelper()
	Expect(w.result(run).Reason).To(Equal(v1.ReasonReplaced))
	Eventually(w.ctx, w.pods).WithArguments(run).Should(BeEmpty(), "the pod does not wait out its grace period")
}

// slowProject serves a project whose fetch and install last while the downloads project.tgz and packages
// are held. Its language is YAML under another name, which the runner has to install for.
func (w *world) slowProject(stack *v1.Stack) {
	GinkgoHelper()
	downloads := w.Testbed.Downloads()
	digest := w.serveTarball("project.tgz", "Pulumi.yaml", "name: app\nruntime: slow\n"+fixture.Items("one", "a"))
	must(downloads.Write(w.ctx, "packages", []byte("none")))
	w.create(&corev1.ConfigMap{ObjectMeta: named("tools"), Data: map[string]string{
		"pulumi": fmt.Sprintf("#!/bin/sh\n[ \"$1\" = install ] && exec wget -q -O /dev/null %s\nexec /pulumi/bin/pulumi \"$@\"\n",
			downloads.URL("packages")),
		"pulumi-language-slow": "#!/bin/sh\nexec pulumi-language-yaml \"$@\"\n",
	}})

	stack.Spec.ProgramRef = nil
	workspace := stack.Spec.WorkspaceTemplate.Spec
	workspace.Flux = &v1.WorkspaceArtifact{URL: downloads.URL("project.tgz"), Digest: digest}
	workspace.Env = []corev1.EnvVar{{Name: "PATH", Value: "/tools:/pulumi/bin:/bin"}}
	fixture.EditPod(stack, func(pod *corev1.PodSpec) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "tools", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: "tools"}, DefaultMode: new(int32(0o755)),
		}}})
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "tools", MountPath: "/tools"})
	})
}

var _ = Describe("a pod that has changed nothing yet", func() {
	It("goes at once when it is stopped during the fetch or the install, and is replaced", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		downloads := w.Testbed.Downloads()
		must(downloads.Hold(ctx, "project.tgz"))
		must(downloads.Hold(ctx, "packages"))
		w.create(w.newStack("app", w.onShellImage, w.slowProject))

		for _, download := range []string{"project.tgz", "packages"} {
			By("deleting the pod that waits for " + download)
			Eventually(ctx, downloads.Requests).WithArguments(download).ShouldNot(BeZero())
			run := w.currentRun("app")
			w.remove(&w.pods(run)[0])
			w.withdrawn(run)
			must(downloads.Release(ctx, download))
		}

		Expect(w.ready("app").Status.Sequence).To(BeEquivalentTo(3))
		Expect(w.events("app")).NotTo(ContainElement(HavePrefix("StackUpdateFailure")))
		Expect(w.effects()).To(HaveExactElements("create a"))
	})

	It("is not replaced at full speed when something deletes every Job, and the Stack says so", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		downloads := w.Testbed.Downloads()
		must(downloads.Hold(ctx, "project.tgz"))
		stack := w.newStack("app", w.onShellImage, w.slowProject)
		w.create(stack)
		for sequence := range int64(3) {
			run := stack.RunName(sequence + 1)
			Eventually(ctx, w.pods).WithArguments(run).ShouldNot(BeEmpty())
			w.remove(&batchv1.Job{ObjectMeta: named(run)}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		Expect(w.waiting("app", v1.ReasonRepeatedlyStopped)).To(ContainSubstring(stack.RunName(3)))

		wait := w.printed("app", v1.ReasonRepeatedlyStopped, "stackjob wait")
		must(downloads.Release(ctx, "project.tgz"))
		w.typeIn(wait)
		Expect(w.ready("app").Status).To(And(HaveField("Sequence", BeEquivalentTo(4)), HaveField("StoppedRuns", BeNil())))
		Expect(w.effects()).To(HaveExactElements("create a"))
	})
})
