package refs

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// FirstReleaseDigest computes the digest as the first release of stackjob did, in place of Digest. Recognizing that value in a status keeps
// a Stack from running again at the upgrade. It depends on Ref.Field, so the text of that field must stay as it was in that release.
func (o Objects) FirstReleaseDigest(refs []Ref, use Use, extra ...string) string {
	parts := slices.Clone(extra)
	for _, ref := range refs {
		if ref.Use == use {
			parts = append(parts, ref.Field)
			parts = append(parts, o.values(ref)...)
		}
	}
	return v1.Digest(parts...)
}
