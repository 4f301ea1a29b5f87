package deploy_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"gopkg.in/yaml.v3"
)

var _ = It("The example workflow destroys on an event that GitHub also sends for a conflict, and runs no pull request's code then", func() {
	var workflow struct {
		On   map[string]struct{ Types []string }
		Jobs map[string]struct {
			If    string
			Steps []struct{ Uses string }
		}
	}
	content, err := os.ReadFile("examples/github-actions/pull-request.yaml")
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal(content, &workflow)).To(Succeed())

	Expect(workflow.On["pull_request_target"].Types).To(ConsistOf("closed"))
	Expect(workflow.On["pull_request"].Types).NotTo(ContainElement("closed"))
	Expect(workflow.Jobs["deploy"].If).To(HavePrefix("github.event_name == 'pull_request' &&"))
	Expect(workflow.Jobs["destroy"].If).To(HavePrefix("github.event_name == 'pull_request_target' &&"))
	Expect(workflow.Jobs["destroy"].Steps).To(HaveEach(HaveField("Uses", BeEmpty())))
})
