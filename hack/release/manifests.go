package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/stackjob/stackjob/e2e/workspace"
)

// copyDeploy makes a copy of deploy/ in which the image can be set.
func (r *release) copyDeploy(ctx context.Context) error {
	_, err := workspace.Output(exec.CommandContext(ctx, "cp", "-R", filepath.Join(r.Repo, "deploy"), r.scratch))
	return err
}

// run runs a program from PATH, or else from the tool of hack/tools.sh that has it.
func (r *release) run(ctx context.Context, tool, program string, args ...string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		if err := r.Fetch(ctx, tool); err != nil {
			return "", err
		}
		path = r.Tool(program)
	}
	return workspace.Output(exec.CommandContext(ctx, path, args...))
}

func (r *release) writeManifest(ctx context.Context) error {
	colon := strings.LastIndex(r.image, ":")
	overlay := fmt.Appendf(nil, "resources: [deploy/default]\nimages: [{name: stackjob, newName: %q, newTag: %q}]\n",
		r.image[:colon], r.image[colon+1:])
	if err := os.WriteFile(filepath.Join(r.scratch, "kustomization.yaml"), overlay, 0o600); err != nil {
		return err
	}
	manifest, err := r.run(ctx, "kubernetes", "kubectl", "kustomize", r.scratch)
	if err != nil {
		return err
	}
	return os.WriteFile(r.add("install.yaml"), []byte(manifest), 0o644)
}

func (r *release) writeChart(ctx context.Context) error {
	chart := filepath.Join(r.scratch, "deploy", "chart")
	path := filepath.Join(chart, "values.yaml")
	values, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// An edit of the text keeps the comments that `helm show values` prints.
	before, after, found := bytes.Cut(values, []byte("\nimage: stackjob\n"))
	if !found {
		return errors.New(`deploy/chart/values.yaml has no line "image: stackjob" to put the image in`)
	}
	if err := os.WriteFile(path, fmt.Appendf(nil, "%s\nimage: %q\n%s", before, r.image, after), 0o600); err != nil {
		return err
	}
	r.add(r.chartFile())
	_, err = r.run(ctx, "helm", "helm", "package", chart,
		"--version", r.semanticVersion(), "--app-version", r.version, "--destination", r.out)
	return err
}

// chartFile is the name that `helm package` gives the chart.
func (r *release) chartFile() string { return "stackjob-" + r.semanticVersion() + ".tgz" }

// semanticVersion is the version for Helm and krew, which do not take a commit's id.
func (r *release) semanticVersion() string {
	version := strings.TrimPrefix(r.version, "v")
	if _, err := utilversion.ParseSemantic(version); err != nil {
		return "0.0.0+" + r.version
	}
	return version
}
