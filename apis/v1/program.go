package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Program is a Pulumi YAML project that Stacks in its namespace can deploy.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pulumi
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.artifact.revision`
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.status.artifact.url`,priority=10
type Program struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The body of a Pulumi.yaml: config, variables, resources, outputs, packages and whatever else Pulumi YAML takes. The
	// project is always named after the Program.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Program runtime.RawExtension `json:"program,omitzero"`
	// What the operator has seen.
	// +optional
	Status ProgramStatus `json:"status,omitzero"`
}

// ProgramList is a list of Programs.
//
// +kubebuilder:object:root=true
type ProgramList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Program `json:"items"`
}

// ProgramStatus is what the operator has seen of a Program.
type ProgramStatus struct {
	// The generation that artifact describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The Pulumi.yaml that the Program renders to.
	Artifact *Artifact `json:"artifact,omitempty"`
}

// Artifact describes a rendered Program. The file is not served for download: a run gets it in the run's Secret.
type Artifact struct {
	// A name for the file.
	Path string `json:"path"`
	// The Program in the Kubernetes API.
	URL string `json:"url"`
	// The Program's generation.
	Revision string `json:"revision"`
	// Digest of the file.
	Digest string `json:"digest,omitempty"`
	// Size of the file in bytes.
	Size int64 `json:"size,omitempty"`
	// When the revision was seen.
	LastUpdateTime metav1.Time `json:"lastUpdateTime"`
	// Not used.
	Metadata map[string]string `json:"metadata,omitempty"`
}
