package jobtemplate_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/jobtemplate"
)

var _ = Describe("Inspect", func() {
	const patchPath, itemPath = "spec.workspaceTemplate.spec.podTemplate.spec", "spec.workspaceTemplate.spec.stacks[0].config[0]"
	item := func(fields string) string {
		return workspace("stacks: [{name: dev, config: [{key: k, " + fields + "}]}]")
	}

	DescribeTable("names the field that is wrong",
		func(spec, path string) {
			Expect(jobtemplate.Inspect(stackOf(spec), options)).Error().To(MatchError(HavePrefix(path + ":")))
		},
		EntryDescription("%[1]s"),
		Entry(nil, "stack: --help", "spec.stack"),
		Entry(nil, "stack: a/b/c/d", "spec.stack"),
		Entry(nil, "timeout: -1s", "spec.timeout"),
		Entry(nil, "oidc: {organization: acme, expiration: -1h}", "spec.oidc.expiration"),
		Entry(nil, "driftCheckInterval: 99999999999h", "spec.driftCheckInterval"),
		Entry(nil, "onDrift: Repair", "spec.onDrift"),
		Entry(nil, "onDrift: Repair\ndriftCheckInterval: 1h\ntargets: [urn]", "spec.onDrift"),
		Entry(nil, "envRefs: {A: {type: Env, env: {name: HOME}}}", "spec.envRefs[A].type"),
		Entry(nil, "envRefs: {A: {type: Literal}}", "spec.envRefs[A].literal"),
		Entry(nil, "envRefs: {A: {type: Literal, literal: {value: a}, path: true}}", "spec.envRefs[A].path"),
		Entry(nil, "secretsRef: {a: {type: FS, filesystem: {path: /x}}}", "spec.secretsRef[a].type"),
		Entry(nil, "secretsRef: {a: {type: Secret}}", "spec.secretsRef[a].secret"),
		Entry(nil, "secretsRef: {a: {type: Secret, secret: {name: s, key: k, namespace: other}}}", "spec.secretsRef[a].secret.namespace"),
		Entry(nil, "configRef: {a: {name: ../x, key: k}}", "spec.configRef[a]"),
		Entry(nil, "configRef: {a: {name: settings, key: ''}}", "spec.configRef[a].key"),
		Entry(nil, "outputsRef: {a: {stack: '', key: k}}", "spec.outputsRef[a].stack"),
		Entry(nil, "outputsRef: {a: {stack: app, key: k}}", "spec.outputsRef[a].stack"),
		Entry(nil, "envs: [Not_A_Name]", "spec.envs"),
		Entry(nil, "promoteAfter: [{stack: dev}]", "spec.promoteAfter"),
		Entry(nil, "branch: main\npromoteAfter: [{stack: dev, soak: -1h}]", "spec.promoteAfter[0].soak"),
		Entry(nil, "branch: main\npromoteAfter: [{stack: a/b}]", "spec.promoteAfter[0].stack"),
		Entry(nil, "branch: main\npromoteAfter: [{status: ci}]", "spec.promoteAfter[0].status"),
		Entry(nil, "prerequisites: [{name: ''}]", "spec.prerequisites[0].name"),
		Entry(nil, workspace("securityProfile: Restricted"), "spec.workspaceTemplate.spec.securityProfile"),
		Entry(nil, item("secret: true"), itemPath),
		Entry(nil, item("valueFrom: {json: true}"), itemPath+".valueFrom"),
		Entry(nil, item("path: true, value: 1"), itemPath+".path"),
		Entry(nil, podPatch("nodeSelecter: {a: b}"), patchPath),
		Entry(nil, podPatch("containers: [{name: pulumii}]"), patchPath),
		Entry(nil, podPatch("containers: [{name: pulumi, $patch: delete}]"), patchPath),
		Entry(nil, podPatch("initContainers: null"), patchPath),
	)

	It("lists all that a run would use, and what a change to each means", func() {
		used, err := jobtemplate.Inspect(stackOf(`
backend: postgres://user:password@db
accessTokenSecret: token
envs: [env]
envSecrets: [env-secret]
envRefs: {A: {type: Secret, secret: {name: var, key: a}}}
configRef: {a: {name: config, key: a}}
secretsRef: {a: {type: Secret, secret: {name: secret, key: a, namespace: team}}, b: {type: Literal, literal: {value: b}}}
cache: {claimName: cache}
`+podPatch("imagePullSecrets: [{name: pull}], volumes: [{name: v, projected: {sources: [{secret: {name: projected, optional: true}}]}}]")), options)
		Expect(err).NotTo(HaveOccurred())
		var listed []string
		for _, ref := range used {
			listed = append(listed, fmt.Sprintf("%s/%s config=%t optional=%t", ref.Kind, ref.Name, ref.Use == refs.Config, ref.Optional))
		}
		Expect(listed).To(ConsistOf(
			"ConfigMap/config config=true optional=false", "Secret/secret config=true optional=false", "ConfigMap/env config=true optional=false",
			"Secret/token config=false optional=false", "Secret/var config=false optional=false", "Secret/env-secret config=false optional=false",
			"Secret/pull config=false optional=true", "Secret/projected config=false optional=true",
			"ServiceAccount/default config=false optional=true", "PersistentVolumeClaim/cache config=false optional=true",
		))
	})
})

// If this fails because a Ref.Field was reworded, give FirstReleaseDigest the former words. Do not change the digests here.
var _ = It("The digests that the first release stored are still recognized", func() {
	used, err := jobtemplate.Inspect(stackOf(`
accessTokenSecret: keys
envs: [settings]
envSecrets: [keys]
envRefs: {A: {type: Secret, secret: {name: keys, key: db}}}
configRef: {a: {name: settings, key: zones}}
secretsRef: {a: {type: Secret, secret: {name: keys, key: api}}}
cache: {claimName: cache}
`+podPatch(`imagePullSecrets: [{name: keys}], volumes: [{name: v, configMap: {name: settings}}], containers: [{name: side, image: x,
  envFrom: [{secretRef: {name: keys}}], env: [{name: B, valueFrom: {configMapKeyRef: {name: settings, key: zones}}}]}]`)), options)
	Expect(err).NotTo(HaveOccurred())
	Expect([]string{objects.FirstReleaseDigest(used, refs.Config, "program"), objects.FirstReleaseDigest(used, refs.Credential, "", "")}).
		To(Equal([]string{"d6d555c80f540de8fd84", "2bfd436f443b9b79d0ca"}))
})
