package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/depcache"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/files"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// installPolicyPacks checks that each policy pack exists, and installs its packages.
// The check comes first so that a missing pack fails the run, and is never mistaken for a pack that has found no violation.
func (i *installer) installPolicyPacks(ctx context.Context) error {
	for _, pack := range i.request.Options.PolicyPacks {
		// A pack with an absolute path is part of the image, and comes with its packages.
		inImage := filepath.IsAbs(pack)
		dir := pack
		if !inImage {
			dir = filepath.Join(i.workspace.project.dir(), pack)
		}
		if isExecutableFile(dir) {
			// The pack is a compiled analyzer, which the CLI starts as it is.
			continue
		}
		policy, err := sdk.LoadPolicyPack(filepath.Join(dir, "PulumiPolicy.yaml"))
		if err != nil {
			return failure.Final(v1.ReasonWorkspaceFailed,
				"spec.policyPacks: %q, from the project's directory, is no policy pack: %v", pack, err)
		}
		if i.request.SkipInstall || inImage || !declaresPackages(dir) {
			continue
		}
		program := depcache.Program{Name: pack, ProjectDir: dir, IsPolicyPack: true, Main: dir, Runtime: policy.Runtime}
		install := func(ctx context.Context) error { return i.cli.InstallIn(ctx, dir) }
		if err := requireCLI(ctx, i.cli, pulumi.WithPolicyInstall, "the install of a policy pack"); err != nil {
			return err
		}
		if _, err := i.installThroughCache(ctx, install, program); err != nil {
			return fmt.Errorf("installing the policy pack %s: %w", pack, err)
		}
	}
	return nil
}

func isExecutableFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0
}

func declaresPackages(dir string) bool {
	manifests := []string{"package.json", "requirements.txt", "pyproject.toml", "go.mod"}
	return slices.ContainsFunc(manifests, func(name string) bool { return files.Exists(filepath.Join(dir, name)) })
}
