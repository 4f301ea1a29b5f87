package forge_test

import (
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/jobtemplate"
)

// withCredentials has the word writer in each credential of a Stack.
const withCredentials = `
stack: dev
backend: postgres://pulumi:writer@db.example/state?sslmode=require
secretsProvider: hashivault://state?token=writer
serviceAccountName: writer
envRefs: {PASSPHRASE: {type: Literal, literal: {value: writer}}}
envs: [writer]
envSecrets: [writer]
accessTokenSecret: writer
oidc: {organization: writer}
config: {size: large}
secrets: {pin: writer}
secretsRef: {password: {type: Secret, secret: {name: writer, key: password}}}
outputsRef: {database: {stack: writer, key: url}}
workspaceTemplate:
  spec:
    serviceAccountName: writer
    env: [{name: TOKEN, value: writer}]
    envFrom: [{secretRef: {name: writer}}]
    stacks:
      - {name: dev, secretsProvider: "hashivault://state?token=writer", config: [{key: code, value: writer, secret: true}]}
      - {name: prod, config: [{key: other, value: writer, secret: true}]}
    podTemplate:
      spec:
        serviceAccountName: writer
        nodeSelector: {pool: ci}
        initContainers: [{name: fetch, env: [{name: GIT_LFS_SKIP_SMUDGE, value: "1"}]}]
        containers: [{name: pulumi, env: [{name: KEY, value: writer}], envFrom: [{secretRef: {name: writer}}]}]
`

// standIns is the least that spec.pullRequests has to name for that Stack.
const standIns = `
pullRequests:
  serviceAccountName: reader
  secretsRef:
    pin: &dummy {type: Literal, literal: {value: dummy}}
    code: *dummy
    database: *dummy
  outputsRef: {password: {stack: staging, key: password}}
`

