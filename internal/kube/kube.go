// Package kube has the small helpers for talking to the API server that all controllers use.
package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stackjob/stackjob/internal/bom"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// These are the kinds that the operator reads without their Go types: either only their metadata, or as unstructured objects.
var (
	Secret         = corev1.SchemeGroupVersion.WithKind("Secret")
	ConfigMap      = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	ServiceAccount = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	Namespace      = corev1.SchemeGroupVersion.WithKind("Namespace")
	Program        = v1.GroupVersion.WithKind("Program")
	Stack          = v1.GroupVersion.WithKind("Stack")
	StackOperation = opv1.GroupVersion.WithKind("StackOperation")
	CRD            = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
)

// ConflictDelay is the wait before a pass is repeated because its write conflicted with another writer's. It gives the cache
// time to catch up with the other write.
const ConflictDelay = 20 * time.Millisecond

// Metadata returns an empty object into which only the metadata of that kind is read.
func Metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// MetadataList returns an empty list into which only the metadata of objects of that kind is read. Pass the kind of
// the items, such as Secret.
func MetadataList(kind schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// Named returns an object with only a kind, a namespace and a name, which is enough for a patch or a deletion.
func Named(kind schema.GroupVersionKind, namespace, name string) *metav1.PartialObjectMetadata {
	object := Metadata(kind)
	object.Namespace, object.Name = namespace, name
	return object
}

// Unstructured returns an empty object of that kind, into which any stored value can be read.
func Unstructured(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

// Find reads an object that may not exist. If it does not, found is false and there is no error. After any error, found is false too.
func Find(ctx context.Context, reader client.Reader, key types.NamespacedName, object client.Object) (found bool, err error) {
	err = reader.Get(ctx, key, object)
	return err == nil, client.IgnoreNotFound(err)
}

// MetadataPatch returns a strategic merge patch with these JSON members under metadata.
// Unlike an update, such a patch cannot conflict with another writer.
func MetadataPatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, `{"metadata":{`+format+`}}`, args...))
}

// RemoveFinalizerPatch takes one finalizer off an object of a built-in kind.
func RemoveFinalizerPatch(finalizer string) client.Patch {
	return MetadataPatch(`"$deleteFromPrimitiveList/finalizers":[%q]`, finalizer)
}

// SecretText returns a value of a Secret without the byte-order mark and the white space that an editor or `echo` adds.
func SecretText(secret *corev1.Secret, key string) string {
	return strings.TrimSpace(string(bom.Decode(secret.Data[key])))
}

// Selects reports whether a Stack belongs to the operator that has this --stack-selector. A nil selector selects all.
func Selects(selector labels.Selector, stack client.Object) bool {
	return selector == nil || selector.Matches(labels.Set(stack.GetLabels()))
}

// Changed returns a predicate that accepts every creation and deletion, and the updates for which the function matters returns true.
func Changed[T client.Object](matters func(old, updated T) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || matters(e.ObjectOld.(T), e.ObjectNew.(T))
	}}
}

// Inform puts a Normal Event on an object, and a line into the operator's log.
func Inform(ctx context.Context, recorder events.EventRecorder, object client.Object, reason, message string) {
	emit(ctx, recorder, object, corev1.EventTypeNormal, reason, message)
}

// Warn puts a Warning Event on an object, and a line into the operator's log.
func Warn(ctx context.Context, recorder events.EventRecorder, object client.Object, reason, message string) {
	emit(ctx, recorder, object, corev1.EventTypeWarning, reason, message)
}

func emit(ctx context.Context, recorder events.EventRecorder, object client.Object, eventType, reason, message string) {
	const maxNoteBytes = 1024 // the API server refuses an Event with a longer note
	note := protocol.Clip(message, maxNoteBytes)
	log.FromContext(ctx).Info(note, "reason", reason)
	recorder.Eventf(object, nil, eventType, reason, "Reconcile", "%s", note)
}
