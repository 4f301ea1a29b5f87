package image

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stackjob/stackjob/e2e/workspace"
)

// Name names one of the images that a Builder knows.
type Name string

// The images of the local cluster and the e2e suites.
const (
	// Stackjob is the operator and the runner.
	Stackjob Name = "stackjob"
	// Pause holds a pod's namespaces.
	Pause Name = "pause"
	// Pulumi has the CLI, the YAML language and the ledger provider, and no shell.
	Pulumi Name = "pulumi"
	// PulumiShell adds busybox and a policy analyzer to Pulumi.
	PulumiShell Name = "pulumi-shell"
	// PulumiKubernetes adds the Kubernetes provider to Pulumi.
	PulumiKubernetes Name = "pulumi-kubernetes"
	// PulumiNode adds Node.js, npm, Corepack and a language host for them to PulumiShell.
	PulumiNode Name = "pulumi-node"
	// PulumiPython adds Python, pip, uv and a language host for them to PulumiShell.
	PulumiPython Name = "pulumi-python"
	// PulumiGo adds this machine's Go toolchain and a language host for it to PulumiShell.
	PulumiGo Name = "pulumi-go"
	// Gitea has that forge, git and a shell.
	Gitea Name = "gitea"
	// Testbed has the servers that the e2e suites talk to.
	Testbed Name = "testbed"
)

// goFlags are the Dockerfile's too. Without the VCS stamp and the checkout's path, the same code always makes the same image.
var goFlags = []string{"-buildvcs=false", "-trimpath", "-ldflags=-s -w"}

// Builder makes images for this machine's architecture from the checkout and the pinned tools.
type Builder struct {
	workspace.Workspace
}

// Build compiles or fetches what the image holds, and writes its archive into the cache.
func (b Builder) Build(ctx context.Context, name Name) (Archive, error) {
	recipe, ok := map[Name]func(context.Context) (Spec, error){
		Stackjob:         b.operator,
		Pause:            b.pause,
		Pulumi:           b.pulumi,
		PulumiShell:      b.pulumiShell,
		PulumiKubernetes: b.pulumiKubernetes,
		PulumiNode:       b.pulumiNode,
		PulumiPython:     b.pulumiPython,
		PulumiGo:         b.pulumiGo,
		Gitea:            b.gitea,
		Testbed:          b.testbed,
	}[name]
	if !ok {
		return Archive{}, fmt.Errorf("there is no image named %q", name)
	}
	var archive Archive
	err := b.Locked("image-"+string(name), func() error {
		spec, err := recipe(ctx)
		if err != nil {
			return fmt.Errorf("building the image %s: %w", name, err)
		}
		spec.Name, spec.Platform = string(name), native()
		archive, err = spec.Write(filepath.Join(b.Cache, "images"))
		return err
	})
	return archive, err
}

func native() v1.Platform { return v1.Platform{OS: "linux", Architecture: runtime.GOARCH} }

func (b Builder) operator(ctx context.Context) (Spec, error) {
	binary, err := b.compile(ctx, string(Stackjob), ".")
	return Operator(native(), binary), err
}

// Binary is the path of the checkout's stackjob, once the image Stackjob has been built.
func (b Builder) Binary() string { return b.compiled(string(Stackjob)) }

func (b Builder) compiled(name string) string { return filepath.Join(b.Cache, "build", name) }

// compile keeps the binary in the cache, where the go command finds it up to date and does not link it again.
func (b Builder) compile(ctx context.Context, name, pkg string) (string, error) {
	binary := b.compiled(name)
	cmd := exec.CommandContext(ctx, "go", append(append([]string{"build"}, goFlags...), "-o", binary, pkg)...)
	cmd.Dir = b.Repo
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	return binary, b.Locked("build-"+name, func() error {
		_, err := workspace.Output(cmd)
		return err
	})
}

// words runs a command and splits what it prints.
func words(ctx context.Context, program string, args ...string) ([]string, error) {
	out, err := workspace.Output(exec.CommandContext(ctx, program, args...))
	return strings.Fields(out), err
}
