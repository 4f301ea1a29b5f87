package jobtemplate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/jobtemplate"
)

var _ = Describe("A launch", func() {
	stack := stackOf("")
	stack.Status.States = []v1.State{{ID: "state"}}
	retained, outputs, plan := stack.RetainedSecretName(), stack.OutputsSecretName(), v1.PlanSecretName(stack.RunName(3), 0)
	kept := jobtemplate.Found{Retained: &corev1.Secret{Data: map[string][]byte{"state": []byte("files")}}}
	build := func(run *v1.CurrentUpdate, found jobtemplate.Found) *jobtemplate.Launch {
		launch, err := jobtemplate.Build(stack, run, found, options)
		Expect(err).NotTo(HaveOccurred())
		return launch
	}
	type secrets struct{ made, readable, writable []string }

	DescribeTable("has just the Secrets that its kind of run needs",
		func(purpose v1.Purpose, operation v1.Operation, found jobtemplate.Found, wanted secrets) {
			launch := build(runOf(stack, purpose, operation), found)
			var has secrets
			for _, secret := range launch.Secrets {
				has.made = append(has.made, secret.Name)
			}
			for _, rule := range launch.Role.Rules[1:] {
				if len(rule.Verbs) == 1 {
					has.readable = rule.ResourceNames
				} else {
					has.writable = rule.ResourceNames
				}
			}
			Expect(has).To(Equal(wanted))
			if name := launch.Delivery.Request.RetainedSecret; name != "" {
				Expect(append(has.readable, has.writable...)).To(ContainElement(name))
			}
		},
		Entry("a first update", v1.PurposeApply, v1.OperationUp, jobtemplate.Found{}, secrets{made: []string{retained}, writable: []string{retained, outputs}}),
		Entry("an update beside someone else's outputs", v1.PurposeApply, v1.OperationUp,
			jobtemplate.Found{Retained: kept.Retained, OutputsTaken: true}, secrets{writable: []string{retained}}),
		Entry("a first preview", v1.PurposeApply, v1.OperationPreview, jobtemplate.Found{}, secrets{}),
		Entry("a plan", v1.PurposePlan, v1.OperationUp, kept, secrets{made: []string{plan}, readable: []string{retained}, writable: []string{plan}}),
		Entry("a drift check", v1.PurposeDriftCheck, v1.OperationRefresh, kept, secrets{readable: []string{retained}}),
	)

	It("tells the fetch of a preview which branch limits its git credential", func() {
		preview := stackOf("")
		preview.Annotations = map[string]string{v1.AnnotationPreviewBase: "main"}
		found := jobtemplate.Found{Source: protocol.Source{Git: &protocol.Git{}}}
		launch, err := jobtemplate.Build(preview, runOf(preview, v1.PurposePullRequest, v1.OperationPreview), found, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(launch.Delivery.Source.Git.Base).To(Equal("main"))
		Expect(build(runOf(stack, v1.PurposeApply, v1.OperationUp), found).Delivery.Source.Git.Base).To(BeEmpty())
	})

	It("makes a pod use the copies of what has been deleted, and leaves the Stack as it is", func() {
		deleted := stackOf("{envSecrets: [cloud, other], envs: [cloud], " + podPatch("volumes: [{name: keys, secret: {secretName: cloud}}]") + "}")
		before, theCopy := deleted.DeepCopy(), deleted.CopyName("cloud")
		found := jobtemplate.Found{Copied: []v1.Need{{Kind: "Secret", Name: "cloud"}}}
		launch, err := jobtemplate.Build(deleted, runOf(deleted, v1.PurposeFinalize, v1.OperationDestroy), found, options)
		Expect(err).NotTo(HaveOccurred())

		pod := launch.Job.Spec.Template.Spec
		fromSecret := func(name string) corev1.EnvFromSource {
			return corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
		}
		fromConfigMap := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "cloud"}}}
		Expect(pod.Containers[0].EnvFrom).To(ConsistOf(fromSecret(theCopy), fromSecret("other"), fromConfigMap))
		Expect(pod.Volumes).To(ContainElement(And(HaveField("Name", "keys"), HaveField("Secret.SecretName", theCopy))))
		Expect(launch.Job.Annotations).To(HaveKeyWithValue(v1.AnnotationCopies, "Secret cloud"))
		Expect(deleted).To(Equal(before))
	})

	It("hands a teardown its retained files, and no right to any Secret", func() {
		run := runOf(stack, v1.PurposeFinalize, v1.OperationDestroy)
		run.StateID = "state"
		Expect(build(run, kept)).To(And(HaveField("Delivery.Request.Target.Retained", []byte("files")), HaveField("Role.Rules", HaveLen(1))))
	})
})
