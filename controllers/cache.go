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
		DefaultTransform: slimMetadata, ReaderFailOnMissingInformer: true,
		SyncPeriod: new(time.Duration), // never: a Stack at rest has nothing to catch up with
		ByObject: map[client.Object]cache.ByObject{
			&batchv1.Job{}: live, &corev1.Pod{}: live, &rbacv1.Role{}: live, &v1.Stack{}: {Transform: slimStack},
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

// slimMetadata drops annotations above all: kubectl keeps a copy of a whole Secret in one.
func slimMetadata(object any) (any, error) {
	full, ok := object.(*metav1.PartialObjectMetadata)
	if !ok {
		return object, nil
	}
	slim := &metav1.PartialObjectMetadata{TypeMeta: full.TypeMeta, ObjectMeta: metav1.ObjectMeta{
		Name: full.Name, Namespace: shared(full.Namespace), ResourceVersion: full.ResourceVersion, Generation: full.Generation,
	}}
	if full.Labels[v1.LabelComponent] != "" {
		slim.Labels = pick(full.Labels, v1.LabelComponent, v1.LabelStackUID, v1.LabelRun, v1.LabelPurpose)
		slim.Annotations, slim.OwnerReferences = pick(full.Annotations, v1.AnnotationStack, protocol.AnnotationEnded), full.OwnerReferences
	}
	return slim, nil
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

func slimStack(object any) (any, error) {
	stack, ok := object.(*v1.Stack)
	if !ok {
		return object, nil
	}
	stack.ManagedFields = nil
	maps.DeleteFunc(stack.Annotations, func(key, _ string) bool {
		return key != v1.AnnotationRequest && !strings.HasPrefix(key, "stackjob.io/")
	})
	stack.Spec = v1.StackSpec{Prerequisites: stack.Spec.Prerequisites}
	status := stack.Status
	stack.Status = v1.StackStatus{
		Sequence: status.Sequence, Conditions: status.Conditions, CurrentUpdate: status.CurrentUpdate, LastUpdate: status.LastUpdate,
	}
	for i := range status.Conditions {
		status.Conditions[i].Message = ""
	}
	if status.LastUpdate != nil {
		status.LastUpdate.Message = ""
	}
	return stack, nil
}
