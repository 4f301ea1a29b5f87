package e2e_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/workspace"
)

var _ = Describe("The CLI, as a kubectl plugin", func() {
	var (
		bin string
		ns  *harness.Namespace
	)
	BeforeEach(func(ctx context.Context) {
		ns, bin = cluster.Namespace(ctx), GinkgoT().TempDir()
		binary := filepath.Join(bin, "stackjob")
		value(workspace.Output(exec.CommandContext(ctx, "cp", cluster.Binary(), binary)))
		exitsWith(0, startAsUser(ctx, []string{bin}, binary, "install-plugin"))
	})

	kubectl := func(ctx context.Context, args ...string) *gexec.Session {
		GinkgoHelper()
		return startAsUser(ctx, []string{bin}, cluster.KubectlCommand(ctx).Path, args...)
	}
	start := func(ctx context.Context, command string) *gexec.Session {
		GinkgoHelper()
		return kubectl(ctx, strings.Fields("stackjob "+command+" -n "+ns.Name)...)
	}
	apply := func(ctx context.Context, more ...string) {
		GinkgoHelper()
		dir := newManifestDir()
		dir.writeApp(ctx, ns, "one", more...)
		exitsWith(0, kubectl(ctx, "apply", "-n", ns.Name, "-k", string(dir)))
	}

	It("takes a Stack through approval, its outputs and its deletion", specTimeout, func(ctx context.Context) {
		apply(ctx, "approval: Manual", "destroyOnFinalize: true")
		var verdict struct{ Plan string }
		Expect(json.Unmarshal([]byte(exitsWith(3, start(ctx, "wait app -o json"))), &verdict)).To(Succeed())
		Expect(exitsWith(0, start(ctx, "status app"))).To(ContainSubstring("kubectl stackjob approve app " + verdict.Plan + " -n " + ns.Name))
		Expect(ns.Apply(ctx, "apiVersion: pulumi.com/v1\nkind: Stack\nmetadata: {name: web}\n"+
			"spec: {stack: web, programRef: {name: app}, suspend: true, outputsRef: {value: {stack: app, key: value}}}")).To(Succeed())
		Expect(exitsWith(0, start(ctx, "diff app"))).To(
			MatchRegexp(`(?s)will run again, since they take outputs that change: web\..*\+ create +ledger:index:Item +item`))
		Expect(exitsWith(0, kubectl(ctx, "__complete", "stackjob", "wait", "-n", ns.Name, "a"))).To(HavePrefix("app\n"))
		exitsWith(1, start(ctx, "approve app another-plan"))

		By("showing a resource while it is being created")
		Expect(ns.Ledger.Hold(ctx, ledger.Create, "item")).To(Succeed())
		approve := start(ctx, "approve app --wait "+verdict.Plan)
		Eventually(approve.Err).WithTimeout(verdictTime).Should(gbytes.Say(`create +started +ledger:index:Item item`))
		logs := start(ctx, "logs app -f")
		Expect(ns.Ledger.Release(ctx, ledger.Create, "item")).To(Succeed())
		Expect(exitsWith(0, approve)).To(HavePrefix("Stack app succeeded: create"))
		Expect(approve.Err).To(gbytes.Say(`create +done +ledger:index:Item item`))
		Expect(exitsWith(0, logs)).To(ContainSubstring("ledger:index:Item"))

		Expect(exitsWith(0, start(ctx, "outputs app -o json"))).To(MatchJSON(`{"value":"one","password":"[secret]"}`))
		Expect(exitsWith(0, start(ctx, "outputs app password --show-secrets"))).To(Equal("hunter2\n"))
		Expect(exitsWith(0, start(ctx, "history app"))).To(MatchRegexp(`(?s)\(plan\) +succeeded.* up +succeeded`))

		By("following a deletion through its approval")
		exitsWith(0, kubectl(ctx, "delete", "-n", ns.Name, "stack", "app", "--wait=false"))
		deletion := start(ctx, "wait app --deleted --through-approval")
		Expect(exitsWith(3, start(ctx, "wait app"))).To(And(ContainSubstring("plan of a destroy"), ContainSubstring("by the Stack's deletion")))

		By("keeping the Stack and its resources while the destroy is rejected")
		exitsWith(0, start(ctx, "reject app --yes --reason still-needed"))
		Expect(exitsWith(8, deletion)).To(ContainSubstring("was rejected by admin: still-needed"))
		exitsWith(1, start(ctx, "approve app --yes"))
		Expect(ns.Ledger.Items(ctx)).To(HaveLen(1))
		exitsWith(3, start(ctx, "retry app --wait"))
		Expect(exitsWith(0, start(ctx, "history app"))).To(
			MatchRegexp(`(?s)applied by run \S+-2, approved by admin.*rejected by admin: still-needed.*awaits approval`))

		deletion = start(ctx, "wait app --deleted --through-approval")
		exitsWith(0, start(ctx, "approve app --yes"))
		Expect(exitsWith(0, deletion)).To(HavePrefix("Stack app is gone: delete"))
		Expect(ns.Ledger.Items(ctx)).To(BeEmpty())
		Expect(exitsWith(0, start(ctx, "diff app"))).To(MatchRegexp(`- delete +ledger:index:Item +item`))
	})

	It("cancels a run, retries it once resumed, and abandons the Stack", specTimeout, func(ctx context.Context) {
		Expect(ns.Ledger.Hold(ctx, ledger.Create, "item")).To(Succeed())
		apply(ctx, "destroyOnFinalize: true")
		Expect(ns.Ledger.Await(ctx, ledger.Create, ledger.Start, "item")).Error().NotTo(HaveOccurred())
		cancel := start(ctx, "cancel app --wait")
		Expect(ns.Ledger.Await(ctx, ledger.Cancel, ledger.Start, ledger.AnyItem)).Error().NotTo(HaveOccurred())
		Expect(ns.Ledger.Release(ctx, ledger.Create, "item")).To(Succeed())
		Expect(exitsWith(2, cancel)).To(HavePrefix("Stack app failed: Cancelled."))

		exitsWith(0, start(ctx, "suspend app"))
		Expect(exitsWith(4, start(ctx, "retry app --wait --timeout 5s"))).To(ContainSubstring("kubectl stackjob resume app"))
		exitsWith(0, start(ctx, "resume app --wait"))

		exitsWith(0, start(ctx, "suspend app"))
		exitsWith(0, kubectl(ctx, "delete", "-n", ns.Name, "stack", "app", "--wait=false"))
		exitsWith(1, start(ctx, "abandon app"))
		Expect(exitsWith(0, start(ctx, "abandon app --yes --wait"))).To(ContainSubstring("abandoned"))
		Expect(ns.Ledger.Items(ctx)).To(HaveLen(1))
	})

	It("imports a resource whose create was interrupted", specTimeout, func(ctx context.Context) {
		Expect(ns.Ledger.Crash(ctx, ledger.Create, "item", ledger.KillCLI)).To(Succeed())
		apply(ctx)
		Expect(exitsWith(2, start(ctx, "wait app"))).To(ContainSubstring("kubectl stackjob resolve app"))
		items, err := ns.Ledger.Items(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(items).To(HaveLen(1))

		exitsWith(0, start(ctx, "resolve app --wait --import item="+items[0].ID))
		Expect(ns.Ledger.Items(ctx)).To(Equal(items))
	})
})
