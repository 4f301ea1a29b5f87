package image

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stackjob/stackjob/e2e/workspace"
)

// FromDockerfile builds the checkout's Dockerfile with buildah, and keeps the archive and all else in dir. It needs root and no network.
// The Dockerfile's base image is replaced with one that has a shell, and that runs this machine's Go with this machine's caches.
func (b Builder) FromDockerfile(ctx context.Context, dir, version string) (Archive, error) {
	if err := b.Fetch(ctx, "buildah", "containerd"); err != nil {
		return Archive{}, err
	}
	// The Dockerfile downloads every module, and has to find each in the cache.
	if _, err := workspace.Output(exec.CommandContext(ctx, "go", "-C", b.Repo, "mod", "download")); err != nil {
		return Archive{}, err
	}
	paths, err := findGo(ctx)
	if err != nil {
		return Archive{}, err
	}
	base, err := b.golang(paths).Write(dir)
	if err != nil {
		return Archive{}, err
	}

	archive := Archive{Tag: "localhost/stackjob-dockerfile:" + version, Path: filepath.Join(dir, "stackjob.tar")}
	build := exec.CommandContext(ctx, b.Tool("buildah"), "build",
		"--root", filepath.Join(dir, "storage"), "--runroot", filepath.Join(dir, "run"), "--storage-driver", "vfs", "--isolation", "chroot",
		"--from", "docker-archive:"+base.Path, "--signature-policy", b.Tool("policy.json"),
		// buildah's own limits are higher than root may set in a container.
		"--ulimit", "nofile=4096", "--ulimit", "nproc=4096",
		// Go finds what it has compiled before only if the sources are at the same paths.
		"--volume", paths.Root+":"+paths.Root+":ro",
		"--volume", paths.ModuleCache+":"+paths.ModuleCache+":ro",
		"--volume", paths.BuildCache+":"+paths.BuildCache,
		"--build-arg", "VERSION="+version, "--tag", "docker-archive:"+archive.Path+":"+archive.Tag, b.Repo)
	build.Env = append(os.Environ(), "CONTAINERS_HELPER_BINARY_DIR="+filepath.Dir(b.Tool("netavark")))
	_, err = workspace.Output(build)
	return archive, err
}

// goPaths is where this machine has Go and its caches.
type goPaths struct {
	Root        string `json:"GOROOT"`
	ModuleCache string `json:"GOMODCACHE"`
	BuildCache  string `json:"GOCACHE"`
}

func findGo(ctx context.Context) (paths goPaths, err error) {
	settings, err := workspace.Output(exec.CommandContext(ctx, "go", "env", "-json"))
	if err != nil {
		return goPaths{}, err
	}
	err = json.Unmarshal([]byte(settings), &paths)
	return paths, err
}

// golang stands in for the image of that name, once the paths are mounted into it.
func (b Builder) golang(paths goPaths) Spec {
	return Spec{
		Name:     "golang",
		Platform: native(),
		Config: v1.Config{Env: []string{
			"PATH=" + paths.Root + "/bin:/bin", "GOTOOLCHAIN=local", "GOPROXY=off",
			"GOMODCACHE=" + paths.ModuleCache, "GOCACHE=" + paths.BuildCache,
		}},
		Layers: []Layer{{tmp, program("/bin/sh", b.Tool("busybox")), {Path: caRoots, Source: caRoots, Mode: 0o644}}},
	}
}
