package v1

import (
	"cmp"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Gate is something that a commit must have passed before the Stack takes it. It names either a Stack or a status.
// +kubebuilder:validation:XValidation:rule="has(self.stack) != has(self.status)",message="set either stack or status"
// +kubebuilder:validation:XValidation:rule="!has(self.__namespace__) || has(self.stack)",message="namespace needs stack"
type Gate struct {
	// A Stack that must have applied the commit, or skipped it by `paths` while it was Ready.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Stack string `json:"stack,omitempty"`
	// The namespace of that Stack, if it is another. That Stack must then list this one in its annotation stackjob.io/promotes-to.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// The name of a status or a check that must have succeeded for the commit on the forge. It needs spec.forge.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Status string `json:"status,omitempty"`
	// How long ago the commit must have passed, such as `30m`.
	// +optional
	Soak Duration `json:"soak,omitempty"`
}

// Promotion is how far the commits of a Stack's branch have come under spec.promoteAfter.
type Promotion struct {
	// The newest commit that has passed every gate, or that a person has let through. The Stack deploys this commit.
	Passed string `json:"passed,omitempty"`
	// The commit at the head of the branch, if it has not passed. Set the annotation stackjob.io/promote to this value to let it through.
	Waiting string `json:"waiting,omitempty"`
	// What that commit waits for.
	WaitsFor string `json:"waitsFor,omitempty"`
	// When it will have passed, if it only waits for a soak to end.
	Until *metav1.Time `json:"until,omitempty"`
	// The value of the annotation stackjob.io/promote, once the Stack has run that commit. It does not let the commit through again.
	Spent string `json:"spent,omitempty"`
}

// TrackRecord says which commits a Stack vouches for, to the Stacks that name it in spec.promoteAfter.
type TrackRecord struct {
	// The commits that the Stack has applied, or has skipped by `paths` while it was Ready, oldest first. A long list is thinned out.
	Good []GoodCommit `json:"good,omitempty"`
	// The latest commits that were good until the Stack, or one that it follows, failed on them or was rolled back from them.
	Withdrawn []string `json:"withdrawn,omitempty"`
}

// GoodCommit is a commit that a Stack has applied or skipped.
type GoodCommit struct {
	// The commit.
	Commit string `json:"commit"`
	// When the Stack applied or skipped the commit. A soak counts from this time.
	Since metav1.Time `json:"since"`
	// For a skipped commit, the applied commit from which it differs only outside `paths`.
	SameAs string `json:"sameAs,omitempty"`
}

// StackKey returns the Stack that the gate names. namespace is that of the Stack which has the gate.
func (g Gate) StackKey(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(g.Namespace, namespace), Name: g.Stack}
}

var commitAtEnd = regexp.MustCompile(`(?:^|[:/])([0-9a-f]{40})$`)

// CommitOf returns the git commit in a revision, which Flux writes as "main@sha1:COMMIT". It is empty if the revision has no commit.
func CommitOf(revision string) string {
	match := commitAtEnd.FindStringSubmatch(revision)
	if match == nil {
		return ""
	}
	return match[1]
}
