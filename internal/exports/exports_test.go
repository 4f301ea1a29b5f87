package exports_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/exports"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/jobtemplate"
)

func TestExports(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "exports")
}

var _ = Describe("An export", func() {
	var (
		stack   *v1.Stack
		export  *v1.Export
		outputs *corev1.Secret
		expired bool
		objects map[v1.Exported]*exports.Object
	)
	name := v1.Exported{Kind: "ConfigMap", Name: "db"}
	BeforeEach(func() {
		stack = &v1.Stack{ObjectMeta: metav1.ObjectMeta{Name: "app", UID: "uid"}}
		stack.Spec.Exports = []v1.Export{{Kind: name.Kind, Name: name.Name, Keys: map[string]string{"HOST": "db host", "PORT": "port"}}}
		stack.Status.LastUpdate = &v1.LastUpdate{State: v1.OutcomeSucceeded}
		export, expired, objects = &stack.Spec.Exports[0], false, map[v1.Exported]*exports.Object{}
		outputs = jobtemplate.OutputsSecret(stack)
		outputs.Annotations[v1.AnnotationSecretOutputs] = `["password"]`
		outputs.Annotations[protocol.AnnotationOutputNames] = `{"db_host": "db host"}`
		outputs.Data = map[string][]byte{"db_host": []byte("north"), "port": []byte("5432"), "password": []byte("hunter2")}
	})

	// settle does the chores until there are none, and describes the objects and the problems.
	settle := func() string {
		GinkgoHelper()
		for range 4 {
			chores := exports.Decide(stack, outputs, expired, objects)
			for written, object := range chores.Write {
				Expect(stack.Status.Exports).To(ContainElement(written))
				objects[written] = object
			}
			for _, deleted := range chores.Delete {
				delete(objects, deleted)
			}
			if len(chores.Write)+len(chores.Delete) > 0 || !slices.Equal(stack.Status.Exports, chores.Remaining) {
				stack.Status.Exports = chores.Remaining
				continue
			}
			var parts []string
			for name, object := range objects {
				parts = append(parts, fmt.Sprintf("%s %s", name, object.Data))
			}
			for _, problem := range chores.Problems {
				parts = append(parts, problem.Reason)
			}
			return strings.Join(parts, ", ")
		}
		Fail("the chores never end")
		return ""
	}
	const whole = "ConfigMap db map[HOST:north PORT:5432]"
	someoneElses := func() { objects[name] = &exports.Object{Data: map[string][]byte{"own": []byte("1")}} }

	DescribeTable("is at first", func(change func(), expected string) {
		change()
		Expect(settle()).To(Equal(expected))
	},
		Entry("whole", func() {}, whole),
		Entry("not made without one of its outputs", func() { export.Keys["USER"] = "user" }, "OutputMissing"),
		Entry("nor with a secret in a ConfigMap", func() { export.Keys["PASSWORD"] = "password" }, "SecretOutput"),
		Entry("nor if it is not known which are secret", func() { outputs.Annotations[v1.AnnotationSecretOutputs] = "?" }, "SecretOutput, SecretOutput"),
		Entry("a Secret with a secret", func() { export.Kind, export.Keys = "Secret", map[string]string{"P": "password"} }, "Secret db map[P:hunter2]"),
		Entry("not written over someone else's", someoneElses, "ConfigMap db map[own:1], NameTaken"),
	)

	DescribeTable("is afterwards", func(change func(), expected string) {
		Expect(settle()).To(Equal(whole))
		change()
		Expect(settle()).To(Equal(expected))
	},
		Entry("as the outputs are", func() { outputs.Data["port"] = []byte("1") }, "ConfigMap db map[HOST:north PORT:1]"),
		Entry("put back after an edit", func() { objects[name].Data = nil }, whole),
		Entry("without an output that has gone", func() { delete(outputs.Data, "port") }, "ConfigMap db map[HOST:north], OutputMissing"),
		Entry("without one that has become secret", func() { outputs.Annotations[v1.AnnotationSecretOutputs] = `["port"]` },
			"ConfigMap db map[HOST:north], SecretOutput"),
		Entry("as it was until the update that may bring a new output", func() { export.Keys["HOST"], stack.Generation = "primary", 2 },
			whole+", OutputMissing"),
		Entry("as it was while the outputs cannot be seen", func() { outputs = nil }, whole+", OutputMissing"),
		Entry("or are not written yet", func() { outputs = jobtemplate.OutputsSecret(stack) }, whole+", OutputMissing"),
		Entry("gone when the spec drops it", func() { stack.Spec.Exports = nil }, ""),
		Entry("or renames it", func() { export.Name = "new" }, "ConfigMap new map[HOST:north PORT:5432]"),
		Entry("or when the Stack has expired", func() { expired = true }, ""),
		Entry("but not once it is someone else's", func() { someoneElses(); stack.Spec.Exports = nil }, "ConfigMap db map[own:1]"),
	)

	It("goes with its Stack, unless an heir exports it too or it is someone else's", func() {
		settle()
		heir := stack.DeepCopy()
		heir.Name = "renamed"
		Expect(exports.Leave(stack, []*v1.Stack{{}}, objects).Delete).To(ConsistOf(name))

		passed := exports.Leave(stack, []*v1.Stack{heir}, objects)
		Expect(passed.Delete).To(BeEmpty())
		objects = passed.Write
		Expect(exports.Leave(stack, nil, objects).Delete).To(BeEmpty())
		stack, outputs = heir, nil
		Expect(settle()).To(Equal(whole + ", OutputMissing"))
	})

	It("loses the labels and annotations that the spec drops, and keeps those of others", func() {
		export.Labels, export.Annotations = map[string]string{"tier": "db"}, map[string]string{"note": "old"}
		settle()
		Expect(objects[name].Labels).To(HaveKeyWithValue("tier", "db"))
		objects[name].Annotations["reflected"] = "true"
		export.Labels, export.Annotations = nil, map[string]string{"reload": "true"}
		settle()
		Expect(slices.Collect(maps.Keys(objects[name].Labels))).To(ConsistOf(v1.LabelExportOf))
		Expect(objects[name].Annotations).To(And(HaveKey("reflected"), HaveKey("reload"), Not(HaveKey("note"))))
	})

	DescribeTable("is refused", func(change func(), says string) {
		change()
		Expect(jobtemplate.Inspect(stack, jobtemplate.Options{RunnerImage: "stackjob"})).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, func() { export.Name = "DB" }, "spec.exports[0].name"),
		Entry(nil, func() { export.Keys["a b"] = "port" }, "spec.exports[0].keys"),
		Entry(nil, func() { export.Labels = map[string]string{"a": "b c"} }, "spec.exports[0].labels"),
		Entry(nil, func() { export.Labels = map[string]string{v1.LabelComponent: "run"} }, "its own objects"),
		Entry(nil, func() { stack.Spec.Exports = append(stack.Spec.Exports, *export) }, "Duplicate"),
	)
})
