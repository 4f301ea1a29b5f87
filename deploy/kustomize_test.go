package deploy_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// rendering holds the YAML of each object that a kustomization makes, by `Kind/name`.
type rendering map[string][]byte

// runTool runs a program from PATH in dir, and returns what it prints.
func runTool(ctx context.Context, dir, name string, args ...string) string {
	GinkgoHelper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%s%s", stdout, &stderr)
	return string(stdout)
}

func kustomize(ctx context.Context, dir string) rendering {
	GinkgoHelper()
	return renderingOf(runTool(ctx, dir, "kubectl", "kustomize", "."))
}

func renderingOf(documents string) rendering {
	GinkgoHelper()
	objects := rendering{}
	for document := range strings.SplitSeq(documents, "\n---\n") {
		var object metav1.PartialObjectMetadata
		Expect(yaml.Unmarshal([]byte(document), &object)).To(Succeed())
		objects[object.Kind+"/"+object.Name] = []byte(document)
	}
	return objects
}

// withComponent renders a kustomization that has a component, and resources as its own objects.
func withComponent(ctx context.Context, component, kustomization, resources string) rendering {
	GinkgoHelper()
	dir, err := filepath.EvalSymlinks(GinkgoT().TempDir())
	Expect(err).NotTo(HaveOccurred())
	path, err := filepath.Abs(filepath.Join("components", component))
	Expect(err).NotTo(HaveOccurred())
	path, err = filepath.Rel(dir, path) // kustomize refuses an absolute path
	Expect(err).NotTo(HaveOccurred())
	writeIn(dir, "kustomization.yaml", "resources: [resources.yaml]\ncomponents: ["+path+"]\n"+kustomization)
	writeIn(dir, "resources.yaml", resources)
	return kustomize(ctx, dir)
}

// strictly decodes one object of a rendering, and refuses fields that T lacks.
func strictly[T any](objects rendering, key string) T {
	GinkgoHelper()
	Expect(objects).To(HaveKey(key))
	var object T
	Expect(yaml.UnmarshalStrict(objects[key], &object)).To(Succeed())
	return object
}

func writeIn(dir, name, content string) {
	GinkgoHelper()
	Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
}

func contentOf(path string) string {
	GinkgoHelper()
	content, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// withOverlay renders a kustomization beside a copy of this directory, which it finds as deploy.
func withOverlay(ctx context.Context, kustomization string) rendering {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	runTool(ctx, ".", "cp", "-R", ".", filepath.Join(dir, "deploy"))
	writeIn(dir, "kustomization.yaml", kustomization)
	return kustomize(ctx, dir)
}
