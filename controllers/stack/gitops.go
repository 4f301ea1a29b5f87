package stack

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/kube"
)

// completeMetadata adds what a Stack's manifest lacks: the finalizer, and the option by which Argo CD prunes the Stack last.
// A Stack with a status and no finalizer has been replaced by its manifest, as by Argo CD's Replace=true. The annotations that it
// has lost come back in the same write as the finalizer, so that no pass decides without them.
func (r *Reconciler) completeMetadata(ctx context.Context, stack *storedStack) error {
	var lost map[string]string
	if !controllerutil.ContainsFinalizer(stack, v1.StackFinalizer) {
		lost = decide.LostAnnotations(stack.Stack)
	}
	pruneLast := decide.WantsPruneLast(stack.Stack)
	doing := "adding the finalizer"
	if pruneLast {
		doing += " and the annotation " + gitops.SyncOptions
	}
	err := r.editMetadata(ctx, stack, doing, func(object *metav1.PartialObjectMetadata) bool {
		for key, value := range lost {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
		}
		if pruneLast {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, gitops.SyncOptions, gitops.PruneLast)
		}
		return controllerutil.AddFinalizer(object, v1.StackFinalizer) || pruneLast
	})
	if err == nil && len(lost) > 0 {
		kube.Inform(ctx, r.events, stack.Stack, "AnnotationsRestored", "The Stack was replaced by a manifest without these annotations, "+
			"which have been put back: "+strings.Join(slices.Sorted(maps.Keys(lost)), ", ")+".")
	}
	return err
}

// showInArgoCD makes an object a child of its Stack in Argo CD's resource tree, which follows owner references.
//
// Argo CD deletes in the foreground, and the garbage collector then deletes at once all that the Stack alone owns, such as the
// Job of a running update. So the namespace is a second owner: an object that still has an owner only loses the other reference.
func (r *Reconciler) showInArgoCD(ctx context.Context, stack *v1.Stack, object client.Object) {
	if !gitops.OwnerOf(stack).ArgoCD || len(object.GetOwnerReferences()) > 0 {
		return
	}
	namespace := kube.Metadata(kube.Namespace)
	if r.api.Get(ctx, client.ObjectKey{Name: stack.Namespace}, namespace) != nil {
		return // a run matters more than its place in the tree
	}
	object.SetOwnerReferences([]metav1.OwnerReference{
		ownedBy(stack),
		{APIVersion: kube.Namespace.Version, Kind: kube.Namespace.Kind, Name: namespace.Name, UID: namespace.UID},
	})
}
