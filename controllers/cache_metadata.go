package controllers

import (
	"maps"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// cachedMetadata is how the cache keeps the metadata of a logbook or a Secret that the operator has made. These are most of its objects,
// and two maps for each would be most of its memory. Whoever reads the cache gets a PartialObjectMetadata.
type cachedMetadata struct {
	metav1.ObjectMeta
	class      unique.Handle[metadataClass]
	run, ended string
}

// metadataClass is what the like objects of a Stack have in common.
type metadataClass struct{ stack, stackUID, component, purpose, operation string }

func newCachedMetadata(object metav1.ObjectMeta) *cachedMetadata {
	labels, annotations := object.Labels, object.Annotations
	object.Labels, object.Annotations = nil, nil
	cached := &cachedMetadata{ObjectMeta: object, run: labels[v1.LabelRun], ended: annotations[protocol.AnnotationEnded], class: unique.Make(metadataClass{
		stack: annotations[v1.AnnotationStack], stackUID: labels[v1.LabelStackUID],
		component: labels[v1.LabelComponent], purpose: labels[v1.LabelPurpose], operation: labels[v1.LabelOperation],
	})}
	if cached.run == object.Name {
		cached.run = object.Name // the same bytes
	}
	return cached
}

func (c *cachedMetadata) GetLabels() map[string]string {
	class := c.class.Value()
	return withoutEmpty(map[string]string{
		v1.LabelComponent: class.component, v1.LabelStackUID: class.stackUID, v1.LabelRun: c.run, v1.LabelPurpose: class.purpose, v1.LabelOperation: class.operation,
	})
}

func (c *cachedMetadata) GetAnnotations() map[string]string {
	return withoutEmpty(map[string]string{v1.AnnotationStack: c.class.Value().stack, protocol.AnnotationEnded: c.ended})
}

func (c *cachedMetadata) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (c *cachedMetadata) DeepCopyObject() runtime.Object {
	object := &metav1.PartialObjectMetadata{ObjectMeta: *c.DeepCopy()}
	object.Labels, object.Annotations = c.GetLabels(), c.GetAnnotations()
	return object
}

func withoutEmpty(all map[string]string) map[string]string {
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}
