// Package v1 holds the Stack and Program resources of the pulumi.com group, and the names of
// the labels, annotations, conditions and reasons that go with them.
//
// +kubebuilder:object:generate=true
// +groupName=pulumi.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "pulumi.com", Version: "v1"}

// AddToScheme registers Stack and Program.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Stack{}, &StackList{}, &Program{}, &ProgramList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
