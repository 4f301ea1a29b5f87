package stack

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/sweep"
	"github.com/stackjob/stackjob/jobtemplate"
)

// unwatched is the part of a patch that takes our finalizer and the label stackjob.io/live off a Job or a pod. Without that label the
// object leaves the operator's cache.
const unwatched = `"$deleteFromPrimitiveList/finalizers":["` + v1.OutcomeFinalizer + `"],"labels":{"` + v1.LabelLive + `":null}`

var (
	unfinalizePatch = kube.RemoveFinalizerPatch(v1.OutcomeFinalizer)
	unwatchPatch    = kube.MetadataPatch(unwatched)
	// The Job controller waits a second before it acts on a pod's end, but acts at once on a change of the Job's spec.
	// Raising the parallelism has no other effect, since a Job that needs one completion never has two pods.
	completePatch = client.RawPatch(types.StrategicMergePatchType, []byte(`{"metadata":{`+unwatched+`},"spec":{"parallelism":2}}`))
)

// objectsOf lists, from the cache, the objects that were made for the Stack with this name, or for an earlier Stack of that name.
func (r *Reconciler) objectsOf(ctx context.Context, key types.NamespacedName) (sweep.Objects, error) {
	var (
		jobs     batchv1.JobList
		livePods corev1.PodList
		roles    rbacv1.RoleList
	)
	logbooks, secrets := kube.MetadataList(kube.ConfigMap), kube.MetadataList(kube.Secret)
	for _, list := range []client.ObjectList{&jobs, &livePods, &roles, logbooks, secrets} {
		if err := r.cache.List(ctx, list, client.InNamespace(key.Namespace), cache.ByOwner.Is(key.Name)); err != nil {
			return sweep.Objects{}, err
		}
	}
	have := sweep.Objects{Jobs: jobs.Items, Pods: livePods.Items}
	for _, role := range roles.Items {
		if role.DeletionTimestamp == nil {
			have.Roles = append(have.Roles, role.ObjectMeta)
		}
	}
	for _, logbook := range logbooks.Items {
		have.Logbooks = append(have.Logbooks, logbook.ObjectMeta)
	}
	for _, secret := range secrets.Items {
		if secret.Labels[v1.LabelComponent] != v1.ComponentRun { // the Secret that a run's pod mounts is deleted with the run's Role
			have.Secrets = append(have.Secrets, secret.ObjectMeta)
		}
	}
	return have, nil
}

// sweep carries out the chores that package sweep finds for a Stack's Jobs, pods, Roles, logbooks and Secrets. It also tells the queue
// how many slots the Stack's runs take up, and whether it wants another. The stack is nil if it has gone. It returns how soon to sweep
// again, or zero for never.
func (r *Reconciler) sweep(ctx context.Context, key types.NamespacedName, stack *v1.Stack, wantsSlot bool) (time.Duration, error) {
	have, err := r.objectsOf(ctx, key)
	if err != nil {
		return 0, err
	}
	if stack != nil {
		cache := jobtemplate.CacheOf(stack, r.Job)
		have.CacheIsManaged = cache != nil && cache.Managed
	}
	chores := sweep.Decide(stack, have, r.clock.Now())
	r.slots.Report(key, chores.SlotsUsed, wantsSlot)

	type object = metav1.ObjectMeta
	var errs []error
	each := func(names []string, do func(object) error) {
		// The Stack shows the first error. Sorting makes that the same error in each pass, so that the status is not rewritten.
		for _, name := range slices.Sorted(slices.Values(names)) {
			errs = append(errs, client.IgnoreNotFound(do(object{Namespace: key.Namespace, Name: name})))
		}
	}
	for _, job := range chores.RelabelJobs {
		errs = append(errs, r.relabel(ctx, &batchv1.Job{ObjectMeta: object{Namespace: key.Namespace, Name: job.Name}}, job))
	}
	for _, pod := range chores.RelabelPods {
		errs = append(errs, r.relabel(ctx, &corev1.Pod{ObjectMeta: object{Namespace: key.Namespace, Name: pod.Name}}, pod))
	}
	each(chores.CompleteJobs, func(job object) error {
		// A policy may refuse this patch. The Job then finishes a second later, and is unwatched as usual.
		_ = r.api.Patch(ctx, &batchv1.Job{ObjectMeta: job}, completePatch)
		return nil
	})
	each(chores.DeleteRoles, func(role object) error { return r.api.Delete(ctx, &rbacv1.Role{ObjectMeta: role}) })
	for _, end := range chores.EndJobs {
		if err := r.endJob(ctx, key.Namespace, end); client.IgnoreNotFound(err) != nil {
			return 0, fmt.Errorf("ending the Job %s: %w", end.Job, err)
		}
	}
	each(chores.ForceDeletePods, func(pod object) error { return r.forceDelete(ctx, pod) })
	each(chores.UnwatchPods, func(pod object) error { return r.api.Patch(ctx, &corev1.Pod{ObjectMeta: pod}, unwatchPatch) })
	each(chores.UnfinalizePods, func(pod object) error { return r.api.Patch(ctx, &corev1.Pod{ObjectMeta: pod}, unfinalizePatch) })
	each(chores.UnwatchJobs, func(job object) error { return r.api.Patch(ctx, &batchv1.Job{ObjectMeta: job}, unwatchPatch) })
	each(chores.UnfinalizeJobs, func(job object) error { return r.api.Patch(ctx, &batchv1.Job{ObjectMeta: job}, unfinalizePatch) })
	each(chores.Prune, func(run object) error { return r.prune(ctx, run) })
	each(chores.PruneUnclaimed, func(run object) error { return r.pruneUnclaimed(ctx, run) })
	each(chores.PruneLater, func(run object) error {
		wake, err := r.pruneLater(ctx, run)
		chores.Wake = sooner(chores.Wake, wake)
		return err
	})
	each(chores.DeleteSecrets, func(secret object) error { return r.api.Delete(ctx, &corev1.Secret{ObjectMeta: secret}) })
	return chores.Wake, firstError(errs...)
}

