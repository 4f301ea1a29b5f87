package jobtemplate_test

import (
	"flag"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/jobtemplate"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var _ = DescribeTable("The objects of a run are as in their golden file, and only a Secret holds a secret",
	func(name string) {
		spec, err := os.ReadFile(filepath.Join("testdata", name+".spec.yaml"))
		Expect(err).NotTo(HaveOccurred())
		stack := stackOf(string(spec))
		run := runOf(stack, v1.PurposeApply, v1.OperationUp)
		job, err := jobtemplate.Job(stack, run, options)
		Expect(err).NotTo(HaveOccurred())
		request, _, err := jobtemplate.Request(stack, run, objects, options)
		Expect(err).NotTo(HaveOccurred())
		Expect(yaml.Marshal(job)).NotTo(ContainSubstring("hunter2"))
		Expect(stack).To(Equal(stackOf(string(spec))), "the Stack was changed")

		rendered := struct {
			Job     *batchv1.Job        `json:"job"`
			Request *protocol.Request   `json:"request"`
			Rights  []rbacv1.PolicyRule `json:"rights"`
		}{job, request, jobtemplate.Role(stack, run, nil, []string{request.OutputsSecret}).Rules}
		text, err := yaml.Marshal(rendered)
		Expect(err).NotTo(HaveOccurred())
		golden := filepath.Join("testdata", name+".golden.yaml")
		if *update {
			Expect(os.WriteFile(golden, text, 0o600)).To(Succeed())
		}
		Expect(os.ReadFile(golden)).To(MatchYAML(text), "If the change is meant: go test ./jobtemplate -update")
	},
	Entry("for the least Stack", "minimal"),
	Entry("for one that uses most fields", "full"),
)
