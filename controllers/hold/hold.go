// Package hold is the controller that holds the objects which destroys need. Stacks share such objects, so each pass
// is over a whole namespace. A pass counts all Stacks, whatever --stack-selector says, so several operators agree.
package hold

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/gitops"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/refs"
)

var (
	holdPatch      = kube.MetadataPatch(`"finalizers":[%q]`, v1.NeededFinalizer)
	releasePatch   = kube.RemoveFinalizerPatch(v1.NeededFinalizer)
	pruneLastPatch = kube.MetadataPatch(`"annotations":{%q:%q}`, gitops.SyncOptions, gitops.PruneLast)
)

type reconciler struct {
	api    client.Client
	cache  client.Reader
	events events.EventRecorder
}

// Setup adds the controller to a manager.
func Setup(mgr manager.Manager, api client.Client) error {
	toNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Name: object.GetNamespace()}}}
	})
	// A sync that has replaced a Stack may have replaced its namespace too, which is not watched. The Stack then has no options.
	needsChanged := kube.Changed(func(old, updated *cache.Stack) bool {
		return !reflect.DeepEqual(old.Needs, updated.Needs) || gitops.PruneOrderOf(old) != gitops.PruneOrderOf(updated)
	})
	concernsHolds := predicate.NewPredicateFuncs(func(object client.Object) bool { return hold.Concerns(object) })
	watches := builder.ControllerManagedBy(mgr).Named("hold").Watches(&cache.Stack{}, toNamespace, builder.WithPredicates(needsChanged))
	for name, kind := range cache.HoldableKinds {
		objectChanged := kube.Changed(func(old, updated client.Object) bool {
			return !reflect.DeepEqual(hold.ObjectOf(name, old), hold.ObjectOf(name, updated))
		})
		watches = watches.Watches(kind.Object(), toNamespace, builder.WithPredicates(concernsHolds, objectChanged))
	}
	return watches.Complete(&reconciler{api: api, cache: mgr.GetCache(), events: mgr.GetEventRecorder("stackjob")})
}

// Reconcile takes one pass over the namespace that the request names.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	stacks, objects, err := r.observe(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	unwatchedErr := r.addUnwatched(ctx, request.Name, stacks, objects) // the other objects are looked after even if this fails
	seen := objects.sorted()
	chores := hold.Decide(stacks, seen, time.Now())
	runsToCome, freeErr := r.freeClaims(ctx, request.Name, hold.DeletedClaims(seen))
	if runsToCome {
		chores.WakeAfter(runPoll)
	}
	err = errors.Join(r.act(ctx, request.Name, chores, objects), freeErr, unwatchedErr)
	if ctx.Err() != nil || passesByItself(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil //nolint:nilerr // the next pass will succeed
	}
	return reconcile.Result{RequeueAfter: chores.Wake}, err
}

// passesByItself reports whether an error will go away on a retry, because it comes from information that is a moment out of date. For
// example, the guard has not yet seen that a Stack has gone, or the cache has not yet seen that an object was deleted.
func passesByItself(err error) bool {
	alreadyDeleted := apierrors.IsInvalid(err) && strings.Contains(err.Error(), "no new finalizers")
	return apierrors.IsConflict(err) || refusedByGuard(err) || alreadyDeleted
}

func refusedByGuard(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), v1.AnnotationRelease)
}

func (r *reconciler) act(ctx context.Context, namespace string, chores hold.Chores, objects objects) error {
	each := func(needs []v1.Need, do func(context.Context, client.Object) error) (errs error) {
		for _, need := range needs {
			errs = errors.Join(errs, client.IgnoreNotFound(do(ctx, objectFor(namespace, need))))
		}
		return errs
	}
	r.explain(ctx, namespace, chores, objects)
	var err error
	for need, stack := range chores.GiveOwner {
		err = errors.Join(err, client.IgnoreNotFound(r.giveOwner(ctx, objectFor(namespace, need), objects[need].GetUID(), stack)))
	}
	for _, copying := range chores.Copy {
		err = errors.Join(err, r.copyAndRelease(ctx, namespace, copying))
	}
	for _, need := range chores.DeleteCopies {
		err = errors.Join(err, client.IgnoreNotFound(r.deleteCopy(ctx, objectFor(namespace, need), objects[need].GetResourceVersion())))
	}
	err = errors.Join(err,
		each(chores.Hold, r.hold),
		each(chores.PruneLast, r.pruneLast),
		each(chores.CopyAccounts, r.copyAccount),
		each(chores.RecreateAccounts, r.recreateAccount),
	)
	// Nothing is released until the deletions have worked, since the right to delete may come from a RoleBinding that is to be released.
	if deleteErr := each(chores.Delete, r.finishDeletion); deleteErr != nil {
		return errors.Join(err, deleteErr)
	}
	return errors.Join(err, each(chores.Release, r.release))
}

