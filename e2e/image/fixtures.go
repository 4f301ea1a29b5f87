package image

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	pulumiUser = 1000
	pulumiHome = "/home/pulumi"
)

var tmp = File{Path: "/tmp", Mode: 0o1777}

// As PID 1 of a pod that shares its processes, the script reaps orphans and outlives a kill of all the others.
const pauseScript = `#!/busybox sh
trap 'exit 0' INT TERM
while :; do /busybox sleep 86400 & wait; done
`

func (b Builder) pause(ctx context.Context) (Spec, error) {
	return Spec{
		Config: v1.Config{User: "65535:65535", Entrypoint: []string{"/pause"}},
		Layers: []Layer{{program("/busybox", b.Tool("busybox")), {Path: "/pause", Text: pauseScript, Mode: 0o755}}},
	}, b.Fetch(ctx, "containerd")
}

// pulumi stands in for the nonroot variants of Pulumi's own images.
func (b Builder) pulumi(ctx context.Context) (Spec, error) {
	if err := b.Fetch(ctx, "pulumi"); err != nil {
		return Spec{}, err
	}
	ledger, err := b.compile(ctx, "pulumi-resource-ledger", "./e2e/ledger/pulumi-resource-ledger")
	return Spec{
		Config: v1.Config{
			User: "1000:1000",
			Env: []string{
				"PATH=/pulumi/bin:/bin",
				"HOME=" + pulumiHome,
				"USER=pulumi",
				"PULUMI_SKIP_UPDATE_CHECK=true",
				"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
				// Or a test of missing S3 credentials would ask the machine for its own.
				"AWS_EC2_METADATA_DISABLED=true",
			},
			Cmd: []string{"pulumi"},
		},
		Layers: []Layer{
			{
				tmp,
				{Path: "/etc/passwd", Text: "root:x:0:0::/root:\npulumi:x:1000:1000::" + pulumiHome + ":\n", Mode: 0o644},
				{Path: "/etc/group", Text: "root:x:0:\npulumi:x:1000:\n", Mode: 0o644},
				program("/pulumi/bin/pulumi", b.Tool("pulumi")),
				program("/pulumi/bin/pulumi-language-yaml", b.Tool("pulumi-language-yaml")),
			},
			provider("ledger", "0.1.0", ledger),
		},
	}, err
}

// provider installs a plugin in the one place where `pulumi install` takes it for installed.
func provider(name, version, binary string) Layer {
	return Layer{
		{Path: path.Dir(pulumiHome), Mode: 0o755},
		{
			Path:   fmt.Sprintf("%s/.pulumi/plugins/resource-%s-v%s/pulumi-resource-%[2]s", pulumiHome, name, version),
			Source: binary,
			Mode:   0o755,
			Owner:  pulumiUser,
		},
	}
}

func (b Builder) pulumiShell(ctx context.Context) (Spec, error) {
	spec, err := b.pulumi(ctx)
	if err != nil {
		return Spec{}, err
	}
	shell, err := b.busybox(ctx)
	if err != nil {
		return Spec{}, err
	}
	analyzer, err := b.compile(ctx, "pulumi-language-ledger", "./e2e/ledger/pulumi-language-ledger")
	spec.Layers = append(spec.Layers, shell, Layer{program("/pulumi/bin/pulumi-language-ledger", analyzer)})
	return spec, err
}

func (b Builder) pulumiKubernetes(ctx context.Context) (Spec, error) {
	spec, err := b.pulumi(ctx)
	if err != nil {
		return Spec{}, err
	}
	spec.Layers = append(spec.Layers, provider("kubernetes", "4.25.0", b.Tool("pulumi-resource-kubernetes")))
	return spec, b.Fetch(ctx, "pulumi-kubernetes")
}

func (b Builder) testbed(ctx context.Context) (Spec, error) {
	if err := b.Fetch(ctx, "rclone"); err != nil {
		return Spec{}, err
	}
	// git runs its helpers through a shell.
	shell, err := b.busybox(ctx)
	if err != nil {
		return Spec{}, err
	}
	git, err := hostGit(ctx)
	if err != nil {
		return Spec{}, err
	}
	server, err := b.compile(ctx, "testbed", "./e2e/testbed/serve")
	return Spec{
		Config: v1.Config{Env: []string{"PATH=/usr/bin:/bin", "HOME=/tmp"}, Entrypoint: []string{"/testbed"}},
		Layers: []Layer{shell, git, {tmp, program("/bin/rclone", b.Tool("rclone"))}, {program("/testbed", server)}},
	}, err
}

func (b Builder) gitea(ctx context.Context) (Spec, error) {
	shell, shellErr := b.busybox(ctx)
	git, gitErr := hostGit(ctx)
	gitea, err := b.condaProgram(ctx, "gitea", "gitea", "/usr/local")
	return Spec{
		Config: v1.Config{User: "1000:1000", WorkingDir: "/tmp", Env: []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "USER=git", "GITEA_WORK_DIR=/tmp"}},
		Layers: []Layer{shell, git, gitea, {tmp, {Path: "/usr/bin/env", Link: "/bin/busybox", Mode: 0o777}}},
	}, errors.Join(shellErr, gitErr, err)
}

func (b Builder) busybox(ctx context.Context) (Layer, error) {
	if err := b.Fetch(ctx, "containerd"); err != nil {
		return nil, err
	}
	applets, err := words(ctx, b.Tool("busybox"), "--list")
	layer := Layer{program("/bin/busybox", b.Tool("busybox"))}
	for _, applet := range applets {
		layer = append(layer, File{Path: "/bin/" + applet, Link: "busybox", Mode: 0o777})
	}
	return layer, err
}

// hostGit is as much of this machine's git as a server needs, with the libraries that it loads.
func hostGit(ctx context.Context) (Layer, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("%w: apt-get install git", err)
	}
	execPath, err := words(ctx, git, "--exec-path")
	if err != nil {
		return nil, err
	}
	helpers := strings.Join(execPath, " ")
	backend := path.Join(helpers, "git-http-backend")
	layer := Layer{program("/usr/bin/git", git), program(backend, backend)}
	for _, alias := range []string{path.Join(helpers, "git"), "/usr/bin/git-upload-pack", "/usr/bin/git-receive-pack"} {
		layer = append(layer, File{Path: alias, Link: "/usr/bin/git", Mode: 0o777})
	}
	for _, binary := range []string{git, backend} {
		listing, err := words(ctx, "ldd", binary)
		if err != nil {
			return nil, err
		}
		for _, library := range slices.DeleteFunc(listing, func(word string) bool { return !path.IsAbs(word) }) {
			layer = append(layer, program(library, library))
		}
	}
	return layer, nil
}
