package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	utilrand "k8s.io/apimachinery/pkg/util/rand"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/fixture"
)

const fluxGroup = "source.toolkit.fluxcd.io"

// installKind serves a namespaced kind that takes any content, until the spec ends.
func (w *world) installKind(group, version, kind string) {
	GinkgoHelper()
	plural := strings.ToLower(kind) + "s"
	must(w.Apply(w.ctx, fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
    - {name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, plural, group, kind, version)))
	DeferCleanup(func(ctx context.Context) {
		value(cluster.Kubectl(ctx, "delete", "crd", plural+"."+group, "--wait=false"))
	})
	w.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd/"+plural+"."+group)
}

// fluxSource stands in for source-controller. Its kind is new to the cluster, and so to the operator.
type fluxSource struct {
	w    *world
	kind string
}

type fluxArtifact struct {
	URL      string `json:"url"`
	Revision string `json:"revision"`
	Digest   string `json:"digest,omitempty"`
	Checksum string `json:"checksum,omitempty"`
}

func (w *world) newFluxSource() fluxSource {
	return fluxSource{w: w, kind: "Repository" + utilrand.String(6)}
}

func (f fluxSource) install() {
	GinkgoHelper()
	f.w.installKind(fluxGroup, "v1", f.kind)
}

func (f fluxSource) use(stack *v1.Stack) {
	stack.Spec.ProgramRef = nil
	stack.Spec.FluxSource = &v1.FluxSource{Dir: "./app/", SourceRef: v1.FluxSourceReference{APIVersion: fluxGroup + "/v1", Kind: f.kind, Name: "infra"}}
}

// apply writes the source, with these lines after its metadata.
func (f fluxSource) apply(lines string) {
	GinkgoHelper()
	// kubectl may not have the new kind in its cache at the first try.
	Eventually(f.w.ctx, f.w.Apply).WithArguments(fmt.Sprintf("apiVersion: %s/v1\nkind: %s\nmetadata: {name: infra}\n%s", fluxGroup, f.kind, lines)).
		Should(Succeed())
}

func (f fluxSource) announce(artifact fluxArtifact) {
	GinkgoHelper()
	f.apply(fmt.Sprintf("status: {artifact: %s}", value(json.Marshal(artifact))))
}

// pack serves REVISION.tar.gz, a project whose item has the revision as its value.
func (f fluxSource) pack(revision string) fluxArtifact {
	GinkgoHelper()
	path := revision + ".tar.gz"
	digest := f.w.serveTarball(path, "app/Pulumi.yaml", yamlProject("app", fixture.Items(revision, "a")))
	return fluxArtifact{URL: f.w.Testbed.Downloads().URL(path), Revision: revision, Digest: digest}
}

var _ = Describe("a Stack from a Flux source", func() {
	It("waits for Flux, the source and its artifact, and then follows its revisions", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		flux := w.newFluxSource()
		waitsBecause := func(cause string) {
			GinkgoHelper()
			Eventually(ctx, w.waiting).WithArguments("app", v1.ReasonWaitingForSource).Should(HaveSuffix(cause))
		}
		w.create(w.newStack("app", flux.use))
		waitsBecause("Is Flux installed?")
		flux.install()
		waitsBecause(`"infra" does not exist yet.`)
		flux.apply("")
		waitsBecause("has no artifact yet.")
		flux.apply("status: {observedGeneration: -1, artifact: null}")
		waitsBecause("has no artifact yet.")
		Expect(get[v1.Stack](w, "app").Status).To(And(HaveField("Sequence", BeZero()), HaveField("LastUpdate", BeNil()), HaveField("Settled", BeNil())))

		Expect(w.follow("app", v1.ReasonWaitingForSource, "kubectl describe")).To(MatchRegexp(`Name: +infra`))
		flux.announce(flux.pack("one"))
		first := w.ready("app").Status.LastUpdate
		Expect(first.LastSuccessfulCommit).To(Equal("one"))
		Expect(w.pods(first.Name)).To(ConsistOf(HaveField("Labels", HaveKeyWithValue("auto.pulumi.com/component", "workspace"))),
			"Flux's NetworkPolicy selects by this label")

		By("verifying the checksum that an older Flux gives in place of a digest")
		older := flux.pack("two")
		older.Checksum, older.Digest = strings.TrimPrefix(older.Digest, "sha256:"), ""
		flux.announce(older)
		w.readyAfter("app", first.Name)
		Expect(w.cloud()).To(ConsistOf("a=two"))
	})

	It("runs nothing from an artifact that does not match its digest, until the digest is mended", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		flux := w.newFluxSource()
		flux.install()
		good := flux.pack("one")
		flux.announce(fluxArtifact{URL: good.URL, Revision: good.Revision, Digest: "sha256:" + strings.Repeat("0", 64)})
		w.create(w.newStack("app", flux.use))
		Expect(w.waiting("app", v1.ReasonRetrying)).To(ContainSubstring("digest mismatch"))
		Expect(w.effects()).To(BeEmpty())

		flux.announce(good)
		w.ready("app")
		Expect(w.cloud()).To(ConsistOf("a=one"))
	})

	It("counts no failure when the artifact is replaced between scheduling and fetch", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		flux, downloads := w.newFluxSource(), w.Testbed.Downloads()
		flux.install()
		flux.announce(flux.pack("one"))
		must(downloads.Hold(ctx, "one.tar.gz"))
		w.create(w.newStack("app", flux.use))
		Eventually(ctx, downloads.Requests).WithArguments("one.tar.gz").ShouldNot(BeZero())

		flux.announce(flux.pack("two"))
		must(downloads.Remove(ctx, "one.tar.gz"))
		must(downloads.Release(ctx, "one.tar.gz"))
		Expect(w.ready("app").Status.LastUpdate.LastSuccessfulCommit).To(Equal("two"))
		Expect(w.effects()).To(ConsistOf("create a"))
		Expect(w.events("app")).NotTo(ContainElement(HavePrefix("StackUpdateFailure")))
	})
})
