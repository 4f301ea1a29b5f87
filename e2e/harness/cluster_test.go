package harness_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/internal/source/gittest"
)

var _ = Describe("the cluster", func() {
	var ns *harness.Namespace
	BeforeEach(func(ctx context.Context) { ns = cluster.Namespace(ctx) })

	run := func(ctx context.Context, pod *corev1.Pod) {
		GinkgoHelper()
		Expect(ns.Client.Create(ctx, pod)).To(Succeed())
		Expect(ns.Kubectl(ctx, "wait", "--for=condition=Ready", "--timeout=2m", "pod/"+pod.Name)).NotTo(BeEmpty())
	}

	It("has room for sixty pods of 100m", func(ctx context.Context) {
		if !cluster.Local() {
			Skip("another cluster is as large as it is")
		}
		var node corev1.Node
		Expect(cluster.Client.Get(ctx, client.ObjectKey{Name: "local"}, &node)).To(Succeed())
		Expect(node.Status.Allocatable.Cpu().MilliValue()).To(BeNumerically(">", 60*100))
	})

	It("serves downloads and git to pods", specTimeout, func(ctx context.Context) {
		run(ctx, shellPod(ctx, "shell", "sleep 600"))
		get := func(url string) (string, error) { return ns.Kubectl(ctx, "exec", "shell", "--", "wget", "-qO-", url) }

		downloads := ns.Testbed.Downloads()
		Expect(downloads.Write(ctx, "dir/file", []byte("old"))).To(Succeed())
		Expect(downloads.Hold(ctx, "dir/file")).To(Succeed())
		got := gbytes.NewBuffer()
		wget := ns.KubectlCommand(ctx, "exec", "shell", "--", "wget", "-qO-", downloads.URL("dir/file"))
		wget.Stdout = got
		Expect(wget.Start()).To(Succeed())
		Eventually(ctx, downloads.Requests).WithArguments("dir/file").Should(Equal(1))
		Expect(downloads.Write(ctx, "dir/file", []byte("new"))).To(Succeed())
		Expect(downloads.Release(ctx, "dir/file")).To(Succeed())
		Expect(wget.Wait()).To(Succeed())
		Expect(got).To(gbytes.Say("^new$"))
		Expect(downloads.Remove(ctx, "dir/file")).To(Succeed())
		Expect(get(downloads.URL("dir/file"))).Error().To(MatchError(ContainSubstring("404")))
		Expect(downloads.Read(ctx, "dir/file")).Error().To(MatchError(fs.ErrNotExist))

		git, repo := ns.Testbed.Git(), ns.Name+"/infra"
		Expect(git.CreateRepo(ctx, repo, gittest.RepoOptions{})).To(Succeed())
		commit, err := git.Commit(ctx, repo, gittest.Change{Files: map[string]string{"Pulumi.yaml": "name: probe\n"}})
		Expect(err).NotTo(HaveOccurred())
		Expect(get(git.HTTPURL(repo) + "/info/refs?service=git-upload-pack")).To(ContainSubstring(commit))
	})

	It("cuts a pod off from the API server, and lets it back", specTimeout, func(ctx context.Context) {
		relay := ns.Testbed.Relay()
		// rclone is the one HTTPS client at hand that verifies certificates and honours HTTPS_PROXY, as client-go does.
		pod := shellPod(ctx, "client", "sleep 600")
		pod.Spec.Containers[0].Image = cluster.Tag(ctx, image.Testbed)
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: relay.ProxyURL()}}
		run(ctx, pod)
		version := func() (string, error) {
			return ns.Kubectl(ctx, "exec", pod.Name, "--", "sh", "-c", "rclone copyurl --stdout --retries 1 --low-level-retries 1 "+
				"--ca-cert /var/run/secrets/kubernetes.io/serviceaccount/ca.crt https://$KUBERNETES_SERVICE_HOST/version")
		}
		Expect(version()).To(ContainSubstring("gitVersion"))
		Expect(relay.Cut(ctx)).To(Succeed())
		Expect(version()).Error().To(HaveOccurred())
		Expect(relay.Refused(ctx)).To(BeNumerically(">", 0))
		Expect(relay.Restore(ctx)).To(Succeed())
		Expect(version()).To(ContainSubstring("gitVersion"))
	})

	It("keeps the log of a container that restarted and a pod that went", specTimeout, func(ctx context.Context) {
		started := time.Now()
		log := harness.FollowLog(ctx, cluster.Clientset, ns.Name, started)
		defer log.Stop()
		pod := shellPod(ctx, harness.OperatorContainer, fmt.Sprintf(`
			if [ ! -e /state/crashed ]; then touch /state/crashed; echo "panic: first"; exit 2; fi
			trap 'echo "{\"level\":\"error\",\"namespace\":\"%s\",\"msg\":\"last\"}"; exit' TERM
			echo '{"level":"info"}'
			sleep 600 & wait`, ns.Name))
		pod.Spec.Volumes, pod.Spec.Containers[0].VolumeMounts = []corev1.Volume{harness.StateVolume()}, []corev1.VolumeMount{harness.StateMount()}
		Expect(ns.Client.Create(ctx, pod)).To(Succeed())
		all := func() ([]harness.LogLine, error) {
			return log.Lines(ctx, started, func(harness.LogLine) bool { return true })
		}
		Eventually(ctx, all).Should(HaveLen(2))
		Expect(ns.Kubectl(ctx, "delete", "pod", pod.Name)).To(ContainSubstring("deleted"))
		Eventually(ctx, all).Should(HaveExactElements(
			And(HaveField("Text", "panic: first"), HaveField("Error", true)),
			HaveField("Error", false),
			And(HaveField("Namespace", ns.Name), HaveField("Error", true)),
		))
	})

	It("removes a namespace whatever holds it", specTimeout, func(ctx context.Context) {
		pod := shellPod(ctx, "stubborn", "sleep 600")
		pod.Finalizers, pod.Spec.TerminationGracePeriodSeconds = []string{"example.com/held"}, new(int64(3600))
		run(ctx, pod)
		Expect(ns.Apply(ctx,
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: held, finalizers: [example.com/held]}\n")).To(Succeed())
		Expect(ns.Delete(ctx)).To(Succeed())
		for _, object := range []client.Object{&corev1.Namespace{}, &corev1.PersistentVolume{}} {
			Eventually(ctx, func() error { return cluster.Client.Get(ctx, client.ObjectKey{Name: ns.Name}, object) }).
				Should(Satisfy(apierrors.IsNotFound))
		}
	})

	It("loses a spare node in mid-update, with the lock left behind", specTimeout, func(ctx context.Context) {
		node := cluster.SpareNode(ctx)
		Expect(ns.Ledger.Hold(ctx, ledger.Create, "a")).To(Succeed())
		pod := pulumiPod(ctx, ns, oneItem, strings.Fields(up)...)
		node.Require(&pod)
		job := startJob(ctx, ns, pod)
		Expect(ns.Ledger.Await(ctx, ledger.Create, ledger.Start, "a")).NotTo(BeZero())
		// The kubelet serves no log until it has noticed that the container runs, which Pulumi can outrun.
		Eventually(ctx, ns.Kubectl).WithArguments("logs", "job/"+job.Name).Should(ContainSubstring("Updating"))

		Expect(node.Kill(ctx)).To(Succeed())
		Eventually(ctx, func() (string, error) {
			return ns.Kubectl(ctx, "get", "node", node.Name, "-o", "jsonpath={.spec.taints[*].key}")
		}).WithPolling(2 * time.Second).Should(ContainSubstring(corev1.TaintNodeUnreachable))
		Expect(ns.State.List(ctx, ".pulumi/locks")).NotTo(BeEmpty())
		Expect(ns.Ledger.Release(ctx, ledger.Create, "a")).To(Succeed())
		Expect(ns.Ledger.Journal(ctx)).To(ConsistOf(HaveField("Phase", ledger.Start)))
	})
})
