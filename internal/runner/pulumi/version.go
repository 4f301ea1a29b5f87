package pulumi

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"runtime/debug"
	"strings"

	"github.com/blang/semver"

	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// These are the oldest releases of the CLI that have the commands and flags which this package uses.
var (
	// Oldest is enough for every run that needs none of the features below.
	Oldest = semver.MustParse("3.114.0")
	// WithPolicyInstall is the first release whose `pulumi install` works in the directory of a policy pack.
	WithPolicyInstall = semver.MustParse("3.124.0")
	// WithExclude is the first release that has --exclude.
	WithExclude = semver.MustParse("3.158.0")
	// WithRunProgram is the first release that has --run-program for a refresh and a destroy.
	WithRunProgram = semver.MustParse("3.160.0")
	// WithProtect is the first release that has `pulumi state protect`.
	WithProtect = semver.MustParse("3.168.0")
	// WithManyEdits is the first release that takes several resources in one `pulumi state` command.
	WithManyEdits = semver.MustParse("3.228.0")
)

// TooOldError says that the CLI is older than a run needs.
type TooOldError struct{ Found, Needed semver.Version }

func (e *TooOldError) Error() string {
	return fmt.Sprintf("the Pulumi CLI is v%s, and v%s or later is needed", e.Found, e.Needed)
}

// Require returns a *TooOldError if the CLI is older than needed. To save a start of the CLI, it first looks at the build
// information in the binary. A CLI that prints no version, such as one built from a checkout, is accepted.
func (c *CLI) Require(ctx context.Context, needed semver.Version) error {
	if path, err := exec.LookPath("pulumi"); err == nil {
		if build, err := buildinfo.ReadFile(path); err == nil && minVersionOf(build).GTE(needed) {
			return nil
		}
	}
	printed := runlog.NewTail(1 << 10)
	if err := c.run(ctx, call{stop: kill, stdout: printed, quiet: true}, "version"); err != nil {
		return err
	}
	if found, err := semver.ParseTolerant(strings.TrimSpace(printed.String())); err == nil && found.LT(needed) {
		return &TooOldError{Found: found, Needed: needed}
	}
	return nil
}

// minVersionOf returns a lower bound for the version of a build of the CLI, or zero for any other program.
// The build does not record its own version, but it records that of the Pulumi SDK, which is at most two releases older.
func minVersionOf(build *debug.BuildInfo) (version semver.Version) {
	for _, module := range build.Deps {
		if module.Path == "github.com/pulumi/pulumi/sdk/v3" && build.Path == "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi" {
			version, _ = semver.ParseTolerant(module.Version) // On an error the version is zero, and Require asks the CLI.
		}
	}
	return version
}
