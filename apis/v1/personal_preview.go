package v1

import "time"

// A personal preview is the short-lived Stack with which `stackjob preview` previews a ref or a working tree. The command deletes it.
// If the command cannot, because it was killed or its laptop was closed, the operator does so at the earlier of these two times.
const (
	// PersonalPreviewAfterlife counts from the moment that the preview has its outcome.
	PersonalPreviewAfterlife = 5 * time.Minute
	// PersonalPreviewLifetime counts from its creation.
	PersonalPreviewLifetime = 2 * time.Hour
)

// WorkingTreeKey is the key of the archive in the Secret that spec.workingTree names.
const WorkingTreeKey = "files.tar.gz"

// IsPersonalPreview reports whether `stackjob preview` has made the Stack. Unlike PreviewOf it does not look at the owner,
// so that the operator still removes a preview whose parent was deleted with --cascade=orphan.
func (s *Stack) IsPersonalPreview() bool {
	return s.Spec.Preview && s.Labels[LabelPersonalPreview] == "true"
}

// PersonalPreviewName names a personal preview of this Stack. The id tells it from the previews of other people.
func (s *Stack) PersonalPreviewName(id string) string { return s.nameWithSuffix("-preview-" + id) }