func (r *Reconciler) relabel(ctx context.Context, object client.Object, to sweep.Relabel) error {
	patch := kube.MetadataPatch(`"labels":{%q:%q,%q:%q}`, v1.LabelPurpose, to.Purpose, v1.LabelOperation, to.Operation)
	return client.IgnoreNotFound(r.api.Patch(ctx, object, patch))
}

func (r *Reconciler) forceDelete(ctx context.Context, pod metav1.ObjectMeta) error {
	if err := r.api.Delete(ctx, &corev1.Pod{ObjectMeta: pod}, client.GracePeriodSeconds(0)); err != nil {
		return err
	}
	return r.api.Patch(ctx, &corev1.Pod{ObjectMeta: pod}, unwatchPatch)
}

// endJob counts the Job's pod as succeeded or failed in the Job's status. The Job controller then sets Complete or Failed.
func (r *Reconciler) endJob(ctx context.Context, namespace string, end sweep.JobEnd) error {
	count := `{"status":{"failed":1}}`
	if end.Succeeded {
		count = `{"status":{"succeeded":1}}`
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: end.Job}}
	return r.api.Status().Patch(ctx, job, client.RawPatch(types.MergePatchType, []byte(count)))
}

// findJob reads a run's Job. It returns nil if the Job has gone or is being deleted, or if the Job of that name is someone else's.
func (r *Reconciler) findJob(ctx context.Context, run metav1.ObjectMeta) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	found, err := kube.Find(ctx, r.api, types.NamespacedName{Namespace: run.Namespace, Name: run.Name}, job)
	if !found || cache.OwnerName(job) == "" || job.DeletionTimestamp != nil {
		return nil, err
	}
	return job, nil
}

// prune deletes a run's Job and then its logbook. A finished Job is not in the cache, so a later sweep could find it only by its logbook.
func (r *Reconciler) prune(ctx context.Context, run metav1.ObjectMeta) error {
	job, err := r.findJob(ctx, run)
	if job != nil {
		err = r.deleteJob(ctx, job)
	}
	if err != nil {
		return err
	}
	return r.api.Delete(ctx, &corev1.ConfigMap{ObjectMeta: run})
}

func (r *Reconciler) pruneUnclaimed(ctx context.Context, run metav1.ObjectMeta) error {
	logbook := &corev1.ConfigMap{ObjectMeta: run}
	if err := r.api.Get(ctx, client.ObjectKeyFromObject(logbook), logbook); err != nil || protocol.ReadLogbook(logbook).Claim != nil {
		return err
	}
	return r.prune(ctx, run)
}

// pruneLater gives the Job of a destroy a time to live, and makes the Job the owner of the logbook. Kubernetes then removes both, even if
// the operator has been uninstalled. If the Job has been deleted, the operator removes the logbook itself once the logbook is old enough.
func (r *Reconciler) pruneLater(ctx context.Context, run metav1.ObjectMeta) (wake time.Duration, err error) {
	job, err := r.findJob(ctx, run)
	if err != nil {
		return 0, err
	}
	logbook := &corev1.ConfigMap{ObjectMeta: run}
	if job == nil {
		if err := r.api.Get(ctx, client.ObjectKeyFromObject(logbook), logbook); err != nil {
			return 0, err
		}
		if left := jobtemplate.DestroyRecordTTL - r.clock.Since(logbook.CreationTimestamp.Time); left > 0 {
			return left, nil
		}
		return 0, r.api.Delete(ctx, logbook)
	}
	// A sweep that works from a stale cache comes here a second time, and must not undo a time to live that someone has changed since.
	if job.Spec.TTLSecondsAfterFinished == nil {
		ttl := fmt.Appendf(nil, `{"spec":{"ttlSecondsAfterFinished":%.0f}}`, jobtemplate.DestroyRecordTTL.Seconds())
		if err := r.api.Patch(ctx, job, client.RawPatch(types.MergePatchType, ttl)); err != nil {
			return 0, err
		}
	}
	// Unlike a strategic patch, a merge patch removes the other owners, which would keep the logbook after its Job.
	owned := fmt.Appendf(nil, `{"metadata":{"ownerReferences":[{"apiVersion":"batch/v1","kind":"Job","name":%q,"uid":%q}]}}`,
		job.Name, job.UID)
	return 0, r.api.Patch(ctx, logbook, client.RawPatch(types.MergePatchType, owned))
}
