package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/image"
)

const (
	chartMetadata = "{apiVersion: v2, name: web, version: 1.0.0}"
	// A hook that is a suspended Job holds Helm for good, and costs no pod. The ConfigMap "hold"
	// switches it on for an install or an upgrade. The value "broken" fails an upgrade, and "two" adds an object.
	chartTemplate = `
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}, labels: {of: chart}}
data: {"{{ if eq .Values.text "broken" }}not a key{{ else }}text{{ end }}": {{ .Values.text }}}
{{- if eq .Values.text "two" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: only-two}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hook
  annotations:
    helm.sh/hook: pre-rollback{{ if lookup "v1" "ConfigMap" .Release.Namespace "hold" }},post-install,post-upgrade{{ end }}
spec:
  suspend: true
  template: {spec: {restartPolicy: Never, containers: [{name: never, image: never}]}}
`
)

// releaseProgram deploys the chart. With an empty name, the provider makes one up.
func releaseProgram(name, text string) string {
	if name != "" {
		name = "name: " + name + ","
	}
	return fmt.Sprintf(`
resources:
  web:
    type: kubernetes:helm.sh/v3:Release
    properties: {%s chart: /chart, atomic: true, timeout: 900, disableOpenapiValidation: true, values: {text: %s}}
`, name, text)
}

// holdHelm has the chart's hook hold the next install or upgrade.
func holdHelm() *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: named("hold")} }

// deployRelease deploys the chart with the real Kubernetes provider, to the Stack's own namespace.
func (w *world) deployRelease(program string, changes ...func(*v1.Stack)) {
	GinkgoHelper()
	w.kubectl("create", "role", "helm", "--verb=*", "--resource=secrets,configmaps,jobs")
	w.admitHelm()
	w.create(&corev1.ConfigMap{ObjectMeta: named("chart"), Data: map[string]string{"metadata": chartMetadata, "template": chartTemplate}})
	w.deploy("app", program, append(changes, quickRetries, func(stack *v1.Stack) {
		stack.Spec.WorkspaceTemplate.Spec.Image = cluster.Tag(w.ctx, image.PulumiKubernetes)
		fixture.EditPod(stack, func(pod *corev1.PodSpec) {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "chart", VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "chart"}},
			}})
			pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts,
				corev1.VolumeMount{Name: "chart", SubPath: "metadata", MountPath: "/chart/Chart.yaml"},
				corev1.VolumeMount{Name: "chart", SubPath: "template", MountPath: "/chart/templates/web.yaml"})
		})
	})...)
}

func (w *world) admitHelm() {
	GinkgoHelper()
	w.kubectl("create", "rolebinding", "helm", "--role=helm", "--serviceaccount="+w.Name+":default")
}

// nowhereInState expects that no checkpoint, past or present, has the text.
func (w *world) nowhereInState(text string) {
	GinkgoHelper()
	files := value(w.State.List(w.ctx, ".pulumi/history"))
	Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		Expect(w.State.Read(w.ctx, file)).NotTo(ContainSubstring(text), file)
	}
}

// revisions lists the status of each revision of the release, oldest first.
func (w *world) revisions() (statuses []string) {
	GinkgoHelper()
	var secrets corev1.SecretList
	must(w.Client.List(w.ctx, &secrets, client.MatchingLabels{"owner": "helm"}))
	for _, secret := range secrets.Items {
		statuses = append(statuses, secret.Labels["status"])
	}
	return statuses
}

// heldByHook waits until Helm is in the chart's hook, with the last revision in that status.
func (w *world) heldByHook(status string) {
	GinkgoHelper()
	Eventually(w.ctx, w.revisions).Should(ContainElement(status))
	Eventually(w.ctx, func() (*batchv1.Job, error) { return find[batchv1.Job](w, "hook") }).ShouldNot(BeNil())
}

// installed names the releases that have their ConfigMap.
func (w *world) installed() []string {
	GinkgoHelper()
	return strings.Fields(w.kubectl("get", "configmaps", "--selector=of=chart", "-o", "jsonpath={.items[*].metadata.name}"))
}

// killInstall waits until an install is held, and kills that program of the run.
func (w *world) killInstall(run, program string) {
	GinkgoHelper()
	w.heldByHook("pending-install")
	w.remove(holdHelm())
	w.killIn(run, program)
}

func (w *world) releaseText() string {
	GinkgoHelper()
	return get[corev1.ConfigMap](w, "web").Data["text"]
}

// withShell adds a container from which killIn reaches the processes of a Stack's pod.
func (w *world) withShell(stack *v1.Stack) {
	killable(stack)
	fixture.EditPod(stack, func(pod *corev1.PodSpec) {
		pod.Containers = append(pod.Containers, corev1.Container{
			Name: "shell", Image: cluster.Tag(w.ctx, image.PulumiShell), Command: []string{"sleep", "3600"},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		})
	})
}

// killIn sends SIGKILL to that program in a run's pod. The engine starts a provider more than once.
func (w *world) killIn(run, program string) {
	GinkgoHelper()
	inPod := []string{"exec", w.pods(run)[0].Name, "--container=shell", "--"}
	pids := strings.Fields(w.kubectl(append(inPod, "pidof", program)...))
	w.kubectl(slices.Concat(inPod, []string{"kill", "-KILL"}, pids)...)
}

// abandonHelm plays a person whose own Helm dies in mid-operation.
func (w *world) abandonHelm(operation string) {
	GinkgoHelper()
	chart := GinkgoT().TempDir()
	must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte(chartMetadata), 0o600))
	must(os.WriteFile(filepath.Join(chart, "templates", "web.yaml"), []byte(chartTemplate), 0o600))
	w.create(holdHelm())
	must(cluster.Workspace().Fetch(w.ctx, "helm"))
	helm := value(gexec.Start(exec.CommandContext(w.ctx, cluster.Workspace().Tool("helm"), operation, "web", chart, "--set=text=theirs",
		"--server-side=false", "--namespace", w.Name, "--kubeconfig", cluster.Kubeconfig()), GinkgoWriter, GinkgoWriter))
	w.heldByHook("pending-" + operation)
	Eventually(w.ctx, helm.Kill()).Should(gexec.Exit())
	w.remove(holdHelm())
	w.kubectl("delete", "job", "hook")
}

// mendAsTold waits for the Stack to stall on the release, runs the command that it prints, and asks for a run.
func (w *world) mendAsTold(status string) {
	GinkgoHelper()
	told := w.stalled("app", v1.ReasonHelmReleasePending)
	Expect(told).To(ContainSubstring("release web in the namespace " + w.Name))
	Expect(w.revisions()).To(ContainElement(status))
	w.follow("app", v1.ReasonHelmReleasePending, "kubectl -n "+w.Name+" ")
	w.follow("app", v1.ReasonHelmReleasePending, "stackjob retry")
}
