package deploy_test

import (
	"context"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// templateArgs are the arguments with which helm renders the chart in the directory chart.
func templateArgs(namespace string, flags ...string) []string {
	return append([]string{"template", "stackjob", "chart", "--namespace", namespace, "--kube-version", "1.30.0"}, flags...)
}

func helmTemplate(ctx context.Context, namespace string, flags ...string) rendering {
	GinkgoHelper()
	return renderingOf(runTool(ctx, ".", "helm", templateArgs(namespace, flags...)...))
}

// expectSameObjects compares the chart's objects with those of kustomize, apart from what has to differ.
func expectSameObjects(chart, want rendering) {
	GinkgoHelper()
	delete(want, "Namespace/stackjob-system") // Helm keeps its record there, so it has to exist first
	Expect(slices.Sorted(maps.Keys(chart))).To(Equal(slices.Sorted(maps.Keys(want))))
	for key, object := range want {
		expected := strings.Replace(string(object), "--watch-namespaces=$(POD_NAMESPACE)", "--watch-namespaces=stackjob-system", 1)
		if strings.HasPrefix(key, "CustomResourceDefinition/") {
			expected = strings.Replace(expected, "  annotations:\n", "  annotations:\n    helm.sh/resource-policy: keep\n", 1)
			Expect(expected).NotTo(BeEquivalentTo(object))
		}
		if strings.HasPrefix(key, "ValidatingAdmissionPolicy") { // kustomize does not know that these have no namespace
			expected = strings.Replace(expected, "  namespace: stackjob-system\n", "", 1)
		}
		Expect(withoutBlankLines(chart[key])).To(MatchJSON(withoutBlankLines([]byte(expected))), key)
	}
}

// everyFeature switches on what the chart leaves out by default.
const everyFeature = "page.enabled=true,webhook.enabled=true,approvers.enabled=true,monitoring.enabled=true"

// withoutBlankLines returns an object as JSON. kustomize adds blank lines to folded text, such as the guard's CEL.
func withoutBlankLines(object []byte) []byte {
	GinkgoHelper()
	encoded, err := yaml.YAMLToJSON(object)
	Expect(err).NotTo(HaveOccurred())
	return regexp.MustCompile(`(\\n)+`).ReplaceAllLiteral(encoded, []byte(`\n`))
}

var _ = Describe("The Helm chart", func() {
	DescribeTable("renders the same objects as kustomize, with CRDs that an uninstall keeps",
		func(ctx context.Context, values, kustomization string) {
			expectSameObjects(helmTemplate(ctx, "stackjob-system", "--set", values), withOverlay(ctx, kustomization))
		},
		Entry("by default", "", "resources: [deploy/default]"),
		Entry("for one namespace", "watchNamespaces={stackjob-system}", "resources: [deploy/overlays/namespaced]"),
		Entry("with every component", everyFeature, `
resources: [deploy/default]
components: [deploy/components/page, deploy/components/webhook, deploy/components/approvers, deploy/components/monitoring]`),
		Entry("without the values that an earlier chart lacked, as after --reuse-values",
			"watchNamespaces=null,page=null,webhook=null,approvers=null,monitoring=null,secondRelease=null", "resources: [deploy/default]"),
	)

	It("renders from a copy of its regular files alone, which is what Flux puts into an artifact", func(ctx context.Context) {
		dir := GinkgoT().TempDir()
		runTool(ctx, ".", "find", "chart", "-type", "f", "-exec", "cp", "--parents", "{}", dir, ";")
		args := templateArgs("platform", "--set", everyFeature)
		copied := runTool(ctx, dir, "helm", args...)
		Expect(renderingOf(copied)).To(HaveKey("Deployment/stackjob"))
		Expect(copied).To(Equal(runTool(ctx, ".", "helm", args...)))
	})

	It("puts everything into the release's namespace, even one whose name is a number", func(ctx context.Context) {
		objects := helmTemplate(ctx, "2024", "--set", everyFeature)
		for key, object := range objects {
			Expect(string(object)).NotTo(ContainSubstring("stackjob-system"), key)
		}
		Expect(string(objects["Deployment/stackjob-page"])).To(ContainSubstring(`namespace: "2024"`))
		Expect(string(objects["PrometheusRule/stackjob"])).To(ContainSubstring("kubectl -n 2024 "))
	})

	It("gives the operator rights in the namespaces that it watches, and in no other", func(ctx context.Context) {
		text := runTool(ctx, ".", "helm", templateArgs("platform", "--set", "watchNamespaces={dev,prod}")...)
		var bound []string
		for document := range strings.SplitSeq(text, "\n---\n") {
			var binding rbacv1.RoleBinding
			Expect(yaml.Unmarshal([]byte(document), &binding)).To(Succeed())
			if binding.RoleRef.Name == "stackjob" {
				Expect(binding.Subjects).To(ConsistOf(rbacv1.Subject{Kind: "ServiceAccount", Name: "stackjob", Namespace: "platform"}))
				bound = append(bound, binding.Kind+" in "+binding.Namespace)
			}
		}
		Expect(bound).To(ConsistOf("RoleBinding in dev", "RoleBinding in prod"))
		manager := strictly[appsv1.Deployment](renderingOf(text), "Deployment/stackjob").Spec.Template.Spec.Containers[0]
		Expect(manager.Args).To(ContainElement("--watch-namespaces=dev,prod"))
	})

	DescribeTable("as a second release makes no object that the first has, and binds the ClusterRoles of the first",
		func(ctx context.Context, share string) {
			first := helmTemplate(ctx, "platform", "--set", everyFeature)
			second := helmTemplate(ctx, "team", "--set", "secondRelease=true,page.enabled=true,monitoring.enabled=true", "--set", share)
			for key, document := range second {
				var object metav1.PartialObjectMetadata
				Expect(yaml.Unmarshal(document, &object)).To(Succeed())
				if object.Namespace != "team" {
					Expect(first).NotTo(HaveKey(key))
					binding := strictly[rbacv1.ClusterRoleBinding](second, key)
					Expect(first).To(HaveKey("ClusterRole/" + binding.RoleRef.Name))
				}
			}
			Expect(second).To(HaveKey("ClusterRoleBinding/stackjob-cluster-team"))
		},
		Entry("for a namespace", "watchNamespaces={team}"),
		Entry("for a selector", "extraArgs={--stack-selector=shard=two}"),
	)

	It("applies the values of the page, the webhook and monitoring", func(ctx context.Context) {
		objects := helmTemplate(ctx, "platform", "--set", everyFeature,
			"--set", "image=example.com/own:1,podSpec.imagePullSecrets[0].name=registry,podSpec.serviceAccountName=own",
			"--set", "page.url=https://stackjob.example.com,page.extraArgs={--namespaces=dev},page.resources.limits.memory=2Gi",
			"--set", "webhook.secretName=hooks,monitoring.labels.release=prometheus")
		page := strictly[appsv1.Deployment](objects, "Deployment/stackjob-page").Spec.Template.Spec
		manager := strictly[appsv1.Deployment](objects, "Deployment/stackjob").Spec.Template.Spec.Containers[0]

		Expect(page.Containers[0].Image).To(Equal("example.com/own:1"))
		Expect(page.Containers[0].Args).To(ContainElements("--behind-proxy", "--namespaces=dev"))
		Expect(page.Containers[0].Resources.Limits.Memory().String()).To(Equal("2Gi"))
		Expect(page.ImagePullSecrets).To(ConsistOf(HaveField("Name", "registry")))
		Expect(page.ServiceAccountName).To(BeEmpty(), "the page has no rights of its own")
		Expect(manager.Args).To(ContainElement("--page-url=https://stackjob.example.com"))
		secret := And(HaveField("Name", "STACKJOB_WEBHOOK_SECRET"), HaveField("ValueFrom.SecretKeyRef.Name", "hooks"))
		Expect(manager.Env).To(ContainElement(secret))
		for _, key := range []string{"ServiceMonitor/stackjob", "PrometheusRule/stackjob"} {
			var object metav1.PartialObjectMetadata
			Expect(yaml.Unmarshal(objects[key], &object)).To(Succeed())
			Expect(object.Labels).To(HaveKeyWithValue("release", "prometheus"), key)
		}
	})

	DescribeTable("refuses values that would not do what they say",
		func(ctx context.Context, values, cause string) {
			output, err := exec.CommandContext(ctx, "helm", templateArgs("platform", "--set", values)...).CombinedOutput()
			Expect(err).To(HaveOccurred())
			Expect(string(output)).To(ContainSubstring(cause))
		},
		Entry("a misspelt name", "watchNamespace={dev}", "watchNamespace"),
		Entry("a feature without .enabled", "approvers=true", "approvers"),
		Entry("one namespace that is not in a list", "watchNamespaces=dev", "watchNamespaces"),
		Entry("an empty namespace, which means all", "watchNamespaces[0]=", "watchNamespaces"),
		Entry("an address without a scheme", "page.url=stackjob.example.com", "page/url"),
		Entry("a second release for every Stack", "secondRelease=true", "would take the Stacks of the first"),
		Entry("approvers in a second release", "secondRelease=true,watchNamespaces={dev},approvers.enabled=true", "in the first release"),
	)

	It("applies each of its values, in any namespace", func(ctx context.Context) {
		objects := helmTemplate(ctx, "platform", "--set", "image=example.com/own:1,replicas=2,extraArgs={--paused},crds=false,guard=false",
			"--set", "userRoles=false",
			"--set", "resources.limits.memory=2Gi,podSpec.nodeSelector.pool=system,workspaceDefaults.image=example.com/pulumi:3")
		deployment := strictly[appsv1.Deployment](objects, "Deployment/stackjob")
		pod := deployment.Spec.Template.Spec

		Expect(deployment.Namespace).To(Equal("platform"))
		Expect(strictly[rbacv1.ClusterRoleBinding](objects, "ClusterRoleBinding/stackjob").Subjects).
			To(ConsistOf(HaveField("Namespace", "platform")))
		Expect(deployment.Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		Expect(pod.NodeSelector).To(HaveKeyWithValue("pool", "system"))
		Expect(pod.Containers[0]).To(And(HaveField("Image", "example.com/own:1"), HaveField("Args", ContainElements("operator", "--paused"))))
		Expect(pod.Containers[0].Resources.Limits.Memory().String()).To(Equal("2Gi"))
		Expect(pod.Containers[0].Resources.Requests).To(HaveKey(corev1.ResourceCPU))
		Expect(mountedDefaults(objects).Image).To(Equal("example.com/pulumi:3"))
		Expect(objects).NotTo(HaveKey(Or(HavePrefix("CustomResourceDefinition/"), HavePrefix("ValidatingAdmissionPolicy"))))
		Expect(objects).NotTo(HaveKey(BeElementOf("ClusterRole/stackjob-view", "ClusterRole/stackjob-edit")))
	})

	It("gives the operator known hosts, and a new pod when they change", func(ctx context.Context) {
		withHosts := func(hosts string) rendering {
			return helmTemplate(ctx, "platform", "--set-literal", "knownHosts="+hosts,
				"--set", "workspaceDefaults.image=example.com/pulumi:3")
		}
		const hosts = "# ours\r\n[git.example]:2222,10.0.0.7 ssh-ed25519 AAAA\n"
		objects := withHosts(hosts)
		template := strictly[appsv1.Deployment](objects, "Deployment/stackjob").Spec.Template
		manager := template.Spec.Containers[0]

		Expect(manager.Args).To(ContainElement("--known-hosts=/etc/stackjob-ssh/known_hosts"))
		Expect(manager.VolumeMounts).To(ContainElement(corev1.VolumeMount{Name: "known-hosts", MountPath: "/etc/stackjob-ssh"}))
		volume := And(HaveField("Name", "known-hosts"), HaveField("ConfigMap.Name", "stackjob-known-hosts"))
		Expect(template.Spec.Volumes).To(ContainElement(volume))
		Expect(strictly[corev1.ConfigMap](objects, "ConfigMap/stackjob-known-hosts").Data).To(HaveKeyWithValue("known_hosts", hosts))
		Expect(template.Annotations).To(HaveKey("stackjob.io/defaults"))
		changed := strictly[appsv1.Deployment](withHosts("other"), "Deployment/stackjob").Spec.Template
		Expect(changed.Annotations).NotTo(Equal(template.Annotations))
	})
})
