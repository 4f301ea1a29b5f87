package forge

import (
	"encoding/json"
	"reflect"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/preview"
)

// previewOf returns the preview of a pull request: a short-lived Stack that plans a commit against the state of the parent Stack.
// The commit is the pull request's head, or a test merge of it. The preview has an owner reference to the parent.
func previewOf(parent *v1.Stack, pull pullRequest, commit string, repository Repository) *v1.Stack {
	metadata := preview.Metadata(parent, parent.PreviewName(pull.number))
	metadata.Annotations = map[string]string{
		v1.AnnotationPullRequest:        strconv.FormatInt(pull.number, 10),
		v1.AnnotationRepository:         repository.ID(),
		v1.AnnotationPreviewCredentials: credentialsDigest(parent.Spec.PullRequests),
		v1.AnnotationPreviewHead:        pull.head,
		v1.AnnotationPreviewState:       parent.Status.StateChangedBy,
	}
	if !parent.Spec.PullRequests.TrustBranches {
		metadata.Annotations[v1.AnnotationPreviewBase] = pull.base
	}
	return &v1.Stack{ObjectMeta: metadata, Spec: preview.PullRequestSpec(&parent.Spec, commit)}
}

// isOfPresentState reports whether the parent's state is the same as when the preview was asked to run.
func isOfPresentState(preview, parent *v1.Stack) bool {
	return preview.Annotations[v1.AnnotationPreviewState] == parent.Status.StateChangedBy
}

// MayKeep reports whether the parent Stack still wants previews, and still gives them the credentials that this preview was made with.
// It does not ask the forge, so a preview loses credentials that were withdrawn even while the forge is down.
func MayKeep(parent, preview *v1.Stack) bool {
	settings := parent.Spec.PullRequests
	if settings == nil || parent.Spec.WhyNoPreviews() != "" {
		return false
	}
	isOwn := metav1.IsControlledBy(preview, parent) && preview.Name == parent.PreviewName(preview.PullRequest())
	return isOwn && preview.Annotations[v1.AnnotationPreviewCredentials] == credentialsDigest(settings)
}

// credentialsDigest returns a digest of spec.pullRequests, without the two fields that have nothing to do with credentials.
func credentialsDigest(settings *v1.PullRequests) string {
	credentials := *settings
	credentials.ApproveOnMerge, credentials.Limit = false, 0
	// The pod template is raw JSON, whose keys may come in any order. Converting it to maps makes json.Marshal sort them.
	// Neither call can fail, since the value has been decoded from JSON.
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&credentials)
	encoded, _ := json.Marshal(fields)
	return v1.Digest(string(encoded))
}

// sameSpec compares two specs as maps, because the API server may reorder the keys of the raw JSON in a pod template.
func sameSpec(a, b *v1.Stack) bool {
	first, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&a.Spec) // This cannot fail, since the spec came from JSON.
	second, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&b.Spec)
	return reflect.DeepEqual(first, second)
}
