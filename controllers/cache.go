package controllers

import (
	"maps"
	"strings"
	"time"
	"unique"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var (
	secretVersion    = corev1.SchemeGroupVersion.WithKind("Secret")
	configMapVersion = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	programVersion   = v1.GroupVersion.WithKind("Program")

	secretKind    = secretVersion.GroupKind()
	configMapKind = configMapVersion.GroupKind()
	programKind   = programVersion.GroupKind()
	stackKind     = v1.GroupVersion.WithKind("Stack").GroupKind()
	// dependentsKind stands for all the Stacks that have the named one as a prerequisite.
	dependentsKind = schema.GroupKind{Kind: "dependents"}
)

// Indexes of the cache.
const (
	ownerIndex        = "stack"
	prerequisiteIndex = "prerequisite"
)

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

func metadataListOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// CacheOptions keeps the cache small. Of Jobs, pods and Roles it holds only those of live runs;
// of Secrets, ConfigMaps and Programs only a name; of a Stack only what other Stacks and the
// metrics need.
func CacheOptions(namespaces []string) cache.Options {
	live := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{v1.LabelLive: "true"}), Transform: cache.TransformStripManagedFields()}
	options := cache.Options{
		DefaultTransform: slim, NewInformer: newPagingInformer, ReaderFailOnMissingInformer: true,
		SyncPeriod: new(time.Duration), // never: a Stack at rest has nothing to catch up with
		ByObject: map[client.Object]cache.ByObject{
			&batchv1.Job{}: live, &corev1.Pod{}: live, &rbacv1.Role{}: live,
		},
	}
	for _, namespace := range namespaces {
		if options.DefaultNamespaces == nil {
			options.DefaultNamespaces = map[string]cache.Config{}
		}
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	return options
}

// slim is the transform of an informer. It can be applied to an object more than once.
func slim(object any) (any, error) {
	switch object := object.(type) {
	case *metav1.PartialObjectMetadata:
		slimMetadata(object)
	case *v1.Stack:
		slimStack(object)
	}
	return object, nil
}

// slimMetadata drops annotations above all: kubectl keeps a copy of a whole Secret in one.
func slimMetadata(object *metav1.PartialObjectMetadata) {
	kept := metav1.ObjectMeta{
		Name: object.Name, Namespace: shared(object.Namespace), ResourceVersion: object.ResourceVersion, Generation: object.Generation,
	}
	if object.Labels[v1.LabelComponent] != "" {
		kept.Labels = pick(object.Labels, v1.LabelComponent, v1.LabelStackUID, v1.LabelRun, v1.LabelPurpose)
		kept.Annotations, kept.OwnerReferences = pick(object.Annotations, v1.AnnotationStack, protocol.AnnotationEnded), object.OwnerReferences
	}
	object.ObjectMeta = kept
}

func pick(all map[string]string, keys ...string) map[string]string {
	picked := map[string]string{}
	for _, key := range keys {
		if value, found := all[key]; found {
			picked[key] = value
		}
	}
	return picked
}

// shared returns one copy of a string that many objects have.
func shared(text string) string { return unique.Make(text).Value() }

func slimStack(stack *v1.Stack) {
	stack.ManagedFields = nil
	maps.DeleteFunc(stack.Annotations, func(key, _ string) bool {
		return key != v1.AnnotationRequest && !strings.HasPrefix(key, "stackjob.io/")
	})
	stack.Spec = v1.StackSpec{Prerequisites: stack.Spec.Prerequisites}
	status := stack.Status
	stack.Status = v1.StackStatus{
		Sequence: status.Sequence, Conditions: status.Conditions, CurrentUpdate: status.CurrentUpdate, LastUpdate: status.LastUpdate,
	}
	if settled := status.Settled; settled != nil && settled.Outcome == v1.OutcomeFailed {
		stack.Status.Settled = settled
	}
	for i := range status.Conditions {
		status.Conditions[i].Message = ""
	}
	if status.LastUpdate != nil {
		status.LastUpdate.Message = ""
	}
}
