package deploy_test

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
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// patience is how long a spec waits on a busy machine.
const patience = 3 * time.Minute

// startAPIServer starts an API server that has the CRDs and no operator, and returns the path of its kubeconfig.
func startAPIServer() string {
	GinkgoHelper()
	environment := &envtest.Environment{
		CRDDirectoryPaths: []string{"crds"}, UseExistingCluster: new(false), ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
	}
	etcd, err := exec.LookPath("etcd")
	Expect(err).NotTo(HaveOccurred())
	environment.BinaryAssetsDirectory = filepath.Dir(etcd)
	Expect(environment.Start()).Error().NotTo(HaveOccurred())
	DeferCleanup(environment.Stop)
	dir := GinkgoT().TempDir()
	writeIn(dir, "kubeconfig", string(environment.KubeConfig))
	return filepath.Join(dir, "kubeconfig")
}

// gatedStack returns the manifest of a Stack with two gates.
func gatedStack(name string) string {
	return fmt.Sprintf(`
apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: %s}
spec:
  stack: prod
  projectRepo: https://git.example.com/infrastructure.git
  branch: main
  promoteAfter: [{stack: dev}, {stack: canary, soak: 30m}]
`, name)
}

var _ = Describe("Under spec.promoteAfter", Ordered, ContinueOnFailure, func() {
	var kubeconfig string
	command := func(ctx context.Context, program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Dir(kubeconfig))
		return cmd
	}
	kubectl := func(ctx context.Context, words string, more ...string) (string, error) {
		output, err := command(ctx, "kubectl", append(strings.Fields(words), more...)...).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
		return string(output), nil
	}
	must := func(ctx context.Context, words string, more ...string) {
		GinkgoHelper()
		Expect(kubectl(ctx, words, more...)).Error().NotTo(HaveOccurred())
	}
	setStatus := func(ctx context.Context, stack, status string) {
		GinkgoHelper()
		must(ctx, "patch stack "+stack+" --subresource=status --type=merge -p", `{"status":`+status+`}`)
	}
	BeforeAll(func() { kubeconfig = startAPIServer() })

	It("the manual's deploy.sh goes on until the waiting commit is deployed", func(ctx context.Context) {
		dir := GinkgoT().TempDir()
		writeIn(dir, "deploy.sh", regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(contentOf("../docs/pipelines.md"))[1])
		writeIn(dir, "kustomization.yaml", "resources: [stack.yaml]")
		writeIn(dir, "stack.yaml", gatedStack("piped"))
		must(ctx, "create configmap earlier --from-literal=summary.md=earlier")
		must(ctx, "create configmap pushed --from-literal=summary.md=pushed")
		script, err := gexec.Start(command(ctx, "sh", filepath.Join(dir, "deploy.sh"), dir, "default", "piped"), GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())

		var request string
		Eventually(func() (err error) {
			request, err = kubectl(ctx, `get stack piped -o jsonpath={.metadata.annotations.pulumi\.com/reconciliation-request}`)
			return err
		}, patience, time.Second).Should(Succeed())
		setStatus(ctx, "piped", fmt.Sprintf(
			`{"settled": {"generation": 1, "request": %q, "outcome": "succeeded", "run": "earlier"}, "promotion": {"waiting": "abc"}}`, request))
		Consistently(script, 6*time.Second).ShouldNot(gexec.Exit())

		setStatus(ctx, "piped", `{"settled": {"run": "pushed"}, "promotion": {"waiting": null}}`)
		Eventually(script, patience).Should(gexec.Exit(0))
		Expect(string(script.Out.Contents())).To(HaveSuffix("pushed\n"))

		By("saying what it has waited for when it gives up")
		setStatus(ctx, "piped", `{"conditions": [{"type": "PromotionWaiting", "status": "True", "reason": "AwaitingPromotion",
			"message": "abc waits", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}`)
		output, err := command(ctx, "env", "TIMEOUT_SECONDS=0", "sh", filepath.Join(dir, "deploy.sh"), dir, "default", "piped").Output()
		Expect(err).To(MatchError("exit status 4"))
		Expect(string(output)).To(HaveSuffix("Timed out.\nabc waits\n"))
	})

	Describe("the component approvers", func() {
		const dropsGate, pinsPastGates = "removing or changing a gate", "a pin at a commit"
		var manifest string
		try := func(ctx context.Context, user, words string) error {
			_, err := kubectl(ctx, words, "--as="+user, "--dry-run=server")
			return err
		}
		gates := func(list string) string {
			return `patch stack app --type=merge -p {"spec":{"promoteAfter":` + list + `}}`
		}
		pin := func(stack, commit string) string {
			return "annotate stack " + stack + " --overwrite stackjob.io/pin=" + commit
		}

		BeforeAll(func(ctx context.Context) {
			dir := GinkgoT().TempDir()
			writeIn(dir, "stacks.yaml", gatedStack("app")+"---"+gatedStack("new")+"---"+gatedStack("free"))
			manifest = filepath.Join(dir, "stacks.yaml")
			must(ctx, "apply -f components/approvers/policy.yaml -f components/approvers/role.yaml -f", manifest)
			must(ctx, "patch stack free --type=merge -p", `{"spec": {"promoteAfter": null}}`)
			must(ctx, pin("app", "present"))
			setStatus(ctx, "app", `{"deployed": [{"revision": "earlier"}], "promotion": {"passed": "passed", "waiting": "waiting"},
				"keptAnnotations": {"stackjob.io/pin": "kept"}}`)
			must(ctx, "create role editor --resource=stacks --verb=get,create,patch")
			must(ctx, "create rolebinding editor --role=editor --user=editor")
			must(ctx, "create rolebinding approver --clusterrole=stackjob-approver --user=approver")
			Eventually(func() error { return try(ctx, "editor", gates("null")) }, patience, time.Second).Should(MatchError(ContainSubstring(dropsGate)))
			Eventually(func() error { return try(ctx, "approver", gates("null")) }, patience, time.Second).Should(Succeed())
		})

		DescribeTable("lets only an approver", func(ctx context.Context, change, why string) {
			Expect(try(ctx, "editor", change)).To(MatchError(ContainSubstring(why)))
			Expect(try(ctx, "approver", change)).To(Succeed())
		},
			Entry("remove a gate", gates(`[{"stack":"dev"}]`), dropsGate),
			Entry("shorten a soak", gates(`[{"stack":"dev"},{"stack":"canary","soak":"1s"}]`), dropsGate),
			Entry("pin the waiting commit", pin("app", "waiting"), pinsPastGates),
			Entry("pin a Stack that has no status yet", pin("new", "waiting"), pinsPastGates),
		)

		DescribeTable("lets an editor", func(ctx context.Context, change string) {
			Expect(try(ctx, "editor", change)).To(Succeed())
		},
			Entry("add a gate, and change the order", gates(`[{"stack":"canary","soak":"30m"},{"stack":"qa"},{"stack":"dev"}]`)),
			Entry("roll back", pin("app", "earlier")),
			Entry("pin the commit that has passed", pin("app", "passed")),
			Entry("put back the pin of a Stack that was replaced", pin("app", "kept")),
			Entry("unpin", "annotate stack app stackjob.io/pin-"),
			Entry("pin a Stack without gates anywhere", pin("free", "waiting")),
		)

		It("lets an editor apply the manifests again, and create a Stack with gates", func(ctx context.Context) {
			writeIn(filepath.Dir(manifest), "stacks.yaml", gatedStack("app")+"---"+gatedStack("free")+"---"+gatedStack("another"))
			Expect(try(ctx, "editor", "apply --server-side --force-conflicts -f "+manifest)).To(Succeed())
		})
	})
})
