package stack

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/queue"
	"github.com/stackjob/stackjob/internal/sweep"
)

// slots enforces --max-concurrent-runs.
type slots struct {
	*queue.Queue
	mu sync.Mutex
	// counted says that the runs which were in progress when the operator started have been counted.
	counted bool
}

// countRunsAtStart counts the runs that an earlier process of the operator started, before this one starts any.
// Each Stack's first pass then corrects its count.
func (r *Reconciler) countRunsAtStart(ctx context.Context) error {
	r.slots.mu.Lock()
	defer r.slots.mu.Unlock()
	if r.slots.counted {
		return nil
	}
	var stacks cache.StackList
	if err := r.cache.List(ctx, &stacks, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var livePods corev1.PodList
	if err := r.cache.List(ctx, &livePods, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	runs := map[types.NamespacedName][]string{}
	for _, pod := range livePods.Items {
		key := types.NamespacedName{Namespace: pod.Namespace, Name: cache.OwnerName(&pod)}
		if key.Name != "" && !pods.Finished(&pod) {
			runs[key] = append(runs[key], pod.Labels[v1.LabelRun])
		}
	}
	for _, stack := range stacks.Items {
		key := client.ObjectKeyFromObject(stack)
		if !kube.Selects(r.Selector, stack) {
			delete(runs, key)
		} else if stack.RunInSlot != "" {
			runs[key] = append(runs[key], stack.RunInSlot)
		}
	}
	for key, names := range runs {
		r.slots.Report(key, sets.New(names...).Len(), false)
	}
	r.slots.counted = true
	return nil
}

// countOnlyPods recounts the slots of a Stack whose passes keep failing. The status of such a Stack is out of date, so the Stack keeps a
// slot only while it has a pod. Otherwise it could block other Stacks for ever.
func (r *Reconciler) countOnlyPods(ctx context.Context, key types.NamespacedName) error {
	have, err := r.objectsOf(ctx, key)
	r.slots.Report(key, sweep.Decide(nil, have, r.clock.Now()).SlotsUsed, false)
	return err
}

// leaveQueueIfRefused gives up the Stack's place in the queue for slots if the API server has refused a request, because an admission
// policy may go on refusing it. After a timeout the Stack keeps its place, since the write that started its run may have succeeded.
func (r *Reconciler) leaveQueueIfRefused(key types.NamespacedName, err error) {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	if refused && !apierrors.IsConflict(err) && !apierrors.IsTimeout(err) {
		r.slots.Leave(key)
	}
}
