package cache

import (
	"maps"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// compactMetadata is how the cache keeps the metadata of the objects that the operator has made, such as logbooks and Secrets. These are
// most of the cached objects, and an ObjectMeta with two maps for each would take most of the cache's memory. Reading such an object from
// the cache gives a PartialObjectMetadata.
type compactMetadata struct {
	// Object has the fields that are seldom set. It usually points to the shared, empty noMetadata.
	metav1.Object
	name, resourceVersion, run, ended string
	// Many objects have the same owner or the same class, and share one copy of it.
	owner unique.Handle[metadataOwner]
	class unique.Handle[metadataClass]
}

type (
	metadataOwner struct{ namespace, stack, uid string }
	metadataClass struct{ component, purpose, operation, unchanged string }
)

var noMetadata = &metav1.ObjectMeta{}

// newCompactMetadata converts metadata to the compact form. The metadata must have passed through slimMetadata.
func newCompactMetadata(object *metav1.ObjectMeta) *compactMetadata {
	label, annotation := object.Labels, object.Annotations
	compact := &compactMetadata{
		Object: noMetadata, name: object.Name, resourceVersion: object.ResourceVersion,
		run: label[v1.LabelRun], ended: annotation[protocol.AnnotationEnded],
		owner: unique.Make(metadataOwner{namespace: object.Namespace, stack: annotation[v1.AnnotationStack], uid: label[v1.LabelStackUID]}),
		class: unique.Make(metadataClass{
			component: label[v1.LabelComponent], purpose: label[v1.LabelPurpose], operation: label[v1.LabelOperation],
			unchanged: annotation[protocol.AnnotationUnchanged],
		}),
	}
	if compact.run == compact.name {
		compact.run = compact.name // the two strings now share their memory
	}
	if object.Generation != 0 || object.DeletionTimestamp != nil || len(object.OwnerReferences) > 0 {
		compact.Object = &metav1.ObjectMeta{
			Generation: object.Generation, DeletionTimestamp: object.DeletionTimestamp, OwnerReferences: object.OwnerReferences,
		}
	}
	return compact
}

func (c *compactMetadata) GetName() string            { return c.name }
func (c *compactMetadata) GetNamespace() string       { return c.owner.Value().namespace }
func (c *compactMetadata) GetResourceVersion() string { return c.resourceVersion }

func (c *compactMetadata) GetLabels() map[string]string {
	class := c.class.Value()
	return withoutEmpty(map[string]string{
		v1.LabelComponent: class.component, v1.LabelStackUID: c.owner.Value().uid, v1.LabelRun: c.run,
		v1.LabelPurpose: class.purpose, v1.LabelOperation: class.operation,
	})
}

func (c *compactMetadata) GetAnnotations() map[string]string {
	return withoutEmpty(map[string]string{
		v1.AnnotationStack: c.owner.Value().stack, protocol.AnnotationEnded: c.ended,
		protocol.AnnotationUnchanged: c.class.Value().unchanged,
	})
}

func (c *compactMetadata) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject returns the metadata in its usual form. The cache calls it for each object that a controller reads.
func (c *compactMetadata) DeepCopyObject() runtime.Object {
	object := &metav1.PartialObjectMetadata{}
	c.Object.(*metav1.ObjectMeta).DeepCopyInto(&object.ObjectMeta)
	object.Namespace, object.Name = c.GetNamespace(), c.name
	object.ResourceVersion = c.resourceVersion
	object.Labels, object.Annotations = c.GetLabels(), c.GetAnnotations()
	return object
}

func withoutEmpty(all map[string]string) map[string]string {
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	return all
}
