package controllers

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/notify"
	"github.com/stackjob/stackjob/internal/queue"
	"github.com/stackjob/stackjob/internal/source/git"
)

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the controllers to a manager whose cache was made with CacheOptions. They read and
// write through api, which must not be backed by a cache, and their watches end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, api client.Client, registry prometheus.Registerer, options Options) error {
	var work atomic.Pointer[workQueue]
	wake := func(key types.NamespacedName) {
		if q := work.Load(); q != nil { // until the controller has handed over its queue, each Stack's first pass is still to come
			(*q).Add(reconcile.Request{NamespacedName: key})
		}
	}
	r := &stackReconciler{
		Options: options, api: namingClient{api}, cache: mgr.GetCache(), events: mgr.GetEventRecorder("stackjob"), clock: clock.RealClock{},
		tracker: newTracker(wake), poller: git.NewPoller(wake), queue: queue.New(options.MaxRuns, wake),
		wakeAfter: func(key types.NamespacedName, delay time.Duration) {
			(*work.Load()).AddAfter(reconcile.Request{NamespacedName: key}, delay)
		},
	}
	sources, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	tasks, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	namespaces := options.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	r.tasks, r.flux = newTaskWatch(tasks, namespaces), &fluxWatches{
		lifetime: ctx, client: sources, mapper: mgr.GetRESTMapper(), namespaces: namespaces, tracker: r.tracker,
		kinds: map[schema.GroupVersionKind]error{},
	}
	r.metrics, r.courier = newMetrics(r), notify.NewCourier(ctx, options.NotifyHosts, options.Page, decide.NoticeLife, wake)
	if err := errors.Join(addIndexes(ctx, mgr), mgr.Add(r.poller), registry.Register(r.metrics), setupPrograms(mgr, api), setupHolds(ctx, mgr, r.api),
		setupForges(ctx, mgr, r, wake)); err != nil {
		return err
	}

	owner := handler.EnqueueRequestsFromMapFunc(toOwner)
	return builder.ControllerManagedBy(mgr).
		Named("stack").
		Watches(&cachedStack{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(changed(stackEdited))).
		Watches(&cachedStack{}, r.neighbours(), builder.WithPredicates(changed(neighbourChanged))).
		Watches(&cachedStack{}, handler.EnqueueRequestsFromMapFunc(r.seekers), builder.WithPredicates(changed(marksChanged))).
		Watches(&batchv1.Job{}, owner, builder.WithPredicates(changed(jobChanged))).
		Watches(&corev1.Pod{}, owner, builder.WithPredicates(changed(podChanged))).
		Watches(&rbacv1.Role{}, owner, builder.WithPredicates(changed(func(_, _ *rbacv1.Role) bool { return false }))).
		Watches(metadataOf(configMapVersion), owner).
		Watches(metadataOf(secretVersion), owner, builder.WithPredicates(predicate.Funcs{
			UpdateFunc: func(event.UpdateEvent) bool { return false }, DeleteFunc: func(event.DeleteEvent) bool { return false },
		})).
		Watches(metadataOf(configMapVersion), r.readers(configMapKind)).
		Watches(metadataOf(secretVersion), r.readers(secretKind)).
		Watches(metadataOf(programVersion), r.readers(programKind), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Func(func(_ context.Context, q workQueue) error {
			work.Store(&q)
			r.tasks.start(log.IntoContext(ctx, mgr.GetLogger()), wake)
			return nil
		})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.Workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
		}).
		Complete(r)
}

func addIndexes(ctx context.Context, mgr manager.Manager) error {
	indexer := mgr.GetFieldIndexer()
	errs := []error{
		indexer.IndexField(ctx, &cachedStack{}, prerequisiteIndex, prerequisiteNames),
		indexer.IndexField(ctx, &cachedStack{}, markIndex, func(stack client.Object) []string { return stack.(*cachedStack).marks }),
		indexer.IndexField(ctx, &cachedStack{}, soughtIndex, func(stack client.Object) []string { return stack.(*cachedStack).sought }),
	}
	for _, object := range []client.Object{&batchv1.Job{}, &corev1.Pod{}, &rbacv1.Role{}, metadataOf(configMapVersion), metadataOf(secretVersion)} {
		errs = append(errs, indexer.IndexField(ctx, object, ownerIndex, func(object client.Object) []string {
			if name := ownerName(object); name != "" {
				return []string{name}
			}
			return nil
		}))
	}
	// The metrics count Programs on a replica that is not the leader too.
	_, err := mgr.GetCache().GetInformer(ctx, metadataOf(programVersion))
	return errors.Join(append(errs, err)...)
}

func prerequisiteNames(object client.Object) []string { return object.(*cachedStack).Prerequisites }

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
