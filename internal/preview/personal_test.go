package preview

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/source"
)

func TestPreview(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "preview")
}

var _ = Describe("A personal preview", func() {
	It("has the Stack's own credentials, whatever pull requests get, and none of the withheld fields", func() {
		parent := fullSpec()
		blank := fieldsOf(personalSpec(&v1.StackSpec{}, Source{Ref: "head"}))
		given, got := fieldsOf(parent), fieldsOf(personalSpec(&parent, Source{Ref: "head"}))
		for _, path := range slices.Concat(shared, filtered, credentials) {
			Expect(got[path]).To(Equal(given[path]), path)
		}
		for _, path := range withheld {
			Expect([]any{got[path]}).To(Equal([]any{blank[path]}), path)
		}
	})

	It("has its parent's labels and none of its annotations", func() {
		parent := &v1.Stack{ObjectMeta: metav1.ObjectMeta{
			Name: strings.Repeat("a", 253), Labels: map[string]string{"shard": "b"}, Annotations: map[string]string{v1.AnnotationPullRequest: "7"},
		}}
		preview := Personal(parent, parent.PersonalPreviewName("abcdefgh"), Source{Ref: "head"})
		Expect(validation.IsDNS1123Subdomain(preview.Name)).To(BeEmpty())
		Expect(preview.Labels).To(HaveKeyWithValue("shard", "b"))
		Expect(preview.Annotations).To(BeEmpty())
		Expect(preview.PreviewOf()).To(Equal(parent.Name))
	})

	DescribeTable("has a valid source", func(spec, ref, dir string) {
		parent := &v1.Stack{}
		Expect(yaml.UnmarshalStrict([]byte(spec), &parent.Spec)).To(Succeed())
		preview := Personal(parent, "preview", Source{Ref: ref, WorkingTree: &v1.WorkingTree{SecretName: "files", Dir: "sent"}})
		found, err := source.Of(preview)
		Expect(err).NotTo(HaveOccurred())
		if ref == "" {
			Expect(found).To(Equal(source.Spec{WorkingTree: "files", Dir: dir}))
		} else {
			Expect(found).To(And(HaveField("Git.Ref", ref), HaveField("Git.Follow", false), HaveField("Dir", dir), HaveField("WorkingTree", "files")))
		}

		preview.Labels = nil
		Expect(source.Of(preview)).Error().To(MatchError(ContainSubstring("spec.workingTree: Forbidden")))
	},
		Entry("for git", "{projectRepo: 'https://git.example/a', branch: main, repoDir: app}", "topic", "app"),
		Entry("for git in the template", "workspaceTemplate: {spec: {git: {url: 'https://git.example/a', ref: main, dir: app}}}", "topic", "app"),
		Entry("for git in both", "{projectRepo: 'https://git.example/a', branch: main, workspaceTemplate: {spec: {git: {ref: v1}}}}", "topic", "."),
		Entry("for git without a commit", "{projectRepo: 'https://git.example/a', branch: main, workspaceTemplate: {spec: {git: {dir: app}}}}", "", "sent"),
		Entry("for a Program", "programRef: {name: app}", "", "sent"),
		Entry("for Flux", "fluxSource: {dir: app, sourceRef: {name: app}}", "", "sent"),
	)
})
