package e2e_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
)

var _ = Describe("a suspended Stack", func() {
	It("finishes the run that it has, and starts no update and no destroy until it is resumed", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.hold(ledger.Create, "a")
		w.deploy("app", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.Suspend = true })
		Expect(w.waiting("app", v1.ReasonSuspended)).To(ContainSubstring("spec.suspend"))
		Expect(w.jobs("app")).To(BeEmpty())
		w.follow("app", v1.ReasonSuspended, "kubectl patch stack")
		w.started(ledger.Create, "a")
		run := w.currentRun("app")

		By("being suspended by the annotation in mid-run")
		w.annotate("app", v1.AnnotationSuspend, "true")
		w.setProgram("app", fixture.Items("two", "a"))
		w.release(ledger.Create, "a")
		Expect(w.jobEnd(run)).To(Equal(batchv1.JobComplete))
		w.waiting("app", v1.ReasonSuspended)

		w.deleteStack("app")
		w.waiting("app", v1.ReasonSuspended)
		Expect(w.jobs("app")).To(ConsistOf(run))
		Expect(w.cloud()).To(ConsistOf("a=one"))

		w.follow("app", v1.ReasonSuspended, "stackjob resume")
		w.gone("app")
		Expect(w.effects()).To(HaveExactElements("create a", "delete a"))
	})
})
