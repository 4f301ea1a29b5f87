package e2e_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
)

// editStatus gives a Stack a past that would take too long to live through.
func (w *world) editStatus(name string, change func(*v1.StackStatus)) {
	GinkgoHelper()
	must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stack := get[v1.Stack](w, name)
		change(&stack.Status)
		return w.Client.Status().Update(w.ctx, stack)
	}))
}

// backdate makes a Stack's last run older. A status alone need not wake the controller, so a label follows.
func (w *world) backdate(name string, age time.Duration) {
	GinkgoHelper()
	w.editStatus(name, func(status *v1.StackStatus) { status.LastUpdate.LastResyncTime = metav1.NewTime(time.Now().Add(-age)) })
	edit(w, name, func(stack *v1.Stack) { metav1.SetMetaDataLabel(&stack.ObjectMeta, "backdated", "true") })
}

func appItemURN(name string) string { return "urn:pulumi:dev::app::ledger:index:Item::" + name }

var _ = Describe("a Stack's options", func() {
	It("limit an update to the targets, and not the destroy", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a", "b", "c"))
		w.ready("app")

		w.annotate("app", v1.AnnotationSuspend, "true") // so that the two edits make one run
		w.setProgram("app", fixture.Items("two", "a", "b", "c"))
		edit(w, "app", func(stack *v1.Stack) {
			stack.Spec.Targets, stack.Spec.TargetDependents = []string{appItemURN("b")}, true
			delete(stack.Annotations, v1.AnnotationSuspend)
		})
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one", "b=two", "c=two"))

		w.deleteStack("app")
		w.gone("app")
		Expect(w.cloud()).To(BeEmpty())
	})

	It("resync, stop at a difference under expectNoRefreshChanges, and undo it with refresh alone", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) {
			stack.Spec.Refresh, stack.Spec.ExpectNoRefreshChanges = true, true
			stack.Spec.ContinueResyncOnCommitMatch, stack.Spec.ResyncFrequencySeconds = true, 3600
		})
		w.ready("app")
		value(w.Ledger.Set(ctx, "a", "tampered"))

		w.backdate("app", time.Hour-3*time.Second)
		Expect(w.waiting("app", v1.ReasonRetrying)).To(ContainSubstring("a (ledger:index:Item, changed)"))
		Expect(get[v1.Stack](w, "app").Status.LastUpdate.Reason).To(Equal(v1.ReasonRefreshChanges))
		Expect(w.cloud()).To(ConsistOf("a=tampered"))

		edit(w, "app", func(stack *v1.Stack) { stack.Spec.ExpectNoRefreshChanges = false })
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one"))
		Expect(w.events("app")).To(ContainElement(ContainSubstring("because of a resync")))
	})

	It("refuse a missing stack under useLocalStackOnly, and preview without changing or destroying", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.UseLocalStackOnly, stack.Spec.Preview = true, true })
		Expect(w.stalled("app", v1.ReasonWorkspaceFailed)).To(ContainSubstring("The backend has no stack dev"))
		Expect(w.State.List(ctx, ".pulumi/stacks")).To(BeEmpty())

		edit(w, "app", func(stack *v1.Stack) { stack.Spec.UseLocalStackOnly = false })
		last := w.ready("app").Status.LastUpdate
		Expect(last.Type).To(Equal(v1.OperationPreview))
		Expect(w.result(last.Name).Changes).To(HaveKeyWithValue("create", BeEquivalentTo(1)))

		destroy := get[v1.Stack](w, "app").RunName(3)
		w.deleteStack("app")
		w.gone("app")
		Expect(w.jobs("app")).NotTo(ContainElement(destroy))
		Expect(w.effects()).To(BeEmpty())
	})

	It("take updateTemplate to the update and to the destroy", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), w.recordCLI(harness.StateDir), func(stack *v1.Stack) {
			stack.Spec.RunProgram = true
			stack.Spec.UpdateTemplate = &v1.UpdateTemplate{
				TemplateEnvelope: v1.TemplateEnvelope{Metadata: &v1.Metadata{Labels: map[string]string{"team": "blue"}}},
				Spec:             &v1.UpdateSpec{StackName: "prod", Message: "by-template", Parallel: 3, ContinueOnError: true, Remove: true},
			}
		})
		Expect(get[batchv1.Job](w, w.ready("app").Status.LastUpdate.Name).Labels).To(HaveKeyWithValue("team", "blue"))
		Expect(w.State.List(ctx, ".pulumi/stacks")).To(ContainElement(HaveSuffix("app/prod.json")))

		w.deleteStack("app")
		w.gone("app")
		Expect(w.effects()).To(HaveExactElements("create a", "delete a"))
		Expect(w.State.List(ctx, ".pulumi/stacks")).NotTo(ContainElement(HaveSuffix("app/prod.json")))
		templated := And(MatchRegexp("--message[ =]by-template"), MatchRegexp("--parallel[ =]3"), ContainSubstring("--continue-on-error"))
		Expect(w.commandLines()).To(ContainElements(
			And(HavePrefix("up "), templated, Not(ContainSubstring("--run-program"))),
			And(HavePrefix("destroy "), templated, ContainSubstring("--run-program"))))
	})

	It("create nothing when a file backend is on an emptyDir", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), withPod(func(pod *corev1.PodSpec) {
			pod.Volumes[0].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}))
		Expect(w.stalled("app", v1.ReasonSpecInvalid)).To(ContainSubstring("would go with the pod"))
		Expect(w.effects()).To(BeEmpty())
	})
})
