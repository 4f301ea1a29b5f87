package runner

import (
	"context"
	"errors"

	"github.com/blang/semver"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// requireCLI returns a failure that is not retried if the image's Pulumi CLI is older than the version that a feature needs.
func requireCLI(ctx context.Context, cli pulumiCLI, needed semver.Version, feature string) error {
	err := cli.Require(ctx, needed)
	if tooOld, isTooOld := errors.AsType[*pulumi.TooOldError](err); isTooOld {
		return failure.Final(v1.ReasonVersionTooLow,
			"The image has the Pulumi CLI v%s, and %s needs v%s or later. Nothing was changed. "+
				"Name a newer image in spec.workspaceTemplate.spec.image.", tooOld.Found, feature, tooOld.Needed)
	}
	return err
}
