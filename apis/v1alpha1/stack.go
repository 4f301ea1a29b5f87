// Package v1alpha1 keeps the older version of Stack served. It has the schema of v1, so the API
// server converts between the two without a webhook and without loss.
//
// +groupName=pulumi.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Stack is the same as the Stack of pulumi.com/v1, which new manifests should use.
//
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pulumi
type Stack struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec v1.StackSpec `json:"spec,omitzero"`
	// +kubebuilder:default:={"observedGeneration":-1}
	// +optional
	Status v1.StackStatus `json:"status,omitzero"`
}
