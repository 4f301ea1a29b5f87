package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// installPolicies makes sure that each policy pack is there, and gets its packages. A pack that is missing must not pass for one that agrees.
func (w *workspace) installPolicies(ctx context.Context) error {
	for _, pack := range w.request.Options.PolicyPacks {
		dir := pack
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(w.project.dir(), pack)
		}
		if info, err := os.Stat(dir); err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0 {
			continue // the CLI starts a compiled analyzer as it is
		}
		if _, err := sdk.LoadPolicyPack(filepath.Join(dir, "PulumiPolicy.yaml")); err != nil {
			return failForGood(v1.ReasonWorkspaceFailed, "spec.policyPacks: %q, from the project's directory, is no policy pack: %v", pack, err)
		}
		if w.request.SkipInstall || filepath.IsAbs(pack) || !hasPackages(dir) {
			continue
		}
		if err := w.cli.InstallIn(ctx, dir); err != nil {
			return fmt.Errorf("installing the policy pack %s: %w", pack, err)
		}
	}
	return nil
}

func hasPackages(dir string) bool {
	return slices.ContainsFunc([]string{"package.json", "requirements.txt", "pyproject.toml", "go.mod"}, func(file string) bool { return exists(filepath.Join(dir, file)) })
}

// violated returns the failure of a run that a mandatory policy has stopped, if one has.
func violated(violations []protocol.Violation) error {
	var lines []string
	for _, violation := range violations {
		if violation.Mandatory {
			lines = append(lines, violation.String())
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return failForGood(v1.ReasonPolicyViolation, "%s", strings.Join(lines, "\n"))
}
