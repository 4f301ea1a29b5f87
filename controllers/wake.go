package controllers

import (
	"context"
	"maps"
	"reflect"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

func toOwner(_ context.Context, object client.Object) []reconcile.Request {
	if name := ownerName(object); name != "" {
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}}}
	}
	return nil
}

// onAny calls do with each version of an object that an event has.
func onAny(do func(client.Object)) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		do(object)
		return nil
	})
}

// afterStart leaves out the objects that the operator finds when it starts.
var afterStart = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}

// resumeAtStart is for the Stacks that the operator finds when it starts. To check them all takes minutes in a large cluster, so
// one goes first if it has work in hand, or when something changes that it is known to read.
func (r *stackReconciler) resumeAtStart() handler.EventHandler {
	return onAny(func(object client.Object) {
		stack, key := object.(*cachedStack), client.ObjectKeyFromObject(object)
		watch := r.tracker.begin(key)
		if stack.program != "" {
			watch.add(programKind, stack.program)
		}
		for _, need := range stack.needy.Needs {
			watch.add(schema.GroupKind{Kind: need.Kind}, need.Name)
		}
		for _, name := range stack.Prerequisites {
			watch.add(stackKind, name)
		}
		if stack.inHand {
			r.tracker.wake(key)
		}
	})
}

// readers wakes the Stacks that have read an object.
func (r *stackReconciler) readers(kind schema.GroupKind) handler.EventHandler {
	return onAny(func(object client.Object) { r.tracker.notify(kind, object.GetNamespace(), object.GetName()) })
}

// neighbours wakes a Stack's dependents, and those of its prerequisites that wait for it to go.
func (r *stackReconciler) neighbours() handler.EventHandler {
	return onAny(func(stack client.Object) {
		r.tracker.notify(stackKind, stack.GetNamespace(), stack.GetName())
		for _, name := range prerequisiteNames(stack) {
			r.tracker.notify(dependentsKind, stack.GetNamespace(), name)
		}
	})
}

// changed passes every creation and deletion, and the updates that matter.
func changed[T client.Object](matters func(old, updated T) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || matters(e.ObjectOld.(T), e.ObjectNew.(T))
	}}
}

// stackEdited leaves out the controller's own writes of the status, which never lower the number of the latest
// run and can always be read.
func stackEdited(old, updated *cachedStack) bool {
	return updated.sequence < old.sequence || old.unread != updated.unread || old.Generation != updated.Generation ||
		!maps.Equal(old.Annotations, updated.Annotations) || !maps.Equal(old.Labels, updated.Labels) ||
		(slices.Contains(old.Finalizers, v1.StackFinalizer) && !slices.Contains(updated.Finalizers, v1.StackFinalizer))
}

func neighbourChanged(old, updated *cachedStack) bool {
	return stackEdited(old, updated) || !reflect.DeepEqual(old.Outline, updated.Outline)
}

func marksChanged(old, updated *cachedStack) bool { return !slices.Equal(old.marks, updated.marks) }

// jobChanged leaves out the counts of pods, whose own events say more.
func jobChanged(old, updated *batchv1.Job) bool {
	return old.Generation != updated.Generation || decide.JobFinished(old) != decide.JobFinished(updated) ||
		!old.DeletionTimestamp.Equal(updated.DeletionTimestamp)
}

func podChanged(old, updated *corev1.Pod) bool {
	return !decide.PodOnItsWay(old) || !decide.PodOnItsWay(updated)
}
