package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/stackjob/stackjob/e2e/workspace"
)

// krewPlugin is the manifest by which krew installs the CLI as a plugin of kubectl.
type krewPlugin struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            krewSpec          `json:"spec"`
}

type krewSpec struct {
	Version          string         `json:"version"`
	Homepage         string         `json:"homepage"`
	ShortDescription string         `json:"shortDescription"`
	Description      string         `json:"description"`
	Caveats          string         `json:"caveats"`
	Platforms        []krewPlatform `json:"platforms"`
}

type krewPlatform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

const krewDescription = `Shows what the Stacks of the stackjob operator are doing, waits for them,
and passes decisions such as an approval to them.
`

// The link leads to krew's own link, so it follows an upgrade.
const krewCaveats = `For completion, run:
  ln -s kubectl-stackjob "${KREW_ROOT:-$HOME/.krew}/bin/kubectl_complete-stackjob"
`

// writeKrew writes krew's manifest and the archives that it names, since krew cannot install a bare binary.
func (r *release) writeKrew(ctx context.Context) error {
	if r.homepage == "" {
		return nil
	}
	plugin := krewPlugin{
		TypeMeta: metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"},
		Metadata: metav1.ObjectMeta{Name: "stackjob"},
		Spec: krewSpec{
			Version:          "v" + r.semanticVersion(),
			Homepage:         r.homepage,
			ShortDescription: "Follow and approve Pulumi Stacks that run as Jobs",
			Description:      krewDescription,
			Caveats:          krewCaveats,
		},
	}
	for _, platform := range r.platforms {
		entry, err := r.writeKrewArchive(ctx, platform)
		if err != nil {
			return err
		}
		plugin.Spec.Platforms = append(plugin.Spec.Platforms, entry)
	}
	manifest, err := yaml.Marshal(plugin)
	if err != nil {
		return err
	}
	return os.WriteFile(r.add("krew.yaml"), manifest, 0o644)
}

func (r *release) writeKrewArchive(ctx context.Context, platform v1.Platform) (krewPlatform, error) {
	binary := binaryName(platform)
	archive := r.add(binary + ".tar.gz")
	pack := exec.CommandContext(ctx, "tar", "-czf", archive, "-C", r.out, binary, "-C", r.Repo, "LICENSE")
	if _, err := workspace.Output(pack); err != nil {
		return krewPlatform{}, err
	}
	sum, err := checksum(archive)
	return krewPlatform{
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": platform.OS, "arch": platform.Architecture}},
		URI:      strings.TrimSuffix(r.homepage, "/") + "/releases/download/" + r.version + "/" + filepath.Base(archive),
		SHA256:   sum,
		Bin:      binary,
	}, err
}