// explain puts an Event on each object that stays although it has been deleted, or that Argo CD would prune too early.
func (r *reconciler) explain(ctx context.Context, namespace string, chores hold.Chores, objects objects) {
	subject := func(need v1.Need) client.Object {
		object := objectFor(namespace, need)
		object.UID = objects[need].GetUID()
		return object
	}
	for need, stack := range chores.Waiting {
		kube.Inform(ctx, r.events, subject(need), "Held", fmt.Sprintf(
			"The Stack %s needs this to destroy its resources, so it is kept for now. %s", stack, howToRelease(namespace, need)))
	}
	for _, need := range chores.PrunedEarly {
		kube.Warn(ctx, r.events, subject(need), v1.ReasonNoPruneLast, "A Stack needs this to destroy its resources, and Argo CD would "+
			"prune it before that Stack. Give its manifest the annotation "+gitops.LineToAdd(objects[need]))
	}
}

func howToRelease(namespace string, need v1.Need) string {
	return fmt.Sprintf("To let it go now: kubectl -n %s annotate %s %s %s=true",
		namespace, strings.ToLower(need.Kind), need.Name, v1.AnnotationRelease)
}

func (r *reconciler) pruneLast(ctx context.Context, object client.Object) error {
	return r.api.Patch(ctx, object, pruneLastPatch)
}

// giveOwner names the deleted object's UID. If the owner went onto a new object of that name, that object would be deleted with the Stack.
func (r *reconciler) giveOwner(ctx context.Context, object client.Object, uid types.UID, stack hold.StackNeeds) error {
	return r.api.Patch(ctx, object, kube.MetadataPatch(`"uid":%q,"ownerReferences":[{"apiVersion":%q,"kind":%q,"name":%q,"uid":%q}]`,
		uid, v1.GroupVersion.String(), kube.Stack.Kind, stack.Name, stack.UID))
}

func (r *reconciler) hold(ctx context.Context, object client.Object) error {
	return r.api.Patch(ctx, object, holdPatch)
}

func (r *reconciler) release(ctx context.Context, object client.Object) error {
	return r.api.Patch(ctx, object, releasePatch)
}

// finishDeletion deletes an object whose deletion had to wait for its Stacks. If the operator has no right to delete it, finishDeletion
// gives up with a Warning, so that nothing stays held for ever.
func (r *reconciler) finishDeletion(ctx context.Context, object client.Object) error {
	err := r.api.Delete(ctx, object)
	if apierrors.IsForbidden(err) && !refusedByGuard(err) {
		kube.Warn(ctx, r.events, object, v1.ReasonRequestFailed,
			"This was to be deleted after its Stacks, and has to be deleted by hand: "+err.Error())
		return nil
	}
	return err
}

// objectFor returns an object with only a kind and a name, which is enough for a call to the API server.
func objectFor(namespace string, need v1.Need) *metav1.PartialObjectMetadata {
	switch need.Kind {
	case refs.Role, refs.RoleBinding:
		return kube.Named(rbacv1.SchemeGroupVersion.WithKind(need.Kind), namespace, need.Name)
	case refs.Namespace:
		return kube.Named(corev1.SchemeGroupVersion.WithKind(need.Kind), "", namespace)
	case refs.PersistentVolume:
		return kube.Named(corev1.SchemeGroupVersion.WithKind(need.Kind), "", need.Name)
	}
	return kube.Named(corev1.SchemeGroupVersion.WithKind(need.Kind), namespace, need.Name)
}
