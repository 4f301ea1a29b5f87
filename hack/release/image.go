package main

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/stackjob/stackjob/e2e/image"
)

const imageFile = "stackjob-image.tar"

// writeImage writes an OCI archive, since the format of `docker save` has room for one architecture only.
func (r *release) writeImage(context.Context) error {
	var (
		images []mutate.IndexAddendum
		first  v1.Image
	)
	for _, platform := range r.platforms {
		if platform.OS != "linux" {
			continue
		}
		built, err := image.Operator(platform, filepath.Join(r.out, binaryName(platform))).Image()
		if err != nil {
			return err
		}
		if first == nil {
			first = built
		}
		images = append(images, mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if first == nil {
		return nil
	}
	dir, err := layout.Write(filepath.Join(r.scratch, "image"), empty.Index)
	if err != nil {
		return err
	}
	names := layout.WithAnnotations(map[string]string{"io.containerd.image.name": r.image, "org.opencontainers.image.ref.name": r.image})
	if err := dir.AppendIndex(mutate.AppendManifests(empty.Index, images...), names); err != nil {
		return err
	}
	if err := r.describeForDocker(dir, first); err != nil {
		return err
	}
	file, err := os.Create(r.add(imageFile))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(string(dir))), archive.Close(), file.Close())
}

// describeForDocker lets tools that read only the format of `docker save` load one of the images.
func (r *release) describeForDocker(dir layout.Path, one v1.Image) error {
	manifest, err := one.Manifest()
	if err != nil {
		return err
	}
	blob := func(of v1.Descriptor) string { return path.Join("blobs", of.Digest.Algorithm, of.Digest.Hex) }
	entry := tarball.Descriptor{Config: blob(manifest.Config), RepoTags: []string{r.image}}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blob(layer))
	}
	encoded, err := json.Marshal(tarball.Manifest{entry})
	if err != nil {
		return err
	}
	return dir.WriteFile("manifest.json", encoded, 0o644)
}
