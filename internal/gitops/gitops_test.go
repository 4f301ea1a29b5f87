package gitops_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/stackjob/stackjob/internal/gitops"
)

func TestGitOps(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "gitops")
}

func withOptions(options string) string {
	return "annotations: {argocd.argoproj.io/tracking-id: 'shop:pulumi.com/Stack:team/app', argocd.argoproj.io/sync-options: '" + options + "'}"
}

var shop = gitops.Owner{ArgoCD: true, Name: "shop"}

var _ = DescribeTable("An object's metadata tells who prunes it and when, also from the cache",
	func(metadata string, owner gitops.Owner, order gitops.PruneOrder) {
		var whole, kept metav1.ObjectMeta
		Expect(yaml.UnmarshalStrict([]byte(metadata), &whole)).To(Succeed())
		gitops.Keep(&whole, &kept)
		for _, object := range []*metav1.ObjectMeta{&whole, &kept} {
			Expect(gitops.OwnerOf(object)).To(Equal(owner))
			Expect(gitops.PruneOrderOf(object)).To(Equal(order))
		}
		gitops.Untrack(&whole)
		Expect(gitops.PruneOrderOf(&whole)).To(Equal(gitops.NotPruned))
	},
	Entry("applied by hand", "name: app", gitops.Owner{}, gitops.NotPruned),
	Entry("from Helm", "{labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: helm}]}", gitops.Owner{}, gitops.NotPruned),
	Entry("from Flux", "labels: {kustomize.toolkit.fluxcd.io/name: shop, kustomize.toolkit.fluxcd.io/namespace: flux}",
		gitops.Owner{Name: "flux/shop"}, gitops.NotPruned),
	Entry("tracked by annotation", "annotations: {argocd.argoproj.io/tracking-id: 'shop:pulumi.com/Stack:team/app'}", shop, gitops.NoOptions),
	Entry("tracked by Argo CD's label", "labels: {argocd.argoproj.io/instance: shop}", shop, gitops.NoOptions),
	Entry("tracked by the standard label", "{labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: argocd-controller}]}",
		shop, gitops.NoOptions),
	Entry("pruned last", withOptions("Validate=false, PruneLast=true"), shop, gitops.OrderChosen),
	Entry("never pruned", withOptions("Prune=false"), shop, gitops.OrderChosen),
	Entry("pruned once a person confirms", withOptions("Prune=confirm"), shop, gitops.OtherOptions),
	Entry("with other options", withOptions("PrunePropagationPolicy=background"), shop, gitops.OtherOptions),
)
