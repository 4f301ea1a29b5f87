package e2e_test

import (
	"context"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/e2e/image"
	"github.com/stackjob/stackjob/e2e/testbed"
	"github.com/stackjob/stackjob/internal/protocol"
)

// cliRecorder notes the arguments of each start of the CLI, and holds an install while a file says so.
const cliRecorder = `#!/bin/sh
echo "$*" >> "$RECORD_DIR/command-lines"
while [ "$1" = install ] && [ -e "$RECORD_DIR/hold-install" ]; do sleep 0.2; done
exec /pulumi/bin/pulumi "$@"
`

// recordCLI puts cliRecorder in front of the CLI. The pod must have the namespace's claim at dir.
func (w *world) recordCLI(dir string) func(*v1.Stack) {
	GinkgoHelper()
	return w.wrapCLI(cliRecorder, dir)
}

// wrapCLI puts a script in front of the CLI, and gives it dir as $RECORD_DIR.
func (w *world) wrapCLI(script, dir string) func(*v1.Stack) {
	GinkgoHelper()
	w.create(&corev1.ConfigMap{ObjectMeta: named("recorder"), Data: map[string]string{"pulumi": script}})
	mount := withPod(func(pod *corev1.PodSpec) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "recorder", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: "recorder"}, DefaultMode: new(int32(0o755)),
		}}})
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "recorder", MountPath: "/recorder"})
	})
	return func(stack *v1.Stack) {
		mount(stack)
		workspace := stack.Spec.WorkspaceTemplate.Spec
		workspace.Image = cluster.Tag(w.ctx, image.PulumiShell)
		workspace.Env = append(workspace.Env,
			corev1.EnvVar{Name: "PATH", Value: "/recorder:/pulumi/bin:/bin"}, corev1.EnvVar{Name: "RECORD_DIR", Value: dir})
	}
}

// commandLines is what recordCLI has seen.
func (w *world) commandLines() []string {
	GinkgoHelper()
	return strings.Split(string(value(w.State.Read(w.ctx, "command-lines"))), "\n")
}

// ledgerPackage gives a YAML program an install, which it has only if it declares a package. The image
// has the plugin, and the URL keeps Pulumi from looking it up in a registry.
func (w *world) ledgerPackage() string {
	return "packages: {ledger: {source: ledger, version: 0.1.0, pluginDownloadURL: '" + w.Testbed.Downloads().URL("plugins") + "'}}\n"
}

var _ = Describe("pulumi install", func() {
	It("says why it failed, and is left out under skipInstall", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		w.deploy("app", "packages: {widgets: ./no-such-provider}\n"+fixture.Items("one", "a"), w.recordCLI(harness.StateDir))
		Expect(w.waiting("app", v1.ReasonRetrying)).To(And(ContainSubstring("pulumi install"), ContainSubstring("no-such-provider")))
		Expect(get[v1.Stack](w, "app").Status.LastUpdate.Reason).To(Equal(v1.ReasonWorkspaceFailed))
		Expect(w.commandLines()).To(HaveEach(Or(HavePrefix("version"), HavePrefix("install"), BeEmpty())))

		w.annotate("app", v1.AnnotationSuspend, "true") // so that the two edits make one run
		w.setProgram("app", w.ledgerPackage()+fixture.Items("one", "a"))
		w.waiting("app", v1.ReasonSuspended)
		must(w.State.Remove(ctx, "command-lines"))
		edit(w, "app", func(stack *v1.Stack) {
			stack.Spec.SkipInstall = true
			delete(stack.Annotations, v1.AnnotationSuspend)
		})
		w.ready("app")
		Expect(w.commandLines()).NotTo(ContainElement(HavePrefix("install")))
		Expect(w.cloud()).To(ConsistOf("a=one"))
	})

	It("gets a private package with a credential from a Secret, which it never shows", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		downloads := w.Testbed.Downloads()
		// A version that the image lacks, which is the one that it has under another number.
		w.serveTarball("pulumi-resource-ledger-v0.2.0-linux-"+runtime.GOARCH+".tar.gz", "pulumi-resource-ledger",
			"#!/bin/sh\nexec $HOME/.pulumi/plugins/resource-ledger-v0.1.0/pulumi-resource-ledger \"$@\"\n")
		mirror := func(password string) string { return ".*=" + downloads.PrivateURL("", password) }
		w.create(fixture.Secret("registry", "mirror", mirror("hush-expired")))
		w.deploy("app", strings.Replace(w.ledgerPackage(), "0.1.0", "0.2.0", 1)+fixture.Items("one", "a"), w.onShellImage, func(stack *v1.Stack) {
			stack.Spec.EnvRefs["PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES"] = fixture.FromSecret("registry", "mirror")
			stack.Spec.EnvRefs["PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"] = fixture.Literal("false")
		})
		Expect(w.waiting("app", v1.ReasonRetrying)).To(And(ContainSubstring("pulumi install"), ContainSubstring("401"), Not(ContainSubstring("hush"))))
		Expect(w.effects()).To(BeEmpty())

		w.setSecretKey("registry", "mirror", mirror(testbed.DownloadPassword))
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one"))
		Expect(w.kubectl("get", "configmaps,jobs,pods,events", "-o", "yaml")).NotTo(ContainSubstring("hush"))
	})

	It("takes turns on a cache that concurrent runs share", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		// The namespace has one claim, so it holds the state beside the cache.
		cached := func(stack *v1.Stack) {
			stack.Spec.Cache, stack.Spec.Backend = &v1.Cache{ClaimName: harness.StateClaim}, "file://"+protocol.CacheDir
			fixture.EditPod(stack, func(pod *corev1.PodSpec) { pod.Volumes, pod.Containers[0].VolumeMounts = nil, nil })
		}
		recorded := w.recordCLI(protocol.CacheDir)
		must(w.State.Write(ctx, "hold-install", nil))
		const outputs = "outputs: {npm: {fn::invoke: {function: 'ledger:index:env', arguments: {name: npm_config_cache}, return: value}}}\n"
		for _, name := range []string{"a", "b"} {
			w.deploy(name, w.ledgerPackage()+outputs+fixture.Items("one", name), cached, recorded)
		}
		Eventually(ctx, func() (string, error) {
			return w.Kubectl(ctx, "logs", "--selector", v1.LabelRun, "--container", v1.PulumiContainer)
		}).WithPolling(time.Second).Should(ContainSubstring("waiting for another run's install"))
		Eventually(ctx, w.State.Read).WithArguments("command-lines").Should(MatchRegexp(`^(version.*\n)*install.*\n(version.*\n)*$`), "only one install has begun")

		must(w.State.Remove(ctx, "hold-install"))
		w.ready("a")
		w.ready("b")
		Expect(w.cloud()).To(ConsistOf("a=one", "b=one"))
		Expect(w.outputTexts("b")).To(HaveKeyWithValue("npm", HavePrefix(protocol.CacheDir)))
		Expect(w.State.List(ctx, "plugins")).To(ContainElement(HaveSuffix("pulumi-resource-ledger")))
	})
})
