package pulumi

import (
	"cmp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// FirstReleaseDigest is Digest as the first release of stackjob computed it, from Pulumi's steps alone and without the derived steps.
// It lets a plan that waited for approval during the upgrade still be applied.
func (r *Report) FirstReleaseDigest() string {
	var parts []string
	for _, step := range r.Steps {
		if !step.derived {
			parts = append(parts, v1.Digest(cmp.Or(step.engineOp, step.Op), step.URN, step.Before, strings.Join(step.Properties, ",")))
		}
	}
	slices.Sort(parts)
	return v1.Digest(parts...)
}
