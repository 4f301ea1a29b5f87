package e2e_test

import (
	"context"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// injectAs has a webhook change the pods of this namespace's runs as the named platform would.
func (w *world) injectAs(platform string) {
	GinkgoHelper()
	tag := cluster.Tag(w.ctx, image.Testbed)
	injector := &corev1.Pod{ObjectMeta: named("injector"), Spec: corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(1000)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name: "injector", Image: tag, Args: []string{"injector"},
			Env: []corev1.EnvVar{
				{Name: "IMAGE", Value: tag},
				{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
			},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		}},
	}}
	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{v1.LabelRun: "probe"}}, Spec: *injector.Spec.DeepCopy()}
	w.create(injector)
	Eventually(w.ctx, func() corev1.PodPhase { return get[corev1.Pod](w, injector.Name).Status.Phase }).Should(Equal(corev1.PodRunning))
	Eventually(w.ctx, w.kubectl).WithArguments("logs", injector.Name).WithPolling(time.Second).Should(MatchRegexp(`(?s)END CERTIFICATE.*END CERTIFICATE`))

	webhook := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named(w.Name), Webhooks: []admissionv1.MutatingWebhook{{
		Name: "injector.e2e.stackjob.io", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
		ClientConfig: admissionv1.WebhookClientConfig{
			URL:      new("https://" + net.JoinHostPort(get[corev1.Pod](w, injector.Name).Status.PodIP, "8443") + "/" + platform),
			CABundle: []byte(w.kubectl("logs", injector.Name)),
		},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.Name}},
		ObjectSelector:    &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1.LabelRun, Operator: metav1.LabelSelectorOpExists}}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}}}
	must(cluster.Client.Create(w.ctx, webhook))
	DeferCleanup(func(ctx context.Context) error { return cluster.Client.Delete(ctx, webhook) })
	Eventually(w.ctx, func() (bool, error) {
		pod := probe.DeepCopy()
		err := w.Client.Create(w.ctx, pod, client.DryRunAll)
		return len(pod.Spec.Containers) > 1 || len(pod.Spec.Containers[0].Resources.Limits) > 0, err
	}).Should(BeTrue(), "the webhook is not in effect")
}

var _ = Describe("a platform", func() {
	DescribeTable("with a mesh leaves an evicted run its network to the end", func(ctx context.Context, mesh string, mid midOperation) {
		w := newWorld(ctx)
		w.injectAs(mesh)
		h := mid(w)
		Expect(get[corev1.Pod](w, h.pod).Spec.Containers[0].Env).To(ContainElement(HaveField("Value", HavePrefix("http://127.0.0.1:"))))
		must(h.evict())
		h.holdsOut()
		h.finishes()
	},
		Entry("under Istio, in an update", specTimeout, "istio", (*world).midUpdate),
		Entry("under Linkerd, in a destroy", specTimeout, "linkerd", (*world).midLaterDestroy),
	)

	It("that makes the request of scratch disk a limit has room for a large install", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.injectAs("autopilot")
		taking := func(size string) func(*v1.Stack) {
			install := w.scriptContainer("install", "fallocate -l "+size+" /share/packages")
			install.VolumeMounts = []corev1.VolumeMount{{Name: v1.ShareVolume, MountPath: "/share"}}
			return withPod(func(pod *corev1.PodSpec) { pod.InitContainers = []corev1.Container{install} })
		}
		h := w.midUpdate(taking("2500M"))

		By("outlasting a later run that the kubelet evicts for a limit of 512Mi")
		w.hold(ledger.Create, "c")
		w.deploy("small", fixture.Items("one", "c"), taking("600M"), func(stack *v1.Stack) {
			stack.Spec.DestroyOnFinalize = false
			stack.Spec.WorkspaceTemplate.Spec.Resources = &corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("512Mi")},
			}
		})
		Eventually(ctx, w.kubectl).WithArguments("get", "events", "--field-selector=reason=Evicted").WithPolling(2 * time.Second).
			Should(MatchRegexp(`pod/small-.*exceeds the total limit of containers 512Mi`))
		w.deleteStack("small")
		Consistently(ctx, func() corev1.PodPhase { return get[corev1.Pod](w, h.pod).Status.Phase }, 20*time.Second, time.Second).Should(Equal(corev1.PodRunning))
		h.letGo()
		Expect(w.ready("app").Status.LastUpdate.Name).To(Equal(h.run))
	})

	It("with a quota that demands limits takes the pod once the Stack names its own", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		cpu, memory, disk := resource.MustParse("2"), resource.MustParse("2Gi"), resource.MustParse("2Gi")
		w.create(&corev1.ResourceQuota{ObjectMeta: named("team"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{
			corev1.ResourceLimitsCPU: cpu, corev1.ResourceLimitsMemory: memory, corev1.ResourceLimitsEphemeralStorage: disk,
			corev1.ResourceRequestsEphemeralStorage: disk,
		}}})
		Eventually(ctx, func() corev1.ResourceList { return get[corev1.ResourceQuota](w, "team").Status.Used }).ShouldNot(BeEmpty())
		w.deploy("app", fixture.Items("one", "a"))
		w.namedInSeconds(v1.ConditionStalled, "must specify limits.cpu")

		edit(w, "app", func(stack *v1.Stack) {
			stack.Spec.WorkspaceTemplate.Spec.Resources = &corev1.ResourceRequirements{
				Limits: corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory, corev1.ResourceEphemeralStorage: disk},
			}
		})
		w.ready("app")
		Expect(w.effects()).To(HaveExactElements("create a"))
	})

	It("that scales nodes down is asked to wait only for a run that an eviction would not stop", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("finish", fixture.Items("one", "a"))
		w.deploy("cancel", fixture.Items("one", "b"), func(stack *v1.Stack) { stack.Spec.OnEviction = v1.EvictionCancel })
		w.deploy("preview", fixture.Items("one", "c"), func(stack *v1.Stack) { stack.Spec.Preview = true })
		const safeToEvict, doNotDisrupt = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
		annotations := func(stack string) map[string]string {
			return w.pods(w.ready(stack).Status.LastUpdate.Name)[0].Annotations
		}
		Expect(annotations("finish")).To(And(HaveKeyWithValue(safeToEvict, "false"), HaveKeyWithValue(doNotDisrupt, "true")))
		for _, stack := range []string{"cancel", "preview"} {
			Expect(annotations(stack)).To(And(HaveKeyWithValue(safeToEvict, "true"), Not(HaveKey(doNotDisrupt))), stack)
		}
	})

	DescribeTable("that locks the pod down runs an update and a destroy with the image's provider", func(ctx context.Context, user int64) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), withPod(func(pod *corev1.PodSpec) {
			locked := &corev1.SecurityContext{ReadOnlyRootFilesystem: new(true)}
			pod.SecurityContext = &corev1.PodSecurityContext{RunAsUser: &user, RunAsGroup: new(int64(0))}
			pod.InitContainers, pod.Containers[0].SecurityContext = []corev1.Container{{Name: v1.FetchContainer, SecurityContext: locked}}, locked
		}), func(stack *v1.Stack) { stack.Spec.Secrets = map[string]string{"password": "hunter2"} })
		w.ready("app")
		w.deleteStack("app")
		w.gone("app")
		Expect(w.effects()).To(HaveExactElements("create a", "delete a"))
	},
		Entry("under a read-only root file system", specTimeout, int64(1000)),
		Entry("under that and a user that the image does not know", specTimeout, int64(1000660000)),
	)
})
