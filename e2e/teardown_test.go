package e2e_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// teardownTimeout is for specs that take many runs, one after another.
const teardownTimeout = SpecTimeout(10 * time.Minute)

// operatorObjects names everything in the namespace that the operator has made.
func (w *world) operatorObjects() []string {
	GinkgoHelper()
	const kinds = "jobs,pods,configmaps,secrets,roles,rolebindings,serviceaccounts,poddisruptionbudgets"
	return strings.Fields(w.kubectl("get", kinds, "-l", v1.LabelStackName, "-o", "name"))
}

// tornDown waits until the Stacks have gone, and checks that they leave nothing in the cloud, and
// nothing in the cluster once the logbooks of their destroys have expired.
func (w *world) tornDown(stacks ...string) {
	GinkgoHelper()
	for _, stack := range stacks {
		w.gone(stack)
	}
	Expect(w.cloud()).To(BeEmpty())

	var jobs batchv1.JobList
	Eventually(w.ctx, func(g Gomega) {
		g.Expect(w.Client.List(w.ctx, &jobs, client.HasLabels{v1.LabelStackName})).To(Succeed())
		for _, job := range jobs.Items {
			g.Expect(job.Labels).To(HaveKeyWithValue(v1.LabelOperation, "destroy"))
			g.Expect(job.Spec.TTLSecondsAfterFinished).To(HaveValue(BeEquivalentTo(3600)), "the TTL of the Job %s", job.Name)
			logbook, err := find[corev1.ConfigMap](w, job.Name)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(logbook.OwnerReferences).To(ConsistOf(HaveField("UID", job.UID)))
		}
	}).Should(Succeed())
	for _, job := range jobs.Items {
		edit(w, job.Name, func(job *batchv1.Job) { job.Spec.TTLSecondsAfterFinished = new(int32(0)) })
	}
	Eventually(w.ctx, w.operatorObjects).WithPolling(time.Second).Should(BeEmpty())
}

// namespaceGone waits until the spec's namespace no longer exists.
func (w *world) namespaceGone() {
	GinkgoHelper()
	Eventually(w.ctx, func() error { return cluster.Client.Get(w.ctx, client.ObjectKey{Name: w.Name}, &corev1.Namespace{}) }).
		WithTimeout(3 * time.Minute).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func viewerBinding(name string, subject rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: named(name), Subjects: []rbacv1.Subject{subject},
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "view"},
	}
}

func (w *world) manifest(object client.Object) string {
	GinkgoHelper()
	object.GetObjectKind().SetGroupVersionKind(value(w.Client.GroupVersionKindFor(object)))
	return string(value(yaml.Marshal(object)))
}

// applyEnvironment applies an overlay that holds all of a pull request's environment. It returns
// the overlay's directory and the file of each object.
func (w *world) applyEnvironment() (dir string, files []string) {
	GinkgoHelper()
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: named(w.Name)},
		&corev1.ServiceAccount{ObjectMeta: named("deployer")},
		viewerBinding("deployer", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "deployer", Namespace: w.Name}),
		fixture.PassphraseObject(),
		fixture.Secret("cloud", "url", w.Testbed.LedgerURL()),
		&corev1.PersistentVolumeClaim{ObjectMeta: named(harness.StateClaim), Spec: get[corev1.PersistentVolumeClaim](w, harness.StateClaim).Spec},
		fixture.Program("app", fixture.Items("one", "a")),
		w.newStack("app", func(s *v1.Stack) {
			s.Spec.ServiceAccountName, s.Spec.EnvRefs["LEDGER_URL"] = "deployer", fixture.FromSecret("cloud", "url")
		}),
	}
	overlay, kustomization := newManifestDir(), "resources:\n"
	for _, object := range objects {
		name := strings.ToLower(value(w.Client.GroupVersionKindFor(object)).Kind) + "-" + object.GetName() + ".yaml"
		files = append(files, overlay.write(name, w.manifest(object)))
		kustomization += "  - " + name + "\n"
	}
	overlay.write("kustomization.yaml", kustomization)
	w.kubectl("apply", "-k", string(overlay))
	return string(overlay), files
}

// deleteUntilItSucceeds repeats a `kubectl delete`, which only the guard may refuse.
func (w *world) deleteUntilItSucceeds(args ...string) {
	GinkgoHelper()
	Eventually(w.ctx, func() error {
		_, err := w.Kubectl(w.ctx, append([]string{"delete", "--ignore-not-found", "--wait=false"}, args...)...)
		if err != nil && !strings.Contains(err.Error(), "stackjob-guard") {
			return StopTrying("the deletion failed").Wrap(err)
		}
		return err
	}).WithTimeout(3 * time.Minute).WithPolling(3 * time.Second).Should(Succeed())
}

func withPrerequisiteStacks(names ...string) func(*v1.Stack) {
	return func(stack *v1.Stack) {
		for _, name := range names {
			stack.Spec.Prerequisites = append(stack.Spec.Prerequisites, v1.Prerequisite{Name: name})
		}
	}
}

