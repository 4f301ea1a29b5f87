package e2e_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

// mistake is some fields of a spec, and what its author should be told.
type mistake struct{ fields, complaint string }

var refusedMistakes = []mistake{
	{`stack: ""`, "spec.stack"},
	{`stack: dev, projectRepo: "https://git.test/a/b", branch: main, commit: abc`, "set either branch or commit, not both"},
	{`stack: dev, timeout: 5 minutes`, "spec.timeout"},
	{`stack: dev, envRefs: {A: {type: secret}}`, `spec.envRefs.A.type: Unsupported value: "secret"`},
	{`stack: dev, secretRefs: {}`, `unknown field "spec.secretRefs"`},
	{`stack: dev, workspaceTemplate: {spec: {imagePulPolicy: Always}}`, `unknown field "spec.workspaceTemplate.spec.imagePulPolicy"`},
	{`stack: dev, updateTemplate: {spec: {targets: [a]}}`, `unknown field "spec.updateTemplate.spec.targets"`},
}

var stallingMistakes = []mistake{
	{`stack: my stack`, "spec.stack: Invalid value"},
	{`branch: main`, "spec.projectRepo: Required value"},
	{`projectRepo: "https://git.test/a/b"`, "spec.branch: Required value: set either branch or commit"},
	{`projectRepo: "ftp://git.test/a/b", branch: main`, "spec.projectRepo: Invalid value"},
	{`projectRepo: "https://git.test/a/b", branch: main, repoDir: ../up`, "spec.repoDir: Invalid value"},
	{`projectRepo: "https://git.test/a/b", branch: main, gitAuth: {}`, "spec.gitAuth: Required value"},
	{`projectRepo: "https://git.test/a/b", branch: main, paths: ["[a"]`, "spec.paths: Invalid value"},
	{`projectRepo: "https://git.test/a/b", branch: main, gitAuthSecret: half`, "spec.gitAuthSecret: the Secret \"half\" needs the key"},
	{`envRefs: {A: {type: Env, env: {name: EXAMPLE}}}`, "spec.envRefs[A].type: Invalid value"},
	{`secretsRef: {a: {type: FS, filesystem: {path: /example}}}`, "spec.secretsRef[a].type: Invalid value"},
	{`secretsRef: {a: {type: Secret}}`, "spec.secretsRef[a].secret: Required value"},
	{`secretsRef: {a: {type: Secret, secret: {name: a, key: a, namespace: elsewhere}}}`, "spec.secretsRef[a].secret.namespace: Invalid value"},
	{`secretsRef: {a: {type: Secret, secret: {name: passphrase, key: typo}}}`, `spec.secretsRef[a]: the Secret "passphrase" has no key "typo"`},
	{`workspaceTemplate: {spec: {securityProfile: Restricted}}`, `securityProfile: Unsupported value: "Restricted"`},
	{`envs: [absent]`, `spec.envs: the ConfigMap "absent" does not exist`},
	{`workspaceTemplate: {spec: {podTemplate: {spec: {containers: [{name: pulumi, volumeMount: []}]}}}}`, `unknown field "containers[0].volumeMount"`},
	{`workspaceTemplate: {spec: {podTemplate: {spec: {containers: [{name: Pulumi}]}}}}`, `the one that runs Pulumi is named "pulumi"`},
}

var _ = Describe("a mistake in a Stack", func() {
	It("is refused at apply time where the schema can tell", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		for _, m := range refusedMistakes {
			Expect(w.Apply(ctx, "apiVersion: pulumi.com/v1\nkind: Stack\nmetadata: {name: app}\nspec: {"+m.fields+"}")).
				To(MatchError(ContainSubstring(m.complaint)), m.fields)
		}
	})

	It("otherwise stalls it with the field's path, and starts nothing", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.create(fixture.Secret("half", "username", "someone"))
		for i, m := range stallingMistakes {
			stack := &v1.Stack{ObjectMeta: named(fmt.Sprint("case-", i)), Spec: v1.StackSpec{Stack: "dev"}}
			must(yaml.UnmarshalStrict([]byte("{"+m.fields+"}"), &stack.Spec))
			w.create(stack)
			Expect(w.stalled(stack.Name, v1.ReasonSpecInvalid)).To(ContainSubstring(m.complaint), m.fields)
			Expect(w.jobs(stack.Name)).To(BeEmpty())
		}
	})

	It("is only warned of where the Pulumi Kubernetes Operator would run the Stack", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.kubectl("label", "namespace", w.Name, "--overwrite", "pod-security.kubernetes.io/enforce=baseline")
		w.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.WorkspaceTemplate.Spec.SecurityProfile = "privileged" })
		w.ready("app")
		Eventually(ctx, w.events).WithArguments("app").Should(ContainElement(HavePrefix("UnknownSecurityProfile")))
	})

	It("wakes as each one is mended, in the spec or in what it refers to", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		template := w.newStack("app").Spec.WorkspaceTemplate
		w.deploy("app", "config: {tags: {type: object}}\n"+fixture.Items("${tags.team}", "a"), func(stack *v1.Stack) {
			stack.Spec.ConfigRef = map[string]v1.ConfigMapRef{"tags": {Name: "values", Key: "tags", JSON: true}}
			stack.Spec.WorkspaceTemplate.Spec.PodTemplate.Spec = &runtime.RawExtension{Raw: []byte(`{"nodeSelecter": {}}`)}
		})
		stallsWith := func(complaint string) {
			GinkgoHelper()
			Eventually(ctx, w.stalled).WithArguments("app", v1.ReasonSpecInvalid).Should(ContainSubstring(complaint))
		}
		stallsWith(`spec.workspaceTemplate.spec.podTemplate.spec: unknown field "nodeSelecter"`)
		edit(w, "app", func(stack *v1.Stack) { stack.Spec.WorkspaceTemplate = template })
		stallsWith(`spec.configRef[tags]: the ConfigMap "values" does not exist`)
		w.create(&corev1.ConfigMap{ObjectMeta: named("values"), Data: map[string]string{"tags": "team: blue"}})
		stallsWith("spec.configRef[tags]: the value is not JSON")
		edit(w, "values", func(values *corev1.ConfigMap) { values.Data["tags"] = `{"team": "blue"}` })
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=blue"))
	})
})
