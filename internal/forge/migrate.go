package forge

import (
	"cmp"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// previewedHead returns the head of the pull request that a preview is for. Earlier releases set no annotation,
// and always previewed the head itself.
func previewedHead(preview *v1.Stack) string {
	return cmp.Or(preview.Annotations[v1.AnnotationPreviewHead], preview.Spec.Commit)
}