var _ = Describe("teardown", func() {
	DescribeTable("destroys a Stack at rest, and one in mid-update after its update", func(ctx context.Context, policy metav1.DeletionPropagation) {
		w := newWorld(ctx)
		w.hold(ledger.Create, "a")
		w.deploy("resting", fixture.Items("one", "r"))
		w.deploy("busy", fixture.Items("one", "a", "b"))
		w.ready("resting")
		w.started(ledger.Create, "a")
		update := w.currentRun("busy")

		w.deleteStack("resting", client.PropagationPolicy(policy))
		w.deleteStack("busy", client.PropagationPolicy(policy))
		w.gone("resting")
		w.await("busy", "held by the operator alone", func(s *v1.Stack) bool { return slices.Equal(s.Finalizers, []string{v1.StackFinalizer}) })
		Expect(w.pods(update)).To(ConsistOf(HaveField("DeletionTimestamp", BeNil())))

		w.release(ledger.Create, "a")
		w.tornDown("busy")
		Expect(w.effects()).To(ConsistOf("create r", "delete r", "create a", "create b", "delete b", "delete a"))
	},
		Entry("in the foreground", teardownTimeout, metav1.DeletePropagationForeground),
		Entry("orphaning", teardownTimeout, metav1.DeletePropagationOrphan),
	)

	It("ends a whole overlay with a repeated kubectl delete -k", teardownTimeout, func(ctx context.Context) {
		w := &world{Namespace: cluster.Namespace(ctx), ctx: ctx}
		overlay, _ := w.applyEnvironment()
		w.ready("app")
		w.hold(ledger.Delete, "a")
		deleteOverlay := func() error {
			_, err := w.Kubectl(ctx, "delete", "--wait=false", "--ignore-not-found", "-k", overlay)
			return err
		}
		Expect(deleteOverlay()).To(MatchError(ContainSubstring("the Stack app needs this Namespace")))
		w.started(ledger.Delete, "a")
		Expect(deleteOverlay()).To(MatchError(ContainSubstring("It is being deleted: try again when it has gone")))

		w.release(ledger.Delete, "a")
		w.deleteUntilItSucceeds("-k", overlay)
		Expect(w.cloud()).To(BeEmpty())
		w.namespaceGone()
	})

	It("ends a whole overlay in mid-update with one kubectl delete -k, given the manual's RoleBinding", teardownTimeout, func(ctx context.Context) {
		w := &world{Namespace: cluster.Namespace(ctx), ctx: ctx}
		overlay, _ := w.applyEnvironment()
		must(w.Apply(ctx, strings.ReplaceAll(manualExample("teardown.md", "With Argo CD or Flux"), "pr-7", w.Name)))
		w.ready("app")
		w.hold(ledger.Update, "a")
		w.setProgram("app", fixture.Items("two", "a"))
		w.started(ledger.Update, "a")
		w.expectGuard(append(w.guardBasics()[:3], "rolebinding/teardown"))

		w.kubectl("delete", "--wait=false", "rolebinding/teardown")
		_, refusals := w.Kubectl(ctx, "delete", "--wait=false", "-k", overlay)
		Expect(refusals).To(MatchError(And(
			ContainSubstring("needs this Namespace"), ContainSubstring("needs this PersistentVolumeClaim"), ContainSubstring("needs this ServiceAccount"))))
		w.release(ledger.Update, "a")
		w.namespaceGone()
		Expect(w.effects()).To(HaveExactElements("create a", "update a", "delete a"))
	})

	DescribeTable("ends an overlay whose objects are deleted in a random order", func(ctx context.Context, seed int) {
		w := &world{Namespace: cluster.Namespace(ctx), ctx: ctx}
		_, files := w.applyEnvironment()
		w.ready("app")
		var args []string
		for _, i := range rand.New(rand.NewPCG(uint64(seed), 0)).Perm(len(files)) {
			args = append(args, "-f", files[i])
		}
		GinkgoWriter.Println("deleting", args)
		w.deleteUntilItSucceeds(args...)
		Expect(w.effects()).To(HaveExactElements("create a", "delete a"))
		Expect(w.cloud()).To(BeEmpty())
		w.namespaceGone()
	},
		Entry("seed 1", teardownTimeout, 1), Entry("seed 2", teardownTimeout, 2), Entry("seed 3", teardownTimeout, 3),
	)

	It("holds a chain of prerequisites for a dependent that stays, and says so", teardownTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("network", fixture.Items("one", "network"))
		w.deploy("database", fixture.Items("one", "database"), withPrerequisiteStacks("network"))
		w.deploy("app", fixture.Items("one", "app"), withPrerequisiteStacks("database"))
		for _, name := range []string{"network", "database", "app"} {
			w.ready(name)
		}

		w.deleteStack("network")
		w.deleteStack("database")
		Expect(w.waiting("network", v1.ReasonDependentsRemain)).To(ContainSubstring("prerequisite: database. Delete them"))
		Expect(w.waiting("database", v1.ReasonDependentsRemain)).To(ContainSubstring("prerequisite: app. Delete them"))
		Expect(w.cloud()).To(HaveLen(3))

		w.follow("database", v1.ReasonDependentsRemain, `kubectl -n \S+ delete stack`)
		w.tornDown("app", "database", "network")
		Expect(w.effects()[3:]).To(HaveExactElements("delete app", "delete database", "delete network"))
	})

	It("lets a Stack that never changed anything go at once", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		must(w.Ledger.Fail(ctx, ledger.Create, "a", "access denied"))
		w.deploy("broken", fixture.Items("one", "a"))
		w.deploy("unstarted", fixture.Items("one", "a"), func(s *v1.Stack) { s.Spec.ServiceAccountName = "missing" })
		w.stalled("unstarted", v1.ReasonPodCannotStart)
		w.waiting("broken", v1.ReasonRetrying)

		w.kubectl("delete", "stacks", "--all", "--wait=false")
		w.tornDown("broken", "unstarted")
		Expect(append(w.events("broken"), w.events("unstarted")...)).NotTo(ContainElement(ContainSubstring("(destroy)")))
	})
})
