package image

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"
)

var arm64 = v1.Platform{OS: "linux", Architecture: "arm64"}

func writeOperator(g Gomega, dir, binary string) Archive {
	path := filepath.Join(dir, "binary")
	g.Expect(os.WriteFile(path, []byte(binary), 0o600)).To(Succeed())
	archive, err := Operator(arm64, path).Write(dir)
	g.Expect(err).NotTo(HaveOccurred())
	return archive
}

func TestOperatorImageIsWhatTheDockerfileDescribes(t *testing.T) {
	g := NewWithT(t)
	dockerfile, err := os.ReadFile("../../Dockerfile")
	g.Expect(err).NotTo(HaveOccurred())
	build, final, found := strings.Cut(string(dockerfile), "\nFROM scratch\n")
	g.Expect(found).To(BeTrue(), "the image has no base")
	g.Expect(strings.ReplaceAll(build, `"`, "")).To(ContainSubstring("go build " + strings.Join(goFlags, " ") + " -X main.version=$VERSION -o /stackjob .\n"))

	var wantConfig v1.Config
	var wantFiles []string
	for line := range strings.Lines(final) {
		switch instruction, args, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "COPY":
			wantFiles = append(wantFiles, args[strings.LastIndex(args, " ")+1:])
		case "USER":
			wantConfig.User = args
		case "ENTRYPOINT":
			g.Expect(json.Unmarshal([]byte(args), &wantConfig.Entrypoint)).To(Succeed())
		case "", "#":
		default:
			t.Fatalf("teach Operator and this test about %s", instruction)
		}
	}

	image, err := tarball.ImageFromPath(writeOperator(g, t.TempDir(), "code").Path, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(image.ConfigFile()).To(And(HaveField("Config", wantConfig), HaveField("Architecture", "arm64")))
	var files []string
	for content := tar.NewReader(mutate.Extract(image)); ; {
		header, err := content.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		g.Expect(err).NotTo(HaveOccurred())
		if header.Typeflag != tar.TypeDir {
			files = append(files, "/"+header.Name)
		}
	}
	g.Expect(files).To(ConsistOf(wantFiles))
}

func TestTheTagFollowsTheContent(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	first := writeOperator(g, dir, "one")
	g.Expect(writeOperator(g, t.TempDir(), "one").Tag).To(Equal(first.Tag))
	g.Expect(writeOperator(g, dir, "two").Tag).NotTo(Equal(first.Tag))
	g.Expect(first.Path).NotTo(BeAnExistingFile(), "old versions would fill the cache")
}

// The base image never fetches another Go, and the stand-in for it has the Go of this machine.
func TestTheDockerfileBuildsWithTheGoOfTheModule(t *testing.T) {
	g := NewWithT(t)
	goMod, err := os.ReadFile("../../go.mod")
	g.Expect(err).NotTo(HaveOccurred())
	minor := regexp.MustCompile(`\ngo (\d+\.\d+)`).FindSubmatch(goMod)
	g.Expect(minor).NotTo(BeNil())
	g.Expect(os.ReadFile("../../Dockerfile")).To(ContainSubstring(" golang:%s AS build\n", minor[1]))
}
