package controllers_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var _ = It("A Stack that is replaced by its manifest stays suspended, until a person removes the annotation", func() {
	w := newWorld()
	startOperator(w.options(), faithful)
	stack := w.stack("app")
	w.await(stack, "Ready")
	annotate(stack, v1.AnnotationSuspend, "true")
	Eventually(func() map[string]string { reread(stack); return stack.Status.KeptAnnotations }).Should(HaveKey(v1.AnnotationSuspend))

	patch(stack, `{"metadata":{"annotations":null,"finalizers":null},"spec":{"refresh":true}}`)
	w.await(stack, v1.ReasonSuspended)
	Expect(stack.Finalizers).To(ConsistOf(v1.StackFinalizer))
	Expect(w.begun).To(ConsistOf("app up 1"))

	patch(stack, `{"metadata":{"annotations":{"stackjob.io/suspend":null}}}`)
	w.awaitBegun("app up 1", "app up 2")
})
