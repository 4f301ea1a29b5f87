package v1_test

import (
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

func answered(answer string) *v1.Stack {
	return &v1.Stack{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1.AnnotationResolvePending: answer}},
		Status: v1.StackStatus{PendingOperations: []v1.PendingOperation{
			{URN: "a", Type: v1.PendingCreate, Run: "r"}, {URN: "b", Type: v1.PendingCreate, Run: "r"}, {URN: "c", Type: "updating", Run: "r"},
		}},
	}
}

const wholeAnswer = `{"run":"r","import":{"a":"id"},"discard":["b"]}`

var _ = Describe("An answer to pending creates", func() {
	It("is used if it covers each, and ignored if it is for another run", func() {
		Expect(answered(wholeAnswer).Resolution()).To(Equal(&v1.Resolution{Run: "r", Import: map[string]string{"a": "id"}, Discard: []string{"b"}}))
		Expect(answered(`{"run":"earlier","discard":["a","b"]}`).Resolution()).To(BeNil())
	})

	DescribeTable("is refused",
		func(answer, words string) {
			Expect(answered(answer).Resolution()).Error().To(MatchError(ContainSubstring(words)))
		},
		Entry("with a misspelt key", `{"run":"r","imports":{}}`, "imports"),
		Entry("with a gap", `{"run":"r","discard":["a"],"import":{"b":""}}`, "no answer for b"),
		Entry("with a contradiction", `{"run":"r","import":{"a":"id"},"discard":["a","b"]}`, "both imports and discards a"),
	)
})

func FuzzResolution(f *testing.F) {
	for _, seed := range []string{wholeAnswer, `{"run":"r","import":{"a":"1","b":"2"},"discard":["a"]}`, "null", "{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		g := NewWithT(t)
		if resolution, err := answered(answer).Resolution(); resolution != nil {
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(resolution.Run).To(Equal("r"))
			for _, urn := range []string{"a", "b"} {
				imported := resolution.Import[urn] != ""
				g.Expect(imported).NotTo(Equal(slices.Contains(resolution.Discard, urn)), "each create has just one answer")
			}
		}
	})
}
