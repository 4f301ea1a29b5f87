package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
}
