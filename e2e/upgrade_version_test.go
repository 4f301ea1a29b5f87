package e2e_test

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"

	oci "github.com/google/go-containerregistry/pkg/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	batchv1 "k8s.io/api/batch/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/image"
)

// version is one version of stackjob: its source tree, its binary, and the tag of its loaded image.
type version struct{ source, binary, image string }

func loadCheckout(ctx context.Context) version {
	GinkgoHelper()
	return version{source: cluster.Workspace().Repo, binary: cluster.Binary(), image: cluster.Tag(ctx, image.Stackjob)}
}

// loadPastRelease builds a commit of the repository's history, unless the cache has it.
func loadPastRelease(ctx context.Context, commit string) version {
	GinkgoHelper()
	name := "stackjob-" + commit
	must(cluster.Workspace().Fetch(ctx, name))
	binary := value(filepath.EvalSymlinks(cluster.Workspace().Tool(name)))
	spec := image.Operator(oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, binary)
	spec.Name = name
	archive := value(spec.Write(GinkgoT().TempDir()))
	must(cluster.Load(ctx, archive))
	return version{source: filepath.Dir(binary), binary: binary, image: archive.Tag}
}

// install applies the version's own manifests and CRDs over whatever is installed.
func (v version) install(ctx context.Context) {
	GinkgoHelper()
	must(cluster.InstallOperatorFrom(ctx, v.source, v.image))
}

// start starts a command of the version's CLI in a world's namespace.
func (v version) start(w *world, command string) *gexec.Session {
	GinkgoHelper()
	return startAsUser(w.ctx, nil, v.binary, append(strings.Fields(command), "-n", w.Name)...)
}

// says returns the output of a command that must succeed.
func (v version) says(w *world, command string) string {
	GinkgoHelper()
	return exitsWith(0, v.start(w, command))
}

// readsFirstUpdate expects that the CLI shows the update that created the items of deployReferring.
func (v version) readsFirstUpdate(w *world) {
	GinkgoHelper()
	run := w.ready("app").Status.LastUpdate.Name
	Expect(v.says(w, "wait app")).To(HavePrefix("Stack app succeeded: create"))
	Expect(v.says(w, "history app")).To(MatchRegexp(run + ` +up +succeeded +create`))
	Expect(v.says(w, "diff app")).To(And(
		MatchRegexp(`\+ create +ledger:index:Item +a +done`), MatchRegexp(`\+ create +ledger:index:Item +b +done`)))
	Expect(v.says(w, "diff app -o markdown")).To(ContainSubstring("| `create` | `ledger:index:Item` | `a` |"))
	Expect(v.says(w, "outputs app -o json")).To(MatchJSON(`{"size":"small","password":"[secret]"}`))
	Expect(v.says(w, "outputs app password --show-secrets")).To(Equal("swordfish\n"))

	// Without the pod, the log has to come from the run's logbook.
	w.jobEnd(run)
	w.kubectl("delete", "pods", "-l", v1.LabelRun+"="+run)
	Expect(v.says(w, "logs app")).To(And(ContainSubstring("3 created"), Not(ContainSubstring("swordfish"))))
}

func runnerImage(h heldRun) string {
	GinkgoHelper()
	return get[batchv1.Job](h.world, h.run).Spec.Template.Spec.InitContainers[0].Image
}
