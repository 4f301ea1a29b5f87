package main

import (
	"context"
	"fmt"
	"log"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
)

// checkPushable refuses an image that names no registry, which would go to Docker Hub.
func (r *release) checkPushable() error {
	if _, err := name.NewTag(r.image, name.StrictValidation); err != nil {
		return fmt.Errorf("--push needs an --image with its registry, such as registry.example.com/stackjob: %w", err)
	}
	return nil
}

// publish pushes the image, and then the chart that names it. Both programs use the credentials of `docker login`.
// The chart of the image example.com/team/stackjob becomes example.com/team/charts/stackjob.
func (r *release) publish(ctx context.Context) error {
	log.Print("pushing ", r.image)
	// A policy says whose signatures to demand of the source, which here is the file that was just written.
	_, err := r.run(ctx, "skopeo", "skopeo", "copy", "--all", "--insecure-policy",
		"oci-archive:"+filepath.Join(r.out, imageFile), "docker://"+r.image)
	if err != nil {
		return err
	}
	charts := "oci://" + path.Join(path.Dir(r.image), "charts")
	log.Print("pushing ", charts, "/stackjob")
	_, err = r.run(ctx, "helm", "helm", "push", filepath.Join(r.out, r.chartFile()), charts)
	return err
}
