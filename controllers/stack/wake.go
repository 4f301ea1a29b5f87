package stack

import (
	"context"
	"maps"
	"reflect"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/pods"
)

// addWatches lists every change in the cluster that calls for a pass over a Stack.
func (r *Reconciler) addWatches(b *builder.Builder) *builder.Builder {
	when := builder.WithPredicates
	owner := handler.EnqueueRequestsFromMapFunc(toOwner)
	createdOrDeleted := kube.Changed(func(_, _ client.Object) bool { return false })
	created := predicate.Funcs{
		UpdateFunc: func(event.UpdateEvent) bool { return false },
		DeleteFunc: func(event.DeleteEvent) bool { return false },
	}
	return b.
		// The Stack itself, and other Stacks.
		Watches(&cache.Stack{}, &handler.EnqueueRequestForObject{}, when(kube.Changed(stackEdited))).
		Watches(&cache.Stack{}, onAny(r.resumeAtStart), when(predicate.Not(afterStart))).
		Watches(&cache.Stack{}, onAny(r.wakeNeighbours), when(afterStart, kube.Changed(neighbourChanged))).
		Watches(&cache.Stack{}, handler.EnqueueRequestsFromMapFunc(r.inConflictWith), when(kube.Changed(stateKeysChanged))).
		Watches(&cache.Stack{}, handler.EnqueueRequestsFromMapFunc(r.alongGates), when(afterStart, kube.Changed(promotionChanged))).
		// The objects that belong to the Stack.
		Watches(&cache.StackOperation{}, onAny(r.wakeOwnerNow)).
		Watches(&batchv1.Job{}, owner, when(kube.Changed(jobChanged))).
		Watches(&corev1.Pod{}, owner, when(kube.Changed(podChanged))).
		Watches(&rbacv1.Role{}, owner, when(createdOrDeleted)).
		Watches(kube.Metadata(kube.ConfigMap), owner).
		Watches(kube.Metadata(kube.Secret), owner, when(created)).
		// The objects that the Stack's spec refers to.
		Watches(kube.Metadata(kube.ConfigMap), r.readers(kube.ConfigMap), when(afterStart)).
		Watches(kube.Metadata(kube.Secret), r.readers(kube.Secret), when(afterStart)).
		Watches(kube.Metadata(kube.Program), r.readers(kube.Program), when(afterStart, predicate.GenerationChangedPredicate{}))
}

func toOwner(_ context.Context, object client.Object) []reconcile.Request {
	if name := cache.OwnerName(object); name != "" {
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
	}
	return nil
}

// wakeOwnerNow wakes the Stack that an object belongs to, with the usual priority. With toOwner, the Stack would get a low priority if the
// object was found when the operator started.
func (r *Reconciler) wakeOwnerNow(object client.Object) {
	r.passes.wake(types.NamespacedName{Namespace: object.GetNamespace(), Name: cache.OwnerName(object)})
}

// onAny calls do for each event. For an update it is called with the old object and with the new.
func onAny(do func(client.Object)) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		do(object)
		return nil
	})
}

// afterStart filters out the events for the objects that already exist when the operator starts.
var afterStart = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}

// resumeAtStart is called for each Stack that the operator finds when it starts. The first passes over all Stacks take minutes in a large
// cluster, so a Stack with work to do is moved to the front. Every Stack is also subscribed to the objects that it is known to use, so that
// a change to one of them moves it to the front too.
func (r *Reconciler) resumeAtStart(object client.Object) {
	stack, key := object.(*cache.Stack), client.ObjectKeyFromObject(object)
	watch := r.tracker.begin(key)
	if stack.Program != "" {
		watch.add(kube.Program.GroupKind(), stack.Program)
	}
	for _, need := range stack.Needs.Needs {
		watch.add(schema.GroupKind{Kind: need.Kind}, need.Name)
	}
	for _, name := range stack.Prerequisites {
		watch.add(kube.Stack.GroupKind(), name)
	}
	if stack.HasWork {
		r.passes.wake(key)
	}
}

// readers returns a handler that wakes the Stacks whose last pass read the changed object.
func (r *Reconciler) readers(kind schema.GroupVersionKind) handler.EventHandler {
	return onAny(func(object client.Object) {
		r.tracker.notify(kind.GroupKind(), object.GetNamespace(), object.GetName())
	})
}

// dependentsOf is a made-up kind for the tracker. Together with a Stack's name, it stands for all the Stacks that
// list the named Stack as a prerequisite.
var dependentsOf = schema.GroupKind{Kind: "dependents"}

// wakeNeighbours wakes the Stacks that depend on the given Stack. It also wakes the Stack's prerequisites if their
// destroy may be waiting for it to go.
func (r *Reconciler) wakeNeighbours(object client.Object) {
	stack := object.(*cache.Stack)
	r.tracker.notify(kube.Stack.GroupKind(), stack.Namespace, stack.Name)
	for _, name := range stack.Prerequisites {
		r.tracker.notify(dependentsOf, stack.Namespace, name)
	}
}

// stackEdited reports whether a Stack's spec, labels or annotations have changed, our finalizer was removed, or its status was restored or
// garbled. It ignores the controller's own writes of the status, which never lower status.sequence and never write an unreadable value.
func stackEdited(old, updated *cache.Stack) bool {
	statusReplaced := updated.Sequence < old.Sequence || old.Unreadable != updated.Unreadable
	finalizerRemoved := slices.Contains(old.Finalizers, v1.StackFinalizer) && !slices.Contains(updated.Finalizers, v1.StackFinalizer)
	return statusReplaced || finalizerRemoved || old.Generation != updated.Generation ||
		!maps.Equal(old.Annotations, updated.Annotations) || !maps.Equal(old.Labels, updated.Labels)
}

func neighbourChanged(old, updated *cache.Stack) bool {
	return stackEdited(old, updated) || !reflect.DeepEqual(old.Outline, updated.Outline)
}

func stateKeysChanged(old, updated *cache.Stack) bool {
	return !slices.Equal(old.StateKeys, updated.StateKeys)
}

// jobChanged reports whether a Job's spec has changed, or the Job has finished or been deleted. It ignores a change of the Job's counts of
// pods, since the pod's own change wakes the Stack anyway.
func jobChanged(old, updated *batchv1.Job) bool {
	return old.Generation != updated.Generation || pods.JobFinished(old) != pods.JobFinished(updated) ||
		!old.DeletionTimestamp.Equal(updated.DeletionTimestamp)
}

func podChanged(old, updated *corev1.Pod) bool {
	return !decide.PodOnItsWay(old) || !decide.PodOnItsWay(updated)
}
