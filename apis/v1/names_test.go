package v1_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

func TestAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "apis/v1")
}

var _ = Describe("Derived names", func() {
	stack := func(name string, uid types.UID) *v1.Stack {
		return &v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid}}
	}

	DescribeTable("are valid, and distinct from those of a near namesake,",
		func(name string) {
			s, twin := stack(name, "uid"), stack(name[:len(name)-1]+"z", "uid")
			run := s.RunName(999_999_999)
			Expect(validation.IsDNS1123Label(run+"-abcde")).To(BeEmpty(), "the pod's name is its hostname")
			Expect(v1.RunSequence(run)).To(BeEquivalentTo(999_999_999))
			for _, derived := range []string{s.OutputsSecretName(), s.RetainedSecretName(), v1.PlanSecretName(run, 63)} {
				Expect(validation.IsDNS1123Subdomain(derived)).To(BeEmpty())
			}
			Expect(s.RunName(1)).NotTo(BeElementOf(twin.RunName(1), stack(name, "recreated").RunName(1)))
			Expect(s.OutputsSecretName()).NotTo(Equal(twin.OutputsSecretName()))
		},
		Entry("for a short name", "a"),
		Entry("for one with dots", "shop.example.com"),
		Entry("for the longest", strings.Repeat("a", 253)),
		Entry("for one that is cut at a dot", strings.Repeat("a.", 126)+"a"),
		Entry("for one that is cut at a dash", "a"+strings.Repeat("-", 251)+"a"),
	)

	It("never change, since running Jobs and retained files are found by them", func() {
		s := stack("shop.example", "uid")
		Expect([]string{s.RunName(7), s.RetainedSecretName(), s.OutputsSecretName()}).To(Equal([]string{
			"shop-example-55ab9f-7", "shop-example-55ab9f-retained", "shop.example-outputs",
		}))
	})

	DescribeTable("label values",
		func(text string, kept bool) {
			value := v1.LabelValue(text)
			Expect(validation.IsValidLabelValue(value)).To(BeEmpty())
			same := value == text
			Expect(same).To(Equal(kept))
			Expect(value).NotTo(Equal(v1.LabelValue(text + "!")))
		},
		Entry("empty", "", true), Entry("a commit", strings.Repeat("f", 40), true), Entry("a time", "2030-01-01T00:00:00Z", false),
		Entry("a Flux revision", "main@sha256:"+strings.Repeat("f", 64), false), Entry("no letters", "—?", false),
	)
})
