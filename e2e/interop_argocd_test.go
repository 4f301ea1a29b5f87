//go:build interop

package e2e_test

import (
	"context"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/ledger"
)

func withSyncOptions(options string) func(*v1.Stack) {
	return func(stack *v1.Stack) { setAnnotation(stack, "argocd.argoproj.io/sync-options", options) }
}

func withManualApproval(stack *v1.Stack) { stack.Spec.Approval = v1.ApprovalManual }

// planToApprove waits until a Stack awaits approval, and returns the id of its plan.
func (w *world) planToApprove(stack string) string {
	GinkgoHelper()
	w.waiting(stack, v1.ReasonAwaitingApproval)
	return get[v1.Stack](w, stack).Status.PendingPlan.ID
}

// warnings lists the reasons of the Warning Events of a Stack, which are all that Argo CD shows of one that is being deleted.
func (w *world) warnings(stack string) []string {
	GinkgoHelper()
	selector := "type=Warning,involvedObject.kind=Stack,involvedObject.name=" + stack
	return strings.Fields(w.kubectl("get", "events", "--field-selector", selector, "-o", "jsonpath={.items[*].reason}"))
}

var _ = Describe("Argo CD", interop, func() {
	It("destroys nothing unasked for a Stack whose manifest has sync options of its own", interopTimeout, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgoWaves)
		a, ownOptions := argo{r.world}, withSyncOptions("SkipDryRunOnMissingResource=true")
		r.put(0, fixture.Program("app", fixture.Items("one", "a")), fixture.Program("other", fixture.Items("one", "b")))
		r.put(1, r.newStack("app", ownOptions))
		r.put(2, r.newStack("other", ownOptions))
		r.sync()
		Expect(r.condition("app", "PruneOrderUnsafe", "NoPruneLast")).To(ContainSubstring("SkipDryRunOnMissingResource=true,PruneLast=true"))

		By("renaming one Stack and removing the other")
		r.drop("stack/app", "stack/other")
		r.put(2, r.newStack("renamed", ofProgram("app"), withSyncOptions("SkipDryRunOnMissingResource=true,PruneLast=true")))
		commit := r.push()
		r.annotate("other", v1.AnnotationApprove, r.planToApprove("other"))
		Expect(r.waiting("app", v1.ReasonAwaitingApproval)).To(ContainSubstring(v1.AnnotationAbandon))
		Eventually(ctx, r.warnings).WithArguments("app").Should(ContainElement(v1.ReasonAwaitingApproval))
		r.annotate("app", v1.AnnotationAbandon, "true")
		a.synced(commit)
		Expect(r.ready("renamed").Status.Conditions).NotTo(ContainElement(HaveField("Type", "PruneOrderUnsafe")))
		Expect(r.effects()).To(HaveExactElements("create a", "create b", "delete b"))
	})

	It("with Replace=true leaves a suspension and a pin in force, until a person ends them", interopTimeout, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgo)
		a := argo{r.world}
		a.patchTool(a.application(), "spec: {syncPolicy: {syncOptions: [Replace=true]}}")
		putWord := func(word string) {
			r.put(0, r.newStack("app", func(stack *v1.Stack) {
				stack.Spec.SecretsRef = map[string]v1.ResourceRef{"word": fixture.Literal(word)}
			}))
		}
		r.create(fixture.Program("app", "config: {word: {type: string}}\n"+fixture.Items("${word}", "a")))
		putWord("one")
		r.sync()
		r.annotate("app", v1.AnnotationSuspend, "true")
		r.annotate("app", v1.AnnotationPin, "1")
		r.condition("app", v1.ConditionPinned, v1.ReasonPinAnnotation)

		putWord("two")
		a.shows(argoSync(r.push(), "Succeeded"))
		r.waiting("app", v1.ReasonSuspended)
		Expect(get[v1.Stack](r.world, "app").Annotations).To(And(
			HaveKeyWithValue(v1.AnnotationPin, "1"), HaveKeyWithValue("argocd.argoproj.io/sync-options", "PruneLast=true")))
		Expect(r.jobs("app")).To(HaveLen(1))

		r.kubectl("annotate", "stack", "app", v1.AnnotationSuspend+"-", v1.AnnotationPin+"-")
		r.ready("app")
		Expect(r.cloud()).To(ConsistOf("a=two"))
	})

	It("shows the runs and their logs under a Stack, and its prune does not interrupt one", interopTimeout, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgo)
		a := argo{r.world}
		r.put(0, r.stateClaim(), fixture.PassphraseObject(), fixture.Program("app", fixture.Items("one", "a")), r.newStack("app"))
		r.sync()
		r.hold(ledger.Update, "a")
		r.put(0, fixture.Program("app", fixture.Items("two", "a")))
		r.push()
		pod, run := r.started(ledger.Update, "a"), r.currentRun("app")

		child := func(kind, name, parent string) OmegaMatcher {
			return And(HaveField("Kind", kind), HaveField("Name", name), HaveField("ParentRefs", ContainElement(HaveField("Name", parent))))
		}
		Eventually(ctx, a.tree).WithPolling(time.Second).Should(And(
			HaveField("Nodes", ContainElements(child("Job", run, "app"), child("ConfigMap", run, "app"), child("Pod", pod, run))),
			HaveField("OrphanedNodes", ConsistOf(HaveField("Name", "app-outputs")))))
		Expect(a.ask(http.MethodGet, "pods/"+pod+"/logs", nil, "namespace", r.Name, "container", v1.PulumiContainer)).
			To(ContainSubstring("ledger:index:Item"))

		r.drop("stack/app")
		commit := r.push()
		r.await("app", "past its foreground deletion", func(stack *v1.Stack) bool { return stack.Deleting() && len(stack.Finalizers) == 1 })
		Consistently(ctx, func(g Gomega) {
			g.Expect(get[batchv1.Job](r.world, run).DeletionTimestamp).To(BeNil())
			g.Expect(get[corev1.Pod](r.world, pod).DeletionTimestamp).To(BeNil())
			g.Expect(r.existing("configmap/"+run, "role/"+run, "secret/"+run)).To(HaveLen(3))
		}).WithTimeout(3 * time.Second).WithPolling(time.Second).Should(Succeed())
		r.release(ledger.Update, "a")
		a.synced(commit)
		r.tornDown("app")
		Expect(r.effects()).To(HaveExactElements("create a", "update a", "delete a"))
	})

	It("has actions that decide for a Stack, and tells who waits for a person", interopTimeout, early, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgo)
		a := argo{r.world}
		r.kubectl("apply", "-k", "deploy/components/approvers")
		DeferCleanup(func(ctx context.Context) { value(cluster.Kubectl(ctx, "delete", "-k", "deploy/components/approvers")) })
		r.put(0, fixture.Program("network", fixture.Items("one", "a")), fixture.Program("app", fixture.Items("one", "b")),
			r.newStack("network", withManualApproval), r.newStack("app", withPrerequisiteStacks("network")))
		commit := r.push()
		a.shows(argoSync(commit, "Succeeded"))
		plan := r.planToApprove("network")
		a.shows(argoHealth("Suspended"))

		Expect(a.offers("network")).To(ConsistOf("approve", "reject", "retry", "suspend"))
		Expect(a.offers("app")).To(ConsistOf("retry", "suspend"))
		Expect(a.act("approve", "network", "plan", "0123456789ab")).To(MatchError(ContainSubstring("is not the one that waits")))
		Expect(a.act("approve", "network", "plan", plan)).To(MatchError(ContainSubstring("approving a plan needs the verb")))
		must(r.Apply(ctx, strings.ReplaceAll(manualExample("gitops.md", "Who can use the actions"), "team-a", r.Name)))
		Eventually(ctx, a.act).WithArguments("approve", "network", "plan", plan).Should(Succeed())
		a.synced(commit)

		last := r.ready("app").Status.LastUpdate.Name
		must(a.act("suspend", "app"))
		must(a.act("retry", "app"))
		r.waiting("app", v1.ReasonSuspended)
		Expect(a.offers("app")).To(ConsistOf("retry", "resume"))
		must(a.act("resume", "app"))
		r.readyAfter("app", last)
		a.synced(commit)
		Expect(r.effects()).To(HaveExactElements("create a", "create b"))
	})

	It("ends a sync that waits for a Stack when its plan is rejected", interopTimeout, early, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgoWaves)
		a := argo{r.world}
		// The approvers component is installed while another spec runs.
		must(r.Apply(ctx, strings.ReplaceAll(manualExample("gitops.md", "Who can use the actions"), "team-a", r.Name)))
		// Argo CD would otherwise repeat the failed sync for two and a half minutes.
		a.patchTool(a.application(), "spec: {syncPolicy: {retry: {limit: 1}}}")
		r.put(0, fixture.Program("app", fixture.Items("one", "a")), r.newStack("app", withManualApproval))
		r.put(1, &corev1.ConfigMap{ObjectMeta: named("later")})
		commit := r.push()
		a.shows(argoSync(commit, "Running"), HaveField("OperationState.Message", ContainSubstring("Stack/app")))

		must(a.act("reject", "app", "plan", r.planToApprove("app"), "reason", "not before Monday"))
		Expect(r.stalled("app", v1.ReasonRejected)).To(ContainSubstring("not before Monday"))
		a.shows(argoSync(commit, "Failed"), argoHealth("Degraded"))
		Expect(r.existing("configmap/later")).To(BeEmpty())
		Expect(r.effects()).To(BeEmpty())
	})

	It("shows a misspelt prerequisite as Degraded", interopTimeout, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgo)
		r.put(0, fixture.Program("app", fixture.Items("one", "a")), r.newStack("app", withPrerequisiteStacks("no-such-stack")))
		argo{r.world}.shows(argoSync(r.push(), "Succeeded"), argoHealth("Degraded"))
	})

	It("does not wait for a Stack that is pinned, or that its manifest suspends", interopTimeout, func(ctx context.Context) {
		r := newGitopsRepo(ctx, underArgoWaves)
		pinned := func(stack *v1.Stack) { setAnnotation(stack, v1.AnnotationPin, "1") }
		r.put(0, fixture.Program("pinned", fixture.Items("one", "a")), fixture.Program("suspended", fixture.Items("one", "b")))
		r.put(1, r.newStack("pinned", pinned), r.newStack("suspended", func(stack *v1.Stack) { stack.Spec.Suspend = true }))
		r.put(2, &corev1.ConfigMap{ObjectMeta: named("later")})
		r.sync()
		Expect(r.effects()).To(HaveExactElements("create a"))
	})

	// Without the health check Argo CD takes a Stack for healthy as soon as it is applied, and prunes the old one at once.
	It("without our component hands a renamed Stack's resources over too", Serial, interopTimeout, func(ctx context.Context) {
		value(cluster.Kubectl(ctx, "-n", "argocd", "patch", "configmap", "argocd-cm", "--type=merge", "-p",
			`{"data": {"resource.customizations.health.pulumi.com_Stack": null}}`))
		DeferCleanup(func(ctx context.Context) { value(cluster.Workspace().Script(ctx, "gitops.sh", "up")) })
		r := newGitopsRepo(ctx, underArgoWaves)
		r.put(0, fixture.Program("app", fixture.Items("one", "a")), fixture.Secret("cloud-one", "url", r.Testbed.LedgerURL()))
		r.put(1, r.newStack("app", withLedgerIn("cloud-one")))
		r.sync()
		r.ready("app")

		r.drop("stack/app", "secret/cloud-one")
		r.put(0, fixture.Secret("cloud-two", "url", r.Testbed.LedgerURL()))
		r.put(1, r.newStack("renamed", ofProgram("app"), withLedgerIn("cloud-two")))
		r.sync()
		r.ready("renamed")
		Expect(r.existing("stack/app")).To(BeEmpty())
		Expect(r.effects()).To(HaveExactElements("create a"))
	})
})
