package e2e_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/nodejs"
)

const tookTheTree = "took the installed packages from the cache"

// onCache gives a Stack the namespace's one claim as its cache, beside the state.
func onCache(stack *v1.Stack) { stack.Spec.Cache = &v1.Cache{ClaimName: harness.StateClaim} }

func atCommit(commit string) func(*v1.Stack) {
	return func(stack *v1.Stack) { stack.Spec.Branch, stack.Spec.Commit = "", commit }
}

// provision makes a volume for a claim, in a directory of the namespace's own volume.
func (w *world) provision(claim *corev1.PersistentVolumeClaim) {
	GinkgoHelper()
	must(w.State.Write(w.ctx, claim.Name+"/.keep", nil))
	source := get[corev1.PersistentVolume](w, w.Name).Spec.PersistentVolumeSource
	source.HostPath.Path += "/" + claim.Name
	volume := &corev1.PersistentVolume{ObjectMeta: named(claim.Name), Spec: corev1.PersistentVolumeSpec{
		AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests, PersistentVolumeSource: source,
		ClaimRef: &corev1.ObjectReference{Namespace: w.Name, Name: claim.Name},
	}}
	w.create(volume)
	DeferCleanup(func(ctx context.Context) { must(cluster.Client.Delete(ctx, volume)) })
}

var _ = Describe("spec.cache", func() {
	It("keeps a monorepo's installed packages, whatever other installs do, within its limit", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		repo, registry := w.newNodeRepo("a", "b", "c"), w.Testbed.NPM()
		awaitDownloads := func(match OmegaMatcher) { Eventually(ctx, registry.Stats).Should(HaveField("Waiting", match)) }
		repo.SetLib("first")
		first := repo.push()
		repo.SetLib("second")
		second := repo.push()
		manifest := nodejs.Dir("c") + "/package.json"
		repo.Files[manifest] = strings.Replace(repo.Files[manifest], `"word":"1.0.0"`, `"word":"3.0.0"`, 1)
		must(repo.Lock(ctx))
		repo.push()

		By("killing the first install half way")
		must(registry.Hold(ctx, "word"))
		w.create(repo.stack("a", onCache, quickRetries, atCommit(first)))
		awaitDownloads(Not(BeZero()))
		w.remove(&w.pods(w.currentRun("a"))[0], client.GracePeriodSeconds(1))
		awaitDownloads(BeZero())
		must(registry.Release(ctx))
		run := w.ready("a").Status.LastUpdate.Name
		Expect(w.loggedBy(run)).NotTo(ContainSubstring(tookTheTree))
		Expect(w.cloud()).To(ConsistOf("a=first 1.0.0 2.0.0"))
		Expect(w.State.List(ctx, "installs")).To(ContainElement(HaveSuffix(".zip")))

		By("deploying new source while the install of another lockfile hangs")
		must(registry.Hold(ctx, "word"))
		w.create(repo.stack("c", onCache, func(stack *v1.Stack) { stack.Spec.Cache.SizeLimit = "1Ki" }))
		awaitDownloads(Not(BeZero()))
		edit(w, "a", atCommit(second))
		w.create(repo.stack("b", onCache, atCommit(second)))
		for _, stack := range []*v1.Stack{w.readyAfter("a", run), w.ready("b")} {
			Expect(w.loggedBy(stack.Status.LastUpdate.Name)).To(And(ContainSubstring(tookTheTree), Not(ContainSubstring("waiting"))))
			w.jobEnd(stack.Status.LastUpdate.Name)
		}
		Expect(w.cloud()).To(ConsistOf("a=second 1.0.0 2.0.0", "b=second 1.0.0 2.0.0"))

		By("letting that install finish, under a limit that leaves room for nothing")
		must(registry.Release(ctx))
		w.jobEnd(w.ready("c").Status.LastUpdate.Name)
		Expect(w.cloud()).To(ContainElement("c=second 3.0.0 2.0.0"))
		Expect(w.State.List(ctx, ".")).To(And(ContainElement(HaveSuffix("a/dev.json")), Not(ContainElement(MatchRegexp(`^(installs|npm|plugins/.*|trash)/`)))))
	})

	It("gets a claim of its own, which no run waits for, which outlasts a foreground deletion, and which then goes", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", fixture.Items("one", "a"), func(stack *v1.Stack) { stack.Spec.Cache = &v1.Cache{} })
		stack := w.ready("app")
		claim := func() *corev1.PersistentVolumeClaim { return get[corev1.PersistentVolumeClaim](w, stack.CacheName()) }
		if claim().Spec.StorageClassName == nil {
			By("playing the provisioner that the cluster lacks")
			Eventually(ctx, w.kubectl).WithArguments("events", "--for=stack/app").Should(ContainSubstring("no default StorageClass"))
			w.provision(claim())
			Eventually(ctx, claim).Should(HaveField("Status.Phase", corev1.ClaimBound))
		}

		w.hold(ledger.Delete, "a")
		w.deleteStack("app", client.PropagationPolicy(metav1.DeletePropagationForeground))
		destroy := get[corev1.Pod](w, w.started(ledger.Delete, "a"))
		Expect(destroy.Spec.Volumes).To(ContainElement(HaveField("PersistentVolumeClaim", HaveValue(HaveField("ClaimName", stack.CacheName())))))
		Expect(claim().DeletionTimestamp).To(BeNil())
		w.release(ledger.Delete, "a")
		w.gone("app")
		Eventually(ctx, w.existing).WithArguments("pvc/" + stack.CacheName()).Should(BeEmpty())
	})

	It("serves pnpm 11 through Corepack, under a read-only root and a user that the image does not know", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		repo := w.newNodeRepo("app")
		must(repo.SwitchToPNPM(ctx))
		repo.push()
		w.create(repo.stack("app", onCache, asOnOpenShift))
		run := w.ready("app").Status.LastUpdate.Name
		Expect(w.cloud()).To(ConsistOf("app=one 1.0.0 2.0.0"))
		Expect(w.State.List(ctx, ".")).To(ContainElements(HavePrefix("pnpm/v11/"), MatchRegexp(`^corepack/.*/pnpm/`)))

		asked := value(w.Testbed.NPM().Stats(ctx)).Requests
		repo.SetLib("two")
		edit(w, "app", atCommit(repo.push()))
		Expect(w.loggedBy(w.readyAfter("app", run).Status.LastUpdate.Name)).To(ContainSubstring(tookTheTree))
		Expect(w.cloud()).To(ConsistOf("app=two 1.0.0 2.0.0"))
		Expect(w.Testbed.NPM().Stats(ctx)).To(HaveField("Requests", asked))
	})
})
