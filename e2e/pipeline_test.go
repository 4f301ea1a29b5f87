package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// verdictTime covers a run and its three retries on a busy machine.
const verdictTime = 5 * time.Minute

// manifestDir is a kustomization in a temporary directory, as a pipeline would check one out.
type manifestDir string

func newManifestDir() manifestDir {
	GinkgoHelper()
	dir, err := filepath.EvalSymlinks(GinkgoT().TempDir())
	Expect(err).NotTo(HaveOccurred())
	return manifestDir(dir)
}

func (d manifestDir) write(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(string(d), name)
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

// pathTo leads to a directory of the checkout, since kustomize refuses absolute paths.
func (d manifestDir) pathTo(dir string) string {
	GinkgoHelper()
	path, err := filepath.Rel(string(d), filepath.Join(cluster.Workspace().Repo, dir))
	Expect(err).NotTo(HaveOccurred())
	return path
}

// writeApp writes the Program and Stack `app`, whose one item has the given value. more is added to the Stack's spec.
func (d manifestDir) writeApp(ctx context.Context, ns *harness.Namespace, value string, more ...string) {
	GinkgoHelper()
	d.write("kustomization.yaml", "resources: [app.yaml]\n")
	d.write("app.yaml", fmt.Sprintf(`
apiVersion: pulumi.com/v1
kind: Program
metadata: {name: app}
program:
  resources:
    item: {type: "ledger:index:Item", properties: {name: item, value: %q}}
  outputs:
    value: ${item.value}
    password: {fn::secret: hunter2}
---
apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: app}
spec:
  stack: dev
  programRef: {name: app}
  backend: file:///state
  retryMaxBackoffDurationSeconds: 1
  envRefs:
    PULUMI_CONFIG_PASSPHRASE: {type: Literal, literal: {value: passphrase}}
    LEDGER_URL: {type: Literal, literal: {value: %q}}
  workspaceTemplate:
    spec:
      image: %q
      podTemplate:
        spec:
          containers: [{name: pulumi, volumeMounts: [{name: state, mountPath: /state}]}]
          volumes: [{name: state, persistentVolumeClaim: {claimName: %s}}]
  %s
`, value, ns.Testbed.LedgerURL(), cluster.Tag(ctx, image.Pulumi), harness.StateClaim, strings.Join(more, "\n  ")))
}

// startAsUser starts a program with the cluster's kubeconfig, and with kubectl and more on its PATH.
func startAsUser(ctx context.Context, more []string, program string, args ...string) *gexec.Session {
	GinkgoHelper()
	kubectl := cluster.KubectlCommand(ctx)
	path := strings.Join(append(more, filepath.Dir(kubectl.Path), os.Getenv("PATH")), string(filepath.ListSeparator))
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(kubectl.Environ(), "PATH="+path)
	process, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	return process
}

// exitsWith waits for a process, and returns its standard output.
func exitsWith(code int, process *gexec.Session) string {
	GinkgoHelper()
	Eventually(process).WithTimeout(verdictTime).Should(gexec.Exit())
	Expect(process.ExitCode()).To(Equal(code), "%s%s", process.Out.Contents(), process.Err.Contents())
	return string(process.Out.Contents())
}

// startRecipe runs the one shell script of docs/pipelines.md, as it is written there.
func startRecipe(ctx context.Context, ns *harness.Namespace, dir manifestDir, stack string) *gexec.Session {
	GinkgoHelper()
	page, err := os.ReadFile(filepath.Join(cluster.Workspace().Repo, "docs", "pipelines.md"))
	Expect(err).NotTo(HaveOccurred())
	scripts := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	Expect(scripts).To(HaveLen(1))
	return startAsUser(ctx, nil, "sh", newManifestDir().write("deploy.sh", scripts[0][1]), string(dir), ns.Name, stack)
}

var _ = Describe("The kubectl recipe", func() {
	var (
		ns  *harness.Namespace
		dir manifestDir
	)
	BeforeEach(func(ctx context.Context) { ns, dir = cluster.Namespace(ctx), newManifestDir() })

	It("passes after a retry, and then fails although the Stack was Ready", specTimeout, func(ctx context.Context) {
		dir.writeApp(ctx, ns, "one")
		Expect(ns.Ledger.FailTimes(ctx, 1, ledger.Create, "item", "try again")).To(Succeed())
		Expect(exitsWith(0, startRecipe(ctx, ns, dir, "app"))).To(And(ContainSubstring("up succeeded"), ContainSubstring("`ledger:index:Item`")))
		Expect(ns.Ledger.Items(ctx)).To(ConsistOf(HaveField("Value", "one")))

		By("changing only the Program, which leaves the Stack's generation as it was")
		dir.writeApp(ctx, ns, "two")
		Expect(ns.Ledger.Fail(ctx, ledger.Update, "item", "the quota is used up")).To(Succeed())
		Expect(exitsWith(2, startRecipe(ctx, ns, dir, "app"))).To(And(ContainSubstring("up failed"), ContainSubstring("the quota is used up")))
	})

	It("fails with the reason when no run can start", specTimeout, func(ctx context.Context) {
		dir.writeApp(ctx, ns, "one", "envSecrets: [absent]")
		Expect(exitsWith(2, startRecipe(ctx, ns, dir, "app"))).To(ContainSubstring(`"absent"`))
	})

	It("leaves the verdict to a newer change that overtakes it", specTimeout, func(ctx context.Context) {
		dir.writeApp(ctx, ns, "old")
		Expect(ns.Ledger.Hold(ctx, ledger.Create, "item")).To(Succeed())
		older := startRecipe(ctx, ns, dir, "app")
		Expect(ns.Ledger.Await(ctx, ledger.Create, ledger.Start, "item")).Error().NotTo(HaveOccurred())

		dir.writeApp(ctx, ns, "new")
		newer := startRecipe(ctx, ns, dir, "app")
		Expect(exitsWith(5, older)).To(ContainSubstring("overtaken"))
		Expect(ns.Ledger.Release(ctx, ledger.Create, "item")).To(Succeed())
		Expect(exitsWith(0, newer)).To(ContainSubstring("`update`"))
		Expect(ns.Ledger.Items(ctx)).To(ConsistOf(HaveField("Value", "new")))
	})

	It("stops at a plan that awaits approval", specTimeout, func(ctx context.Context) {
		dir.writeApp(ctx, ns, "one", "approval: Manual")
		Expect(exitsWith(3, startRecipe(ctx, ns, dir, "app"))).To(And(ContainSubstring("`ledger:index:Item`"), ContainSubstring(v1.AnnotationApprove+"=")))
		Expect(ns.Ledger.Items(ctx)).To(BeEmpty())
	})

	It("deploys the example overlay, with its prefix and generated Secrets", specTimeout, func(ctx context.Context) {
		for _, overlay := range []string{"dev", "prod", "pull-request"} {
			Expect(ns.Kubectl(ctx, "apply", "--dry-run=server", "-k", "deploy/examples/overlays/"+overlay)).To(ContainSubstring("stack.pulumi.com/"))
		}

		// The test cluster has neither a registry nor a storage class.
		dir.write("kustomization.yaml", fmt.Sprintf(`
resources: [%q]
patches:
  - target: {kind: Stack}
    patch: |
      - {op: add, path: /spec/workspaceTemplate/spec/image, value: %q}
      - {op: replace, path: /spec/workspaceTemplate/spec/podTemplate/spec/volumes/0, value: {name: state, persistentVolumeClaim: {claimName: %s}}}
`, dir.pathTo("deploy/examples/overlays/dev"), cluster.Tag(ctx, image.Pulumi), harness.StateClaim))
		exitsWith(0, startRecipe(ctx, ns, dir, "dev-app"))
		Expect(ns.Kubectl(ctx, "get", "secret", "dev-app-outputs", "-o",
			"go-template={{.data.message | base64decode}}, {{.data.authorization | base64decode}}")).To(Equal("hello from dev-app/dev, Bearer replace-me-too"))
	})
})

// installApprovers applies the component approvers for one namespace.
func installApprovers(ctx context.Context, ns *harness.Namespace) {
	GinkgoHelper()
	dir := newManifestDir()
	// The policy is narrowed to this namespace, since other specs share the cluster.
	dir.write("kustomization.yaml", fmt.Sprintf(`
nameSuffix: -%[2]s
components: [%[1]q]
patches:
  - target: {kind: ValidatingAdmissionPolicyBinding}
    patch: |
      - {op: add, path: /spec/matchResources, value: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}}}
`, dir.pathTo("deploy/components/approvers"), ns.Name))
	Expect(ns.Kubectl(ctx, "apply", "-k", string(dir))).Error().NotTo(HaveOccurred())
	DeferCleanup(func(ctx context.Context) {
		Expect(ns.Kubectl(ctx, "delete", "-k", string(dir))).Error().NotTo(HaveOccurred())
	})
}

var _ = Describe("The component approvers", func() {
	It("lets only approvers approve, or switch approval off", specTimeout, func(ctx context.Context) {
		ns, dir := cluster.Namespace(ctx), newManifestDir()
		installApprovers(ctx, ns)
		kubectl := func(command string, more ...string) error {
			_, err := ns.Kubectl(ctx, append(strings.Fields(command), more...)...)
			return err
		}
		Expect(kubectl("create role author --resource=stacks --verb=get,create,patch")).To(Succeed())
		Expect(kubectl("create rolebinding author --role=author --user=author")).To(Succeed())
		Expect(kubectl("create rolebinding approver --user=approver --clusterrole=stackjob-approver-" + ns.Name)).To(Succeed())
		manifest := func(name, metadata, approval string) string {
			return dir.write(name+".yaml", fmt.Sprintf(
				"apiVersion: pulumi.com/v1\nkind: Stack\nmetadata: {name: %s, %s}\nspec: {stack: dev, programRef: {name: app}, suspend: true, approval: %s}", name, metadata, approval))
		}
		beRefusedFor := func(why string) OmegaMatcher { return MatchError(ContainSubstring(why)) }

		By("refusing a Stack that comes with its own approval")
		Eventually(kubectl).WithArguments("--as=author create --dry-run=server -f", manifest("forged", "annotations: {stackjob.io/approve: abc}", "Manual")).
			Should(beRefusedFor("approving a plan needs"))

		Expect(kubectl("--as=author create -f", manifest("app", "", "Manual"))).To(Succeed())
		Expect(kubectl("--as=author annotate stack app stackjob.io/approve=abc")).To(beRefusedFor("approving a plan needs"))
		Expect(kubectl("--as=approver annotate stack app stackjob.io/approve=abc")).To(Succeed())
		Expect(kubectl("--as=author annotate stack app unrelated=change")).To(Succeed())
		Expect(kubectl("--as=author annotate stack app --overwrite stackjob.io/approve=def")).To(beRefusedFor("approving a plan needs"))
		Expect(kubectl("--as=author annotate stack app stackjob.io/approve-")).To(Succeed())

		By("letting an approver reject, in their own name only")
		reject := func(as, reason, signature string) error {
			return kubectl("--as="+as+" annotate stack app --overwrite", v1.AnnotationReject+"=abc "+reason, v1.AnnotationRejectedBy+"=abc "+signature)
		}
		Expect(reject("author", "no", "author")).To(beRefusedFor("rejecting one"))
		Expect(reject("approver", "no", "author")).To(beRefusedFor("your own name"))
		Expect(reject("approver", "no", "approver")).To(Succeed())
		Expect(kubectl("annotate stack app --overwrite", v1.AnnotationReject+"=abc other words")).To(beRefusedFor("your own name"))
		Expect(kubectl("annotate stack app --overwrite", v1.AnnotationReject+"=def")).To(Succeed())

		Expect(kubectl("--as=author annotate stack app stackjob.io/override-window=abc")).To(beRefusedFor("overriding a window"))
		Expect(kubectl("--as=author annotate stack app stackjob.io/promote=abc")).To(beRefusedFor("promoting a commit"))
		patch := func(as, spec string) error {
			return kubectl("--as="+as+" patch stack app --type=merge -p", `{"spec":`+spec+`}`)
		}
		const onMerge = `{"forge": {"type": "Gitea", "secretName": "forge"}, "pullRequests": {"approveOnMerge": true}}`
		Expect(patch("author", onMerge)).To(beRefusedFor("approveOnMerge"))
		Expect(patch("approver", onMerge)).To(Succeed())
		Expect(patch("author", `{"forge": {"url": "https://mine.example"}}`)).To(beRefusedFor("changing the forge"))
		Expect(kubectl("--as=author annotate stack app stackjob.io/approve-steps=abc")).To(beRefusedFor("approving a plan needs"))
		Expect(patch("author", `{"planMatch": "Steps"}`)).To(beRefusedFor("planMatch"))
		Expect(patch("approver", `{"planMatch": "Steps"}`)).To(Succeed())
		Expect(patch("author", `{"approval": "Destructive"}`)).To(beRefusedFor("weakening"))
		Expect(patch("approver", `{"approval": "Destructive"}`)).To(Succeed())

		const switchOff = ` patch stack app --type=merge -p {"spec":{"approval":null}}`
		Expect(kubectl("--as=author" + switchOff)).To(beRefusedFor("switching spec.approval off needs"))
		Expect(kubectl("--as=approver" + switchOff)).To(Succeed())

		By("requiring approval of new Stacks in a namespace that asks for it")
		automatic := manifest("automatic", "", "Automatic")
		Expect(kubectl("--as=author create --dry-run=server -f", automatic)).To(Succeed())
		Expect(kubectl("label namespace", ns.Name, "stackjob.io/require-approval=true")).To(Succeed())
		Eventually(kubectl).WithArguments("--as=author create --dry-run=server -f", automatic).Should(beRefusedFor("set spec.approval to Manual"))
		Expect(kubectl("--as=author create --dry-run=server -f", manifest("manual", "", "Manual"))).To(Succeed())
	})
})
