package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// The headings of docs/install.md that have the steps.
const (
	stepDeleteCRDs     = "1. Delete the CRDs"
	stepDeleteOperator = "2. Delete the operator and the guard"
	stepDeleteRecords  = "3. Delete the records"
	stepFreeStacks     = "If the operator went first"
)

// uninstallErrors is what an operator logs when its CRDs, and then its rights, are taken from under it.
const uninstallErrors = `could not find the requested resource|Unauthorized|is forbidden|leader election lost`

// followUninstallStep runs the script under a heading of docs/install.md, as it is written there.
func followUninstallStep(ctx context.Context, heading string) {
	GinkgoHelper()
	By(heading)
	repo := cluster.Workspace().Repo
	manual := value(os.ReadFile(filepath.Join(repo, "docs", "install.md")))
	script := regexp.MustCompile("(?s)### " + regexp.QuoteMeta(heading) + "\n.*?```sh\n(.*?)```").FindSubmatch(manual)
	Expect(script).NotTo(BeNil(), "docs/install.md has no script under %q", heading)
	exitsWith(0, startAsUser(ctx, nil, "sh", "-c", "cd \"$0\" || exit\n"+string(script[1]), repo))
}

// installation prints a field of the metadata of the operator's namespace and CRDs, as far as they exist.
func installation(ctx context.Context, field string) (string, error) {
	return cluster.Kubectl(ctx, "get", "--ignore-not-found", "-o", "jsonpath={..metadata."+field+"}",
		"namespace/"+harness.OperatorNamespace, "crd/stacks.pulumi.com", "crd/programs.pulumi.com", "crd/stackoperations.stackjob.io")
}

// reinstall copes with an uninstall that stopped at any point.
func reinstall(ctx context.Context) {
	GinkgoHelper()
	going := value(cluster.Kubectl(ctx, "get", "--ignore-not-found", "crd/stacks.pulumi.com", "-o", "jsonpath={.metadata.deletionTimestamp}"))
	if going != "" {
		followUninstallStep(ctx, stepFreeStacks)
	}
	Eventually(ctx, installation).WithArguments("deletionTimestamp").WithPolling(time.Second).Should(BeEmpty())
	Eventually(ctx, cluster.InstallOperator).WithArguments(cluster.Tag(ctx, image.Stackjob)).
		WithTimeout(4 * time.Minute).WithPolling(5 * time.Second).Should(Succeed())
}

// worldToUninstall has the Stack `resting`, and the Stack `busy`, whose run it returns and holds in the
// create of `a`. When the spec ends, the operator is installed again, and its guard seen to work.
func worldToUninstall(ctx context.Context) (w *world, run string) {
	GinkgoHelper()
	w = newWorld(ctx)
	w.AllowOperatorError(uninstallErrors)
	must(cluster.AllowOperatorError(ctx, uninstallErrors))
	DeferCleanup(func(ctx context.Context) {
		reinstall(ctx)
		after := &world{Namespace: w.Namespace, ctx: ctx} // the spec's context has ended
		after.deployUnstartable("afterwards")
		after.expectGuard(after.guardBasics())
	}, NodeTimeout(10*time.Minute))

	w.hold(ledger.Create, "a")
	w.deploy("resting", fixture.Items("one", "r")+"outputs: {region: north}")
	w.deploy("busy", fixture.Items("one", "a", "b"))
	w.ready("resting")
	w.started(ledger.Create, "a")
	w.expectGuard(w.guardBasics())
	return w, w.currentRun("busy")
}

// finishUninstall lets the held run end without an operator, and follows the last step.
func (w *world) finishUninstall(run string) {
	GinkgoHelper()
	Eventually(w.ctx, installation).WithArguments("name").WithPolling(time.Second).Should(BeEmpty())
	Expect(w.pods(run)).To(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
	w.release(ledger.Create, "a")
	Expect(w.jobEnd(run)).To(Equal(batchv1.JobComplete))
	Expect(w.result(run).Outcome).To(Equal(v1.OutcomeSucceeded))

	followUninstallStep(w.ctx, stepDeleteRecords)
	// The garbage collector pauses for a while when a kind that it watches goes.
	Eventually(w.ctx, w.operatorObjects).WithTimeout(3 * time.Minute).WithPolling(time.Second).
		Should(ConsistOf("secret/resting-outputs", "secret/busy-outputs"))
	Expect(get[corev1.Secret](w, fixture.PassphraseSecret).Finalizers).To(BeEmpty())
	Expect(get[corev1.Secret](w, "resting-outputs").Data).To(HaveKeyWithValue("region", []byte("north")))
	Expect(w.effects()).To(ConsistOf("create r", "create a", "create b"))
}

var _ = Describe("uninstalling", Serial, func() {
	const timeout = SpecTimeout(15 * time.Minute)

	It("destroys nothing and wedges nothing, and a new install takes the Stacks up again", timeout, func(ctx context.Context) {
		w, run := worldToUninstall(ctx)
		followUninstallStep(ctx, stepDeleteCRDs)
		value(cluster.Kubectl(ctx, "get", "validatingadmissionpolicy/stackjob-guard", "validatingadmissionpolicybinding/stackjob-guard"))
		w.expectGuard(nil, w.guardBasics()...)
		Expect(w.pods(run)).To(ConsistOf(HaveField("Finalizers", Not(ContainElement(v1.OutcomeFinalizer)))))
		followUninstallStep(ctx, stepDeleteOperator)
		w.finishUninstall(run)

		reinstall(ctx)
		w.deploy("resting", fixture.Items("one", "r"))
		w.ready("resting")
		Expect(w.cloud()).To(ConsistOf("r=one", "a=one", "b=one"))
		w.deleteStack("resting")
		w.gone("resting")
		Expect(w.cloud()).To(ConsistOf("a=one", "b=one"))
	})

	It("can be finished by hand when the operator went first", timeout, func(ctx context.Context) {
		w, run := worldToUninstall(ctx)
		operatorKubectl(ctx, "delete", operatorDeployment)
		Eventually(ctx, operatorPods).WithArguments().Should(BeEmpty())
		value(cluster.Kubectl(ctx, "delete", "-k", "deploy/default", "--ignore-not-found", "--wait=false"))
		for _, name := range []string{"resting", "busy"} {
			Eventually(ctx, func() bool { return get[v1.Stack](w, name).Deleting() }).Should(BeTrue(), "the CRD waits for the Stack %s", name)
		}

		followUninstallStep(ctx, stepFreeStacks)
		followUninstallStep(ctx, stepDeleteOperator)
		w.finishUninstall(run)
	})
})
