package jobtemplate_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
	"github.com/stackjob/stackjob/jobtemplate"
)

func TestJobTemplate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "jobtemplate")
}

var options = jobtemplate.Options{RunnerImage: "stackjob:test"}

// stackOf reads a Stack's spec as a user would write it.
func stackOf(spec string) *v1.Stack {
	GinkgoHelper()
	stack := &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app", UID: "uid"}, Spec: v1.StackSpec{Stack: "dev"}}
	Expect(yaml.UnmarshalStrict([]byte(spec), &stack.Spec)).To(Succeed())
	return stack
}

func workspace(fields string) string { return "workspaceTemplate: {spec: {" + fields + "}}" }
func podPatch(fields string) string  { return workspace("podTemplate: {spec: {" + fields + "}}") }

func runOf(stack *v1.Stack, purpose v1.Purpose, operation v1.Operation) *v1.CurrentUpdate {
	return &v1.CurrentUpdate{
		Input: v1.Input{Generation: 2, ReconcileRequest: "2030-01-01T00:00:00Z"}, Name: stack.RunName(3),
		Commit: "main@sha1:abc", Purpose: purpose, Type: operation, Trigger: "a request",
	}
}

func podOf(spec string, options jobtemplate.Options) corev1.PodSpec {
	GinkgoHelper()
	stack := stackOf(spec)
	job, err := jobtemplate.Job(stack, runOf(stack, v1.PurposeApply, v1.OperationUp), options)
	Expect(err).NotTo(HaveOccurred())
	return job.Spec.Template.Spec
}

var objects = refs.Objects{
	{Kind: refs.Secret, Name: "keys"}:        {Data: map[string][]byte{"db": []byte("hunter2"), "api": []byte("sesame")}},
	{Kind: refs.ConfigMap, Name: "settings"}: {Data: map[string][]byte{"zones": []byte(`["a","b"]`)}},
}
