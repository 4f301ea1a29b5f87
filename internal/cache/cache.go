// Package cache says what the operator keeps in memory. The cache tells the controllers when to look at a Stack, and which objects belong
// to it. Any object that can make a run start or end is read from the API server, so the cache can be small.
package cache

import (
	"slices"
	"time"
	"unique"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Options returns the options of the manager's cache. The cache holds the Jobs and pods that have the label stackjob.io/live, this
// package's reduced forms of Stack and StackOperation, and little more than the names of other objects.
func Options(namespaces []string) ctrlcache.Options {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	AddToScheme(scheme)

	live := ctrlcache.ByObject{
		Label: labels.SelectorFromSet(labels.Set{v1.LabelLive: "true"}), Transform: ctrlcache.TransformStripManagedFields(),
	}
	options := ctrlcache.Options{
		Scheme: scheme, DefaultTransform: Slim, NewInformer: newPagingInformer, ReaderFailOnMissingInformer: true,
		SyncPeriod: new(time.Duration), // zero is never, so that a Stack at rest costs nothing
		ByObject: map[client.Object]ctrlcache.ByObject{
			&batchv1.Job{}:    live,
			&corev1.Pod{}:     live,
			&StackOperation{}: {Label: Unfinished(), Transform: ctrlcache.TransformStripManagedFields()},
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]ctrlcache.Config{}
	}
	for _, namespace := range namespaces {
		options.DefaultNamespaces[namespace] = ctrlcache.Config{}
	}
	return options
}

// AddToScheme registers this package's Stack and StackOperation under the names of the real kinds.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypeWithName(kube.Stack, &Stack{})
	scheme.AddKnownTypeWithName(v1.GroupVersion.WithKind("StackList"), &StackList{})
	scheme.AddKnownTypeWithName(kube.StackOperation, &StackOperation{})
	scheme.AddKnownTypeWithName(opv1.GroupVersion.WithKind("StackOperationList"), &StackOperationList{})
	metav1.AddToGroupVersion(scheme, v1.GroupVersion)
	metav1.AddToGroupVersion(scheme, opv1.GroupVersion)
}

// Slim is an informer's transform, which drops what the controllers do not read. Dropping annotations saves the most, since kubectl keeps a
// copy of a whole Secret in an annotation. It changes the object in place, and may return a compactMetadata instead of it. Slim can be
// applied to an object more than once.
func Slim(cached any) (any, error) {
	switch object := cached.(type) {
	case *metav1.PartialObjectMetadata:
		if object.Kind == kube.ServiceAccount.Kind {
			slimWithOwner(&object.ObjectMeta)
		} else {
			slimMetadata(&object.ObjectMeta)
		}
		// The hold controller lists objects without copying them, so the objects that concern it must remain PartialObjectMetadata.
		if !hold.Concerns(object) {
			return newCompactMetadata(&object.ObjectMeta), nil
		}
	case *corev1.PersistentVolumeClaim:
		slimWithOwner(&object.ObjectMeta)
		object.Spec = corev1.PersistentVolumeClaimSpec{VolumeName: object.Spec.VolumeName}
		object.Status = corev1.PersistentVolumeClaimStatus{}
	case *rbacv1.RoleBinding:
		slimWithOwner(&object.ObjectMeta)
	case *rbacv1.Role:
		object.ManagedFields = nil
		if object.Labels[v1.LabelLive] == "" { // a run's Role stays whole, because the operator adds rules to it
			object.Rules = nil
			slimWithOwner(&object.ObjectMeta)
		}
	}
	return cached, nil
}

// slimWithOwner is like slimMetadata, but keeps the labels and annotations that tell how Argo CD or Flux prunes the object. It is not used
// for Secrets and ConfigMaps, which are many, and which may be pruned in any order.
func slimWithOwner(object *metav1.ObjectMeta) {
	whole := *object
	slimMetadata(object)
	gitops.Keep(&whole, object)
	if gitops.PruneOrderOf(object) == gitops.OtherOptions { // the object may get an Event, which needs its UID
		object.UID = whole.UID
	}
}

func slimMetadata(object *metav1.ObjectMeta) {
	kept := metav1.ObjectMeta{
		Name: object.Name, Namespace: intern(object.Namespace), ResourceVersion: object.ResourceVersion,
		Generation: object.Generation, DeletionTimestamp: object.DeletionTimestamp,
		Annotations: pick(object.Annotations, v1.AnnotationRelease, v1.AnnotationAlsoDelete, v1.AnnotationStandsInFor),
	}
	// If someone has applied a manifest over a ServiceAccount that the operator made as a stand-in, the account is now theirs.
	if wasApplied(object) {
		delete(kept.Annotations, v1.AnnotationStandsInFor)
	}
	if slices.Contains(object.Finalizers, v1.NeededFinalizer) {
		kept.UID, kept.Finalizers = object.UID, []string{v1.NeededFinalizer}
		kept.OwnerReferences = object.OwnerReferences
	}
	if object.Labels[v1.LabelComponent] != "" { // the operator has made the object
		kept.Labels = pick(object.Labels, v1.LabelComponent, v1.LabelStackUID, v1.LabelRun, v1.LabelPurpose, v1.LabelOperation)
		kept.Annotations = pick(object.Annotations,
			v1.AnnotationStack, v1.AnnotationCopyOf, protocol.AnnotationEnded, protocol.AnnotationUnchanged)
		kept.OwnerReferences = object.OwnerReferences
	}
	*object = kept
}

// wasApplied reports whether `kubectl apply` or a server-side apply has written the object.
func wasApplied(object *metav1.ObjectMeta) bool {
	return metav1.HasAnnotation(*object, corev1.LastAppliedConfigAnnotation) ||
		slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation == metav1.ManagedFieldsOperationApply
		})
}

// pick returns the entries with these keys. It returns nil if there are none, since an empty map would cost memory for each object.
func pick(all map[string]string, keys ...string) (picked map[string]string) {
	for _, key := range keys {
		if value, found := all[key]; found {
			if picked == nil {
				picked = map[string]string{}
			}
			picked[key] = value
		}
	}
	return picked
}

// intern lets all objects that have the same string share one copy of it.
func intern(text string) string { return unique.Make(text).Value() }
