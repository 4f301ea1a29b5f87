package jobtemplate_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/preview"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/jobtemplate"
)

var _ = Describe("A cache", func() {
	own := stackOf("").CacheName()

	DescribeTable("is on", func(spec string, byDefault bool, claim string) {
		parent, options := stackOf(spec), jobtemplate.Options{CacheByDefault: byDefault}
		ofParent := jobtemplate.CacheOf(parent, options)
		if claim == "" {
			Expect(ofParent).To(BeNil())
			return
		}
		Expect(ofParent).To(Equal(&jobtemplate.Cache{ClaimName: claim, Managed: claim == own}))
		ofPreview := jobtemplate.CacheOf(preview.Personal(parent, "app-preview", preview.Source{Ref: "topic"}), options)
		Expect(ofPreview).To(Equal(&jobtemplate.Cache{ClaimName: claim, Managed: claim == own, ReadOnly: true}))
	},
		Entry("no claim unless it is asked for", "", false, ""),
		Entry("the Stack's own claim", "cache: {}", false, own),
		Entry("also by default", "", true, own),
		Entry("the claim that the Stack names", "cache: {claimName: shared}", true, "shared"),
		Entry("none by default for a Program", "programRef: {name: app}", true, ""),
		Entry("or without an install", "skipInstall: true", true, ""),
	)

	It("shows a preview only its own directories, to read", func() {
		stack := preview.Personal(stackOf("cache: {claimName: shared}"), "app-preview", preview.Source{Ref: "topic"})
		job, err := jobtemplate.Job(stack, runOf(stack, v1.PurposePlan, v1.OperationUp), options)
		Expect(err).NotTo(HaveOccurred())
		var mounts []corev1.VolumeMount
		Expect(job.Spec.Template.Spec.Containers[0].VolumeMounts).To(ContainElement(HaveField("Name", "stackjob-cache"), &mounts))
		Expect(mounts).To(HaveEach(And(HaveField("ReadOnly", true), HaveField("SubPath", BeElementOf(protocol.PreviewCacheDirs)))))
	})

	It("is no place for a file backend if the operator may remove it", func() {
		stack := stackOf("cache: {}")
		request, _, err := jobtemplate.Request(stack, runOf(stack, v1.PurposeApply, v1.OperationUp), nil, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(request.Mounts).To(ContainElement(protocol.Mount{Path: protocol.CacheDir, Lasts: false}))
	})

	DescribeTable("gets a claim with room above its limit", func(spec, size string) {
		stack := stackOf(spec)
		claim := jobtemplate.CacheClaim(stack, jobtemplate.CacheOf(stack, options), jobtemplate.CacheOwner(stack))
		Expect(claim.Spec.Resources.Requests.Storage().String()).To(Equal(size))
	},
		Entry(nil, "cache: {}", "10Gi"),
		Entry(nil, "cache: {sizeLimit: 500Mi}", "1Gi"),
		Entry(nil, "cache: {sizeLimit: 30Gi}", "38Gi"),
	)
})
