package deploy_test

import (
	"context"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = DescribeTable("An example overlay refers only to objects that it makes",
	func(ctx context.Context, overlay, name, pulumiStack string) {
		objects := kustomize(ctx, "examples/overlays/"+overlay)
		spec := strictly[v1.Stack](objects, "Stack/"+name).Spec
		var pod corev1.PodSpec
		Expect(yaml.UnmarshalStrict(spec.Workspace().PodTemplate.Spec.Raw, &pod)).To(Succeed())

		Expect(spec.Stack).To(Equal(pulumiStack))
		Expect(objects).To(SatisfyAll(
			HaveKey("Program/"+spec.ProgramRef.Name),
			HaveKey("ServiceAccount/"+spec.ServiceAccountName),
			HaveKey("Secret/"+spec.EnvSecrets[0]),
			HaveKey("Secret/"+spec.SecretsRef["apiToken"].Secret.Name),
			HaveKey("ConfigMap/"+spec.ConfigRef["greeting"].Name),
			HaveKey("PersistentVolumeClaim/"+pod.Volumes[0].PersistentVolumeClaim.ClaimName),
		))
	},
	Entry("dev", "dev", "dev-app", "dev"),
	Entry("prod", "prod", "prod-app", "prod"),
	Entry("pull-request", "pull-request", "pr-0-app", "pr-0-app"),
)

// everyReference is a Stack that names an object in each field that can, and those objects.
const everyReference = `
apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: app}
spec:
  stack: dev
  programRef: {name: the-program}
  fluxSource: {sourceRef: {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, name: the-source}}
  prerequisites: [{name: the-stack}]
  promoteAfter: [{stack: the-stack}, {status: tests}]
  serviceAccountName: the-account
  cache: {claimName: the-claim}
  envs: [the-settings]
  envSecrets: [the-secret]
  accessTokenSecret: the-secret
  gitAuthSecret: the-secret
  forge: {type: Gitea, secretName: the-secret}
  notify: [{secretName: the-secret}]
  pullRequests:
    serviceAccountName: the-account
    envs: [the-settings]
    envSecrets: [the-secret]
    podTemplate:
      spec:
        volumes:
          - {name: a, secret: {secretName: the-secret}}
          - {name: b, configMap: {name: the-settings}}
          - {name: c, persistentVolumeClaim: {claimName: the-claim}}
  envRefs:
    PULUMI_CONFIG_PASSPHRASE: &ref {type: Secret, secret: {name: the-secret, key: k}}
  gitAuth:
    accessToken: *ref
    basicAuth: {userName: *ref, password: *ref}
    sshAuth: {sshPrivateKey: *ref, password: *ref, knownHosts: *ref}
    githubApp: {appID: *ref, installationID: *ref, privateKey: *ref}
  workspaceTemplate:
    spec:
      serviceAccountName: the-account
      git:
        auth:
          token: &key {name: the-secret, key: k}
          sshPrivateKey: *key
          knownHosts: *ref
          username: *key
          password: *key
          githubApp: {appID: *key, installationID: *key, privateKey: *key}
      env: &env
        - {name: A, valueFrom: {secretKeyRef: *key}}
        - {name: B, valueFrom: {configMapKeyRef: {name: the-settings, key: k}}}
      envFrom: &envFrom [{secretRef: {name: the-secret}}, {configMapRef: {name: the-settings}}]
      podTemplate:
        spec:
          serviceAccountName: the-account
          priorityClassName: the-priority
          imagePullSecrets: [{name: the-secret}]
          containers: [{name: pulumi, env: *env, envFrom: *envFrom}]
          initContainers: [{name: setup, env: *env, envFrom: *envFrom}]
          volumes:
            - {name: a, secret: {secretName: the-secret}}
            - {name: b, configMap: {name: the-settings}}
            - {name: c, persistentVolumeClaim: {claimName: the-claim}}
            - {name: d, csi: {driver: d, nodePublishSecretRef: {name: the-secret}}}
            - {name: e, projected: {sources: [{secret: {name: the-secret}}, {configMap: {name: the-settings}}]}}
---
{apiVersion: pulumi.com/v1, kind: Stack, metadata: {name: the-stack}}
---
{apiVersion: pulumi.com/v1, kind: Program, metadata: {name: the-program}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: the-source}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: the-account}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: the-claim}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: the-priority}}
`

const prefixAndGenerators = `
namePrefix: dev-
secretGenerator: [{name: the-secret, literals: [k=v]}]
configMapGenerator: [{name: the-settings, literals: [k=v]}]
`

var _ = Describe("The component name-references", func() {
	It("renames what a Stack refers to, in every field", func(ctx context.Context) {
		objects := withComponent(ctx, "name-references", prefixAndGenerators, everyReference)
		strictly[v1.Stack](objects, "Stack/dev-app")

		names := regexp.MustCompile(`[-\w]*the-[-\w]+`).FindAllString(string(objects["Stack/dev-app"]), -1)
		Expect(names).NotTo(BeEmpty())
		for _, name := range names {
			Expect(objects).To(HaveKey(HaveSuffix("/"+name)), "%s", objects["Stack/dev-app"])
		}
	})

	It("renames a gate by the name alone, whatever namespace it gives", func(ctx context.Context) {
		objects := withComponent(ctx, "name-references", "namePrefix: prod-", `
apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: app}
spec:
  promoteAfter: [{stack: staging-app, namespace: staging}, {stack: app, namespace: canary}]
`)
		gates := strictly[v1.Stack](objects, "Stack/prod-app").Spec.PromoteAfter
		Expect(gates).To(HaveExactElements(HaveField("Stack", "staging-app"), HaveField("Stack", "prod-app")))
	})

	It("leaves alone an object that is made elsewhere, and a map's key that it was not told of", func(ctx context.Context) {
		objects := withComponent(ctx, "name-references", prefixAndGenerators, `
apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: app}
spec:
  envSecrets: [made-elsewhere]
  envRefs:
    UNUSUAL: {type: Secret, secret: {name: the-secret, key: k}}
`)
		spec := strictly[v1.Stack](objects, "Stack/dev-app").Spec
		Expect(spec.EnvSecrets).To(ConsistOf("made-elsewhere"))
		Expect(spec.EnvRefs["UNUSUAL"].Secret.Name).To(Equal("the-secret"))
	})
})
