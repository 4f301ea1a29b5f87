package cache

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
)

// StackOperation is all that the cache keeps of a StackOperation that is not finished: which Stack it is for.
type StackOperation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Stack string `json:"stack"`
	} `json:"spec"`
}

// StackOperationList is a list of cached StackOperations.
type StackOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []StackOperation `json:"items"`
}

// Unfinished selects the StackOperations that the operator has not labelled as finished.
func Unfinished() labels.Selector {
	unlabelled, err := labels.NewRequirement(opv1.LabelFinished, selection.DoesNotExist, nil)
	utilruntime.Must(err)
	return labels.NewSelector().Add(*unlabelled)
}

// DeepCopyObject makes StackOperation a runtime.Object.
func (o *StackOperation) DeepCopyObject() runtime.Object {
	copied := *o
	o.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// DeepCopyObject makes the list a runtime.Object.
func (l *StackOperationList) DeepCopyObject() runtime.Object {
	copied := &StackOperationList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].DeepCopyObject().(*StackOperation))
	}
	return copied
}
