package image

import (
	"context"
	"fmt"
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
	paths, err := words(ctx, "go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")
	if err != nil {
		return Archive{}, err
	}
	if len(paths) != 3 {
		return Archive{}, fmt.Errorf("GOROOT, GOMODCACHE and GOCACHE have to be paths without spaces, and are %q", paths)
	}
	goRoot, moduleCache, buildCache := paths[0], paths[1], paths[2]
	base, err := b.golang(goRoot, moduleCache, buildCache).Write(dir)
	if err != nil {
		return Archive{}, err
	}

	archive := Archive{Tag: "localhost/stackjob-dockerfile:" + version, Path: filepath.Join(dir, "stackjob.tar")}
	build := exec.CommandContext(ctx, b.Tool("buildah"), "build",
		"--root", filepath.Join(dir, "storage"), "--runroot", filepath.Join(dir, "run"), "--storage-driver", "vfs", "--isolation", "chroot",
		"--from", "docker-archive:"+base.Path, "--signature-policy", b.Tool("policy.json"),
		// Go finds what it has compiled before only if the sources are at the same paths.
		"--volume", goRoot+":"+goRoot+":ro", "--volume", moduleCache+":"+moduleCache+":ro", "--volume", buildCache+":"+buildCache,
		"--build-arg", "VERSION="+version, "--tag", "docker-archive:"+archive.Path+":"+archive.Tag, b.Repo)
	build.Env = append(os.Environ(), "CONTAINERS_HELPER_BINARY_DIR="+filepath.Dir(b.Tool("netavark")))
	_, err = workspace.Output(build)
	return archive, err
}

// golang stands in for the image of that name, once the three directories are mounted into it.
func (b Builder) golang(goRoot, moduleCache, buildCache string) Spec {
	return Spec{
		Name:     "golang",
		Platform: native(),
		Config: v1.Config{Env: []string{
			"PATH=" + goRoot + "/bin:/bin", "GOTOOLCHAIN=local", "GOPROXY=off", "GOMODCACHE=" + moduleCache, "GOCACHE=" + buildCache,
		}},
		Layers: []Layer{{tmp, program("/bin/sh", b.Tool("busybox")), {Path: caRoots, Source: caRoots, Mode: 0o644}}},
	}
}
