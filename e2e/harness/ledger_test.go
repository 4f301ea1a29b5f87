package harness_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/ledger"
	"github.com/stackjob/stackjob/e2e/testbed"
)

const (
	oneItem     = "resources:\n  a: {type: ledger:index:Item, properties: {name: a, value: one}}\n"
	up          = "pulumi up --yes --skip-preview"
	specTimeout = SpecTimeout(5 * time.Minute)
)

var _ = Describe("the ledger under real Pulumi", func() {
	var ns *harness.Namespace
	BeforeEach(func(ctx context.Context) { ns = cluster.Namespace(ctx) })

	It("holds a create until it is released", specTimeout, func(ctx context.Context) {
		Expect(ns.Ledger.Hold(ctx, ledger.Create, "a")).To(Succeed())
		job := startJob(ctx, ns, pulumiPod(ctx, ns, oneItem, strings.Fields(up)...))

		Expect(ns.Ledger.Await(ctx, ledger.Create, ledger.Start, "a")).To(HaveField("Pod", HavePrefix(job.Name)))
		Expect(ns.Ledger.Items(ctx)).To(ConsistOf(HaveField("Value", "one")))
		Expect(ns.State.List(ctx, ".pulumi/locks")).NotTo(BeEmpty())
		Expect(ns.Ledger.Journal(ctx)).To(HaveLen(1))

		Expect(ns.Ledger.Release(ctx, ledger.Create, "a")).To(Succeed())
		succeed(ctx, ns, job)
		journal, err := ns.Ledger.Journal(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(journal.Changes()).To(HaveExactElements(HaveField("Phase", ledger.Start), HaveField("Phase", ledger.End)))
		Expect(ns.Dump(ctx)).To(And(ContainSubstring("create end a"), ContainSubstring("2 created")))
	})

	It("fails as often as it is told, and shows drift and imports", specTimeout, func(ctx context.Context) {
		imported, err := ns.Ledger.Set(ctx, "b", "found")
		Expect(err).NotTo(HaveOccurred())
		program := oneItem + "  b: {type: ledger:index:Item, properties: {name: b, value: found}, options: {import: " + imported.ID + "}}\n"
		Expect(ns.Ledger.FailTimes(ctx, 1, ledger.Create, "a", "over quota")).To(Succeed())
		Expect(succeed(ctx, ns, startJob(ctx, ns, pulumiScript(ctx, ns, program, up+" || "+up)))).To(ContainSubstring("over quota"))
		Expect(ns.Ledger.Items(ctx)).To(ConsistOf(imported, HaveField("Name", "a")))

		Expect(ns.Ledger.Set(ctx, "a", "drifted")).To(HaveField("Value", "drifted"))
		succeed(ctx, ns, startJob(ctx, ns, pulumiScript(ctx, ns, program, up+" --refresh")))
		Expect(ns.Ledger.Items(ctx)).To(ConsistOf(imported, HaveField("Value", "one")))
	})

	It("keeps secrets, reads the pod and prints, on S3 and a plain directory", specTimeout, func(ctx context.Context) {
		pod := pulumiScript(ctx, ns, `
variables:
  word: {fn::invoke: {function: ledger:index:env, arguments: {name: WORD}, return: base64}}
  file: {fn::invoke: {function: ledger:index:file, arguments: {path: /etc/group}, return: value}}
  said: {fn::invoke: {function: ledger:index:print, arguments: {bytes: 1280, text: hello there}}}
resources:
  a: {type: ledger:index:Item, properties: {name: a, value: {fn::secret: hunter2}}}
outputs: {word: "${word}", file: "${file}", value: "${a.value}"}
`, "export PULUMI_BACKEND_URL=$S3\npulumi stack init dev\nunset LEDGER_URL\n"+up+" --refresh\n"+up+" --refresh --expect-no-changes")
		pod.Containers[0].Env = append(pod.Containers[0].Env,
			corev1.EnvVar{Name: "WORD", Value: " é\n"},
			corev1.EnvVar{Name: "LEDGER_DIR", Value: harness.StateDir + "/cloud"},
			corev1.EnvVar{Name: "S3", Value: ns.Testbed.S3Backend()},
			corev1.EnvVar{Name: "AWS_ACCESS_KEY_ID", Value: testbed.S3AccessKey},
			corev1.EnvVar{Name: "AWS_SECRET_ACCESS_KEY", Value: testbed.S3SecretKey},
		)
		log := succeed(ctx, ns, startJob(ctx, ns, pod))
		for _, want := range []string{"IMOpCg==", "pulumi:x:1000", "hello there", strings.Repeat("x", 127), "[secret]"} {
			Expect(log).To(ContainSubstring(want))
		}
		Expect(ns.Testbed.Files(testbed.Bucket).Read(ctx, ".pulumi/stacks/probe/dev.json")).
			To(And(ContainSubstring("ledger:index:Item"), Not(ContainSubstring("hunter2"))))
		Expect(ns.State.List(ctx, "cloud/items")).To(HaveLen(1))
	})

	DescribeTable("crashes a call that is being held",
		func(ctx context.Context, how ledger.Crash, sharedProcesses bool, wantCode int, wantLog string) {
			Expect(ns.Ledger.Hold(ctx, ledger.Create, ledger.AnyItem)).To(Succeed())
			pod := pulumiScript(ctx, ns, oneItem, up+` || echo "the shell saw $?"`)
			pod.ShareProcessNamespace = &sharedProcesses
			job := startJob(ctx, ns, pod)
			Expect(ns.Ledger.Await(ctx, ledger.Create, ledger.Start, "a")).NotTo(BeZero())

			Expect(ns.Ledger.Crash(ctx, ledger.Create, "a", how)).To(Succeed())
			code, log := finish(ctx, ns, job)
			Expect(code).To(Equal(wantCode), log)
			Expect(log).To(ContainSubstring(wantLog))
			Expect(ns.Ledger.Items(ctx)).To(HaveLen(1))
		},
		Entry("by a panic", specTimeout, ledger.ProviderPanics, false, 0, "told to panic"),
		Entry("by killing the CLI", specTimeout, ledger.KillCLI, false, 0, "the shell saw 137"),
		Entry("by killing the pod", specTimeout, ledger.KillPod, true, 137, "Updating"),
		Entry("but not a pod that does not share its processes", specTimeout, ledger.KillPod, false, 0, "needs shareProcessNamespace"),
	)
})
