package controllers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

// seedQueue counts the runs that were started before this process was, before it starts any.
func (r *stackReconciler) seedQueue(ctx context.Context) error {
	r.seed.Lock()
	defer r.seed.Unlock()
	if r.seeded {
		return nil
	}
	var stacks v1.StackList
	var pods corev1.PodList
	if err := errors.Join(r.cache.List(ctx, &stacks, client.UnsafeDisableDeepCopy), r.cache.List(ctx, &pods, client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	busy := map[types.NamespacedName]*decide.Belongings{}
	for _, pod := range pods.Items {
		if key := (types.NamespacedName{Namespace: pod.Namespace, Name: ownerName(&pod)}); key.Name != "" {
			if busy[key] == nil {
				busy[key] = &decide.Belongings{}
			}
			busy[key].Pods = append(busy[key].Pods, pod)
		}
	}
	count := func(key types.NamespacedName, stack *v1.Stack) {
		r.queue.Report(key, decide.Sweep(stack, ptr.Deref(busy[key], decide.Belongings{}), r.clock.Now()).Busy, false)
	}
	for i := range stacks.Items {
		key := client.ObjectKeyFromObject(&stacks.Items[i])
		if r.owns(&stacks.Items[i]) {
			count(key, &stacks.Items[i])
		}
		delete(busy, key)
	}
	for key := range busy {
		count(key, nil)
	}
	r.seeded = true
	return nil
}

// stepAside returns the error of a pass that the API server has refused. That may last, as a policy's
// refusal does, and must not keep a slot from other Stacks. After a timeout the run may be on record.
func (r *stackReconciler) stepAside(key types.NamespacedName, err error) error {
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused && !apierrors.IsConflict(err) && !apierrors.IsTimeout(err) {
		r.queue.Leave(key)
	}
	return err
}
