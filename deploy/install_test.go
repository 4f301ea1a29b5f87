package deploy_test

import (
	"context"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/jobtemplate"
)

// mountedDefaults follows --workspace-defaults through the mount and the volume to its ConfigMap.
func mountedDefaults(objects rendering) (defaults v1.WorkspaceSpec) {
	GinkgoHelper()
	const prefix = "--workspace-defaults="
	pod := strictly[appsv1.Deployment](objects, "Deployment/stackjob").Spec.Template.Spec
	var (
		flag   string
		mount  corev1.VolumeMount
		volume corev1.Volume
	)
	Expect(pod.Containers[0].Args).To(ContainElement(HavePrefix(prefix), &flag))
	file := strings.TrimPrefix(flag, prefix)
	Expect(pod.Containers[0].VolumeMounts).To(ContainElement(HaveField("MountPath", path.Dir(file)), &mount))
	Expect(pod.Volumes).To(ContainElement(HaveField("Name", mount.Name), &volume))
	content := strictly[corev1.ConfigMap](objects, "ConfigMap/"+volume.ConfigMap.Name).Data[path.Base(file)]
	Expect(yaml.UnmarshalStrict([]byte(content), &defaults)).To(Succeed())
	return defaults
}

var _ = Describe("An overlay of the install", func() {
	It("confines the operator to the namespace that the user names", func(ctx context.Context) {
		objects := withOverlay(ctx, "namespace: team\nresources: [deploy/overlays/namespaced]\n")

		Expect(objects).NotTo(HaveKey("ClusterRoleBinding/stackjob"))
		binding := strictly[rbacv1.RoleBinding](objects, "RoleBinding/stackjob")
		Expect(binding.Namespace).To(Equal("team"))
		Expect(binding.RoleRef).To(And(HaveField("Kind", "ClusterRole"), HaveField("Name", "stackjob")))
		Expect(binding.Subjects).To(ConsistOf(rbacv1.Subject{Kind: "ServiceAccount", Name: "stackjob", Namespace: "team"}))
		Expect(strictly[rbacv1.RoleBinding](objects, "RoleBinding/stackjob-self").Subjects).To(Equal(binding.Subjects))
		Expect(strictly[rbacv1.ClusterRoleBinding](objects, "ClusterRoleBinding/stackjob-cluster").Subjects).To(Equal(binding.Subjects))
		manager := strictly[appsv1.Deployment](objects, "Deployment/stackjob").Spec.Template.Spec.Containers[0]
		Expect(manager.Args).To(ContainElement("--watch-namespaces=$(POD_NAMESPACE)"))
		Expect(manager.Env).To(ContainElement(HaveField("Name", "POD_NAMESPACE")))
	})

	It("runs two replicas that elect a leader, and that a drain takes one at a time", func(ctx context.Context) {
		objects := kustomize(ctx, "overlays/two-replicas")
		deployment := strictly[appsv1.Deployment](objects, "Deployment/stackjob")
		budget := strictly[policyv1.PodDisruptionBudget](objects, "PodDisruptionBudget/stackjob")

		Expect(deployment.Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		Expect(deployment.Spec.Template.Spec.Containers[0].Args).To(ContainElement("--leader-elect"))
		Expect(budget.Namespace).To(Equal(deployment.Namespace))
		Expect(budget.Spec.Selector).To(Equal(deployment.Spec.Selector))
		Expect(budget.Spec.MaxUnavailable.IntValue()).To(Equal(1))
	})

	It("hands the operator workspace defaults that it accepts", func(ctx context.Context) {
		defaults := mountedDefaults(kustomize(ctx, "overlays/workspace-defaults"))
		Expect(defaults.Image).NotTo(BeEmpty())
		Expect(jobtemplate.ValidateDefaults(jobtemplate.Options{RunnerImage: "stackjob", Defaults: defaults})).To(Succeed())
	})
})
