package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// helpers are what a Stack that manages ConfigMaps comes with.
const helpers = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: deployer, annotations: {cloud.example/role: deployer}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: deployer}
rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}
subjects: [{kind: ServiceAccount, name: deployer}]
---
apiVersion: v1
kind: Secret
metadata: {name: cloud}
stringData: {TOKEN: a-cloud-token}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {REGION: north}
`

var helperNames = []string{"serviceaccount/deployer", "role/deployer", "rolebinding/deployer", "secret/cloud", "configmap/settings"}

func withHelpers(stack *v1.Stack) {
	stack.Spec.ServiceAccountName, stack.Spec.EnvSecrets, stack.Spec.Envs = "deployer", []string{"cloud"}, []string{"settings"}
}

// existing returns those of the objects that exist.
func (w *world) existing(objects ...string) []string {
	GinkgoHelper()
	return strings.Fields(w.kubectl(slices.Concat([]string{"get", "--ignore-not-found", "-o", "name"}, objects)...))
}

// copies names the operator's copies of deleted Secrets and ConfigMaps.
func (w *world) copies() []string {
	GinkgoHelper()
	return strings.Fields(w.kubectl("get", "secrets,configmaps", "-l", v1.LabelComponent+"="+v1.ComponentCopy, "-o", "name"))
}

// manualExample returns the YAML under a heading of the manual.
func manualExample(page, heading string) string {
	GinkgoHelper()
	text := value(os.ReadFile(filepath.Join(cluster.Workspace().Repo, "docs", page)))
	example := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(heading) + "\n.*?```yaml\n(.*?)```").FindSubmatch(text)
	Expect(example).NotTo(BeNil(), "docs/%s has no example under %q", page, heading)
	return string(example[1])
}

var _ = Describe("one deletion of a Stack with its helpers", func() {
	It("by kubectl delete -k destroys with their rights, and leaves none of them", teardownTimeout, func(ctx context.Context) {
		w, overlay := newWorld(ctx), newManifestDir()
		program := "resources:\n  made: {type: kubernetes:core/v1:ConfigMap, properties: {metadata: {name: made}}}\n" +
			"  a: {type: ledger:index:Item, properties: {name: a, value: one}, options: {dependsOn: [\"${made}\"]}}\n"
		overlay.write("helpers.yaml", helpers)
		overlay.write("program.yaml", w.manifest(fixture.Program("app", program)))
		overlay.write("stack.yaml", w.manifest(w.newStack("app", withHelpers, func(s *v1.Stack) {
			s.Spec.WorkspaceTemplate.Spec.Image = cluster.Tag(ctx, image.PulumiKubernetes)
		})))
		overlay.write("kustomization.yaml", "resources: [helpers.yaml, program.yaml, stack.yaml]\n")
		w.kubectl("apply", "-k", string(overlay))
		w.ready("app")
		Eventually(ctx, w.guardComplaint).WithArguments("serviceaccount", "deployer").Should(BeEmpty())
		account := get[corev1.ServiceAccount](w, "deployer")

		w.hold(ledger.Delete, "a")
		deletion := inBackground(w.KubectlCommand(ctx, "delete", "-k", string(overlay)))
		w.started(ledger.Delete, "a")
		// The API server would refuse the tokens of the deleted account after a minute.
		Expect(get[corev1.ServiceAccount](w, "deployer").ObjectMeta).To(And(HaveField("UID", Not(Equal(account.UID))),
			HaveField("DeletionTimestamp", BeNil()), HaveField("Annotations", HaveKeyWithValue("cloud.example/role", "deployer"))))
		w.release(ledger.Delete, "a")

		exitsWith(0, deletion)
		Expect(w.existing("configmap/made", "stack/app")).To(BeEmpty())
		Expect(w.events("app")).NotTo(ContainElement(HavePrefix("StackUpdateFailure")))
		Eventually(ctx, func() []string { return w.existing(helperNames...) }).Should(BeEmpty())
		w.tornDown("app")
		Expect(w.kubectl("get", "serviceaccounts", "-o", "name")).To(Equal("serviceaccount/default\n"))
	})

})

var _ = Describe("an object that is deleted while a Stack needs it", func() {
	It("is held or copied until it is released, or until the Stack has gone or no longer names it", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.Apply(ctx, helpers))
		w.deploy("app", fixture.Items("one", "a"), withHelpers)
		w.deploy("other", fixture.Items("one", "b"), func(s *v1.Stack) { s.Spec.EnvSecrets = []string{"cloud"} })
		w.ready("app")
		w.ready("other")
		Eventually(ctx, func() []string { return get[corev1.ConfigMap](w, "settings").Finalizers }).Should(ConsistOf(v1.NeededFinalizer))
		w.kubectl("delete", "--wait=false", "secret/cloud", "configmap/settings", "role/deployer", "rolebinding/deployer")

		var told string
		Eventually(ctx, func() string { told = w.kubectl("events", "--for=role/deployer"); return told }).Should(ContainSubstring("The Stack app needs this"))
		w.shell(told[strings.LastIndex(told, "kubectl "):])
		Eventually(ctx, func() []string { return w.existing(helperNames...) }).
			Should(ConsistOf("serviceaccount/deployer", "rolebinding.rbac.authorization.k8s.io/deployer"))
		Expect(w.condition("app", v1.ConditionCopiesKept, v1.ReasonOriginalDeleted)).To(ContainSubstring("ConfigMap settings, Secret cloud"))
		Expect(w.copies()).To(HaveLen(3))

		w.deleteStack("app")
		w.gone("app")
		Expect(w.cloud()).To(ConsistOf("b=one"))
		Eventually(ctx, func() []string { return w.existing(helperNames...) }).Should(ConsistOf("serviceaccount/deployer"))
		Eventually(ctx, func() metav1.ObjectMeta { return get[corev1.ServiceAccount](w, "deployer").ObjectMeta }).Should(HaveField("Finalizers", BeEmpty()))
		Eventually(ctx, w.copies).Should(ConsistOf(HavePrefix("secret/other-")))
		edit(w, "other", func(s *v1.Stack) { s.Spec.EnvSecrets = nil })
		Eventually(ctx, w.copies).Should(BeEmpty())

		By("refusing a list of further deletions that it could not read")
		Expect(w.Apply(ctx, strings.NewReplacer("pr-7", w.Name, "also-delete: namespace", "also-delete: pvc/state").
			Replace(manualExample("teardown.md", "With Argo CD or Flux")))).To(MatchError(ContainSubstring("persistentvolumeclaim/NAME")))
	})
})
