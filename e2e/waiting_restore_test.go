package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

// suspendWithChange leaves the Stack app with a change to its Program that is due.
func (w *world) suspendWithChange(text string) {
	GinkgoHelper()
	w.annotate("app", v1.AnnotationSuspend, "true")
	w.setProgram("app", fixture.Items(text, "a"))
	w.waiting("app", v1.ReasonSuspended)
}

func (w *world) resumeApp() {
	GinkgoHelper()
	w.kubectl("annotate", "stack", "app", v1.AnnotationSuspend+"-")
}

// restoreFromBackup loses the Stack app and makes it again, with a new UID, as a backup tool does.
func (w *world) restoreFromBackup(withStatus bool) {
	GinkgoHelper()
	backup := w.await("app", "annotated with its states", func(s *v1.Stack) bool { return s.Annotations[v1.AnnotationStates] != "" })
	w.annotate("app", v1.AnnotationAbandon, "true")
	w.deleteStack("app")
	w.gone("app")
	w.create(&v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: "app", Annotations: backup.Annotations, Finalizers: backup.Finalizers}, Spec: backup.Spec})
	if withStatus {
		w.editStatus("app", func(status *v1.StackStatus) { *status = backup.Status })
	}
}

var _ = Describe("a Stack that has lost its past", func() {
	DescribeTable("applies what was due, and destroys before it has run again, when it is restored from a backup",
		func(ctx context.Context, withStatus bool) {
			w := newWorld(ctx)
			w.deploy("app", fixture.Items("one", "a"))
			w.ready("app")
			w.suspendWithChange("two")
			w.restoreFromBackup(withStatus)
			w.resumeApp()
			w.ready("app")
			Expect(w.cloud()).To(ConsistOf("a=two"))

			w.suspendWithChange("three")
			w.restoreFromBackup(withStatus)
			w.deleteStack("app")
			w.resumeApp()
			w.gone("app")
			Expect(w.effects()).To(HaveExactElements("create a", "update a", "delete a"))
		},
		Entry("with its status", specTimeout, true), Entry("without its status", specTimeout, false),
	)
})
