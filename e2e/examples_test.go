package e2e_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/workspace"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/jobtemplate"
)

var (
	yamlBlock    = regexp.MustCompile("(?s)```yaml\n((?:apiVersion|spec):.*?)```")
	ownNamespace = regexp.MustCompile(`(?m)^  namespace: .*\n`)
)

// examples returns each Stack and Program that deploy/examples and the manual show. A bare spec is made into a Stack.
func examples(repo string) (documents []string) {
	GinkgoHelper()
	read := func(pattern string) (texts []string) {
		for _, path := range value(filepath.Glob(filepath.Join(repo, pattern))) {
			texts = append(texts, string(value(os.ReadFile(path))))
		}
		return texts
	}
	for _, text := range append(read("deploy/examples/*.yaml"), read("deploy/examples/demo/stack.yaml")...) {
		documents = append(documents, strings.Split(text, "\n---\n")...)
	}
	for _, page := range append(read("README.md"), read("docs/*.md")...) {
		for _, block := range yamlBlock.FindAllStringSubmatch(page, -1) {
			document := block[1]
			if strings.HasPrefix(document, "spec:") {
				if !strings.Contains(document, "\n  stack:") {
					document += "  stack: dev\n"
				}
				document = "apiVersion: pulumi.com/v1\nkind: Stack\nmetadata: {name: example}\n" + document
			}
			documents = append(documents, document)
		}
	}
	return documents
}

var _ = Describe("each example", func() {
	It("is accepted by the API server and by the operator's own checks", specTimeout, func(ctx context.Context) {
		w := newWorld(ctx)
		documents := examples(cluster.Workspace().Repo)
		Expect(len(documents)).To(BeNumerically(">=", 10))
		for _, document := range documents {
			apply := w.KubectlCommand(ctx, "apply", "--dry-run=server", "--validate=strict", "-f", "-")
			apply.Stdin = strings.NewReader(ownNamespace.ReplaceAllString(document, ""))
			Expect(workspace.Output(apply)).To(ContainSubstring("(server dry run)"), document)

			if strings.Contains(document, "\nkind: Stack\n") {
				var stack v1.Stack
				must(yaml.UnmarshalStrict([]byte(document), &stack))
				Expect(source.Of(&stack)).Error().NotTo(HaveOccurred(), document)
				Expect(jobtemplate.Inspect(&stack, jobtemplate.Options{RunnerImage: "stackjob"})).Error().NotTo(HaveOccurred(), document)
			}
		}
	})
})
