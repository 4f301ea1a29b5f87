// Command release writes the files of a release: binaries, an image archive, install.yaml, the chart, krew's manifest and checksums.
// With --push it also publishes the image and the chart.
//
//	go run ./hack/release --image registry.example.com/stackjob:v1.0.0 --version v1.0.0 --out dist
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/pflag"

	"github.com/stackjob/stackjob/e2e/workspace"
)

// plainVersion can be an image's tag, and part of a chart's version.
var plainVersion = regexp.MustCompile(`^[a-zA-Z0-9][-.a-zA-Z0-9]*$`)

var webAddress = regexp.MustCompile(`^https?://\S+$`)

// release is one run of the command.
type release struct {
	workspace.Workspace
	image, version string
	homepage       string
	push           bool
	platforms      []v1.Platform
	out, scratch   string
	// files names what has been written to out.
	files []string
}

func main() {
	log.SetFlags(0)
	var r release
	pflag.StringVar(&r.image, "image", "", "the name under which the image will be pushed; its tag defaults to the version")
	pflag.StringVar(&r.version, "version", "", "such as v1.0.0")
	pflag.StringVar(&r.out, "out", "dist", "the directory to write to")
	pflag.StringVar(&r.homepage, "homepage", "",
		"the address of the repository whose releases will have the files; without it nothing is written for krew")
	pflag.BoolVar(&r.push, "push", false, "push the image, and the chart to charts/ beside it")
	platforms := pflag.StringSlice("platforms", []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"},
		"what to build binaries for; the image has those for linux")
	pflag.Parse()
	if err := r.check(*platforms); err != nil {
		log.Fatal(err)
	}
	if err := r.write(context.Background()); err != nil {
		log.Fatal(err)
	}
	if !r.push {
		return
	}
	if err := r.publish(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// check refuses bad flags before minutes go into compiling.
func (r *release) check(platforms []string) error {
	if r.image == "" || !plainVersion.MatchString(r.version) {
		return errors.New("set --image, and a --version of letters, digits, dots and dashes, such as v1.0.0")
	}
	if !strings.Contains(path.Base(r.image), ":") {
		r.image += ":" + r.version
	}
	if _, err := name.NewTag(r.image); err != nil {
		return fmt.Errorf("--image should be like registry.example.com/stackjob:v1.0.0: %w", err)
	}
	if r.homepage != "" && !webAddress.MatchString(r.homepage) {
		return fmt.Errorf("--homepage should be like https://github.com/OWNER/stackjob, and not %q", r.homepage)
	}
	for _, platform := range platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		if system == "" || architecture == "" {
			return fmt.Errorf("--platforms: %q is not of the form linux/amd64", platform)
		}
		r.platforms = append(r.platforms, v1.Platform{OS: system, Architecture: architecture})
	}
	if r.push {
		return r.checkPushable()
	}
	return nil
}

func (r *release) write(ctx context.Context) (err error) {
	if r.Workspace, err = workspace.Find(ctx); err != nil {
		return err
	}
	if r.out, err = filepath.Abs(r.out); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o750); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp("", "stackjob-release"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.scratch)) }()

	steps := []func(context.Context) error{r.copyDeploy, r.writeManifest, r.writeChart, r.writeBinaries, r.writeImage, r.writeKrew}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return r.writeChecksums()
}

// add makes a file part of the release, and returns the path to write it to.
func (r *release) add(file string) string {
	r.files = append(r.files, file)
	log.Print(file)
	return filepath.Join(r.out, file)
}

func binaryName(platform v1.Platform) string {
	return "stackjob-" + platform.OS + "-" + platform.Architecture
}

func (r *release) writeBinaries(ctx context.Context) error {
	for _, platform := range r.platforms {
		cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w -X main.version="+r.version,
			"-o", r.add(binaryName(platform)), ".")
		cmd.Dir, cmd.Env = r.Repo, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
		if _, err := workspace.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}

// writeChecksums writes what `sha256sum --check` reads.
func (r *release) writeChecksums() error {
	var sums []byte
	for _, file := range r.files {
		sum, err := checksum(filepath.Join(r.out, file))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%s  %s\n", sum, file)
	}
	return os.WriteFile(r.add("checksums.txt"), sums, 0o644)
}

func checksum(path string) (string, error) {
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%x", sha256.Sum256(content)), err
}
