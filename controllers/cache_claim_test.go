package controllers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = It("A run goes without its managed cache once the claim has waited too long for a volume", func() {
	w := newWorld()
	options := w.options()
	options.BindingPatience = 5 * time.Second
	// The operator makes a claim without a class, and an admission plugin gives it the default.
	startOperator(options, func(write write) error {
		if claim, isClaim := write.object.(*corev1.PersistentVolumeClaim); isClaim {
			claim.Spec.StorageClassName = new("broken")
		}
		return write.send()
	})
	stack := w.stack("app", func(stack *v1.Stack) { stack.Spec.Cache = &v1.Cache{} })

	job := &batchv1.Job{ObjectMeta: w.named(stack.RunName(1))}
	Eventually(func() bool { return reread(job) }).Should(BeTrue())
	pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
	pod.Namespace, pod.Name = w.namespace, job.Name+"-pending"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	Expect(pod.Labels).To(HaveKey(v1.LabelCache))
	create(pod)
	Eventually(func() bool { return reread(job) && job.DeletionTimestamp == nil }).Should(BeFalse())

	By("the garbage collector's part")
	remove(pod)
	if reread(job) {
		patch(job, `{"metadata":{"finalizers":null}}`)
	}
	w.await(stack, "Ready")
	Eventually(w.events).Should(ContainElement(ContainSubstring("has got no volume")))
})