var _ = Describe("A preview", func() {
	var (
		s    *scene
		app  *v1.Stack
		pull *mockPull
	)
	BeforeEach(func() {
		s = newScene(v1.ForgeGitHub)
		app, pull = s.stack("app"), s.open(1, "app/index.ts")
		app.Spec.PullRequests = &v1.PullRequests{}
	})
	specify := func(documents ...string) {
		GinkgoHelper()
		for _, document := range documents {
			Expect(yaml.UnmarshalStrict([]byte(document), &app.Spec)).To(Succeed())
		}
	}
	// preview returns the preview as the API server has stored it, and what its run is made of.
	preview := func() (*v1.Stack, *jobtemplate.Launch) {
		GinkgoHelper()
		s.poll()
		Expect(s.previews).To(HaveKey("app-pr-1"), app.Spec.WhyNoPreviews())
		encoded, err := json.Marshal(s.previews["app-pr-1"])
		Expect(err).NotTo(HaveOccurred())
		stored := &v1.Stack{}
		Expect(json.Unmarshal(encoded, stored)).To(Succeed())
		s.previews["app-pr-1"] = stored
		s.poll()
		Expect(s.updates).To(BeZero(), "it is specified anew at each poll")

		run := &v1.CurrentUpdate{Name: "run", Purpose: v1.PurposePullRequest, Type: v1.OperationUp}
		launch, err := jobtemplate.Build(stored, run, jobtemplate.Found{}, jobtemplate.Options{})
		Expect(err).NotTo(HaveOccurred())
		return stored, launch
	}

	DescribeTable("has none of the Stack's credentials, and nothing that writes,", func(more string, inJob ...string) {
		specify(withCredentials, "{cache: {claimName: packages}, destroyOnFinalize: true}", standIns, more)
		stack, launch := preview()
		Expect(yaml.Marshal(stack)).NotTo(ContainSubstring("writer"))
		Expect(stack.Annotations).To(HaveKeyWithValue(v1.AnnotationPreviewBase, "main"))
		Expect(stack.Spec.Backend).To(Equal("postgres://db.example/state?sslmode=require"))
		Expect(stack.Spec.OutputsRef).To(HaveKeyWithValue("password", HaveField("Stack", "staging")))
		for _, text := range append(inJob, "serviceAccountName: reader") {
			Expect(yaml.Marshal(launch.Job)).To(ContainSubstring(text))
		}
		Expect(launch.Delivery.Request.CreateStack).To(BeFalse())
		Expect(launch.Delivery.Request.Config).To(ConsistOf(
			HaveField("Key", "size"), HaveField("Key", "pin"), HaveField("Key", "code"), HaveField("Key", "database")))
		Expect(launch.Role.Rules).To(HaveExactElements(
			HaveField("ResourceNames", ConsistOf("run")), HaveField("ResourceNames", ConsistOf("run-plan-0"))))
	},
		Entry("with no variables of its own", "{}", "pool: ci", "GIT_LFS_SKIP_SMUDGE"),
		Entry("with its own variables", "pullRequests: {envSecrets: [read-only]}", "name: read-only", "pool: ci"),
		Entry("with its own login", "pullRequests: {oidc: {organization: acme, team: readers}}", "urn:pulumi:org:acme"),
		Entry("with its own pod", `
workspaceTemplate: {spec: {podTemplate: {metadata: {annotations: {role: writer}}, spec: {volumes: [{name: writer, emptyDir: {}}]}}}}
pullRequests: {podTemplate: {spec: {nodeSelector: {pool: sandbox}}}}`, "pool: sandbox"),
	)

	It("has the Stack's credentials under trustBranches, but for those that it has its own of", func() {
		specify(withCredentials, `
pullRequests: {trustBranches: true, envSecrets: [read-only], outputsRef: {password: {stack: staging, key: password}}}
workspaceTemplate: {spec: {podTemplate: {spec: {initContainers: [{name: fetch, command: [make], env: [{name: KEY, value: theirs}]}]}}}}`)
		stack, launch := preview()
		Expect(launch.Job.Spec.Template.Spec.ServiceAccountName).To(Equal("writer"))
		Expect(stack.Spec).To(And(
			HaveField("Backend", app.Spec.Backend), HaveField("Secrets", app.Spec.Secrets), HaveField("SecretsRef", BeEmpty()),
			HaveField("OutputsRef", HaveLen(2)), HaveField("EnvSecrets", ConsistOf("read-only")), HaveField("EnvRefs", BeEmpty())))
		Expect(yaml.Marshal(launch.Job)).NotTo(ContainSubstring("theirs"))
		Expect(stack.Annotations).NotTo(HaveKey(v1.AnnotationPreviewBase))
	})

	const reader = "pullRequests: {serviceAccountName: reader}\n"
	pod := func(template string) string {
		return reader + "workspaceTemplate: {spec: {podTemplate: " + template + "}}"
	}

	DescribeTable("is not made, and the pull request says why,", func(spec, why string) {
		specify(spec)
		Expect(app.Spec.WhyNoPreviews()).To(And(ContainSubstring("needs "+why+"."), ContainSubstring("trustBranches")))
		s.poll()
		Expect(s.previews).To(BeEmpty())
		Expect(s.said(1)).To(And(ContainSubstring("not previewed"), ContainSubstring(app.Spec.WhyNoPreviews())))
		Expect(s.shown(pull.head)).To(ConsistOf("stackjob failure", "stackjob/prod/app failure"))

		app.Spec.PullRequests.TrustBranches = true
		s.poll()
		Expect(s.previews).To(HaveLen(1))
		Expect(s.said(1)).NotTo(ContainSubstring("not previewed"))
	},
		Entry("without credentials", "pullRequests: {approveOnMerge: true}", "a serviceAccountName"),
		Entry("with variables alone", "pullRequests: {envSecrets: [read-only]}", "a serviceAccountName"),
		Entry("without values for the secret configuration", withCredentials+reader,
			"an entry in secretsRef or outputsRef for code, database, password, pin"),
		Entry("for a volume", pod("{spec: {volumes: [{name: keys, secret: {secretName: keys}}]}}"),
			"a podTemplate, since the Stack's has volumes"),
		Entry("for a mount", pod("{spec: {containers: [{name: pulumi, volumeMounts: [{name: stackjob-source, mountPath: /git}]}]}}"),
			"a podTemplate, since the Stack's has containers"),
		Entry("for a sidecar", pod("{spec: {containers: [{name: fetch, image: agent}]}}"),
			"a podTemplate, since the Stack's has containers"),
		Entry("for a step of the user's", pod("{spec: {initContainers: [{name: fetch, command: [login]}]}}"),
			"a podTemplate, since the Stack's has initContainers"),
		Entry("for an annotation, or the node's network", pod("{metadata: {annotations: {role: admin}}, spec: {hostNetwork: true}}"),
			"a podTemplate, since the Stack's has metadata, hostNetwork"),
	)

	DescribeTable("may be kept", func(change func(parent, preview *v1.Stack), kept bool) {
		specify("pullRequests: {serviceAccountName: reader, podTemplate: {spec: {dnsPolicy: None, hostname: a}}}")
		stack, _ := preview()
		change(app, stack)
		Expect(forge.MayKeep(app, stack)).To(Equal(kept))
	},
		Entry("through changes that leave its credentials alone", func(parent, _ *v1.Stack) {
			parent.Spec.PullRequests.Limit, parent.Spec.PullRequests.ApproveOnMerge = 3, true
			parent.Spec.PullRequests.PodTemplate.Spec.Raw = []byte(`{"hostname": "a", "dnsPolicy": "None"}`)
			parent.Spec.EnvSecrets = []string{"writer"}
		}, true),
		Entry("not with credentials that it is no longer meant to have",
			func(parent, _ *v1.Stack) { parent.Spec.PullRequests.ServiceAccountName = "nobody" }, false),
		Entry("not once the Stack has a secret without a stand-in",
			func(parent, _ *v1.Stack) { parent.Spec.Secrets = map[string]string{"pin": "1234"} }, false),
		Entry("not if an earlier release has made it, with the Stack's secrets",
			func(_, preview *v1.Stack) { delete(preview.Annotations, v1.AnnotationPreviewCredentials) }, false),
		Entry("not once the Stack asks for none", func(parent, _ *v1.Stack) { parent.Spec.PullRequests = nil }, false),
	)
})
