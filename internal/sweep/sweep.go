// Package sweep decides which of a Stack's Jobs, pods, Roles, logbooks and Secrets are no longer needed. It is pure.
package sweep

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Objects are the objects that were made for the Stack with a given name. Some may belong to an earlier Stack with that name.
type Objects struct {
	// Jobs and Pods have only the objects that still carry the label stackjob.io/live.
	Jobs []batchv1.Job
	Pods []corev1.Pod
	// Roles has the Role of each run. A Role owns the run's ServiceAccount, RoleBinding and Secret, which are deleted with it.
	Roles    []metav1.ObjectMeta
	Logbooks []metav1.ObjectMeta
	// Secrets has the retained files, the plans, the copies of the state, and the owner of the cache's claim.
	Secrets []metav1.ObjectMeta
	// CacheIsManaged says that the Stack's runs use the claim that the operator makes for them.
	CacheIsManaged bool
}

// Chores is the housekeeping that is due. The lists have the names of objects.
type Chores struct {
	// RelabelJobs and RelabelPods belong to a plan-and-apply run that has turned out to be an update or a plan. Their labels for the
	// purpose and the operation are changed to say which.
	RelabelJobs, RelabelPods []Relabel
	// UnwatchJobs and UnwatchPods lose their finalizer and the label stackjob.io/live, and so leave the operator's cache.
	UnwatchJobs, UnwatchPods []string
	// CompleteJobs are not finished yet, although their pod has ended. They are treated as UnwatchJobs are, but with a patch that also
	// makes the Job controller finish them at once.
	CompleteJobs []string
	// UnfinalizeJobs and UnfinalizePods lose their finalizer, but are still watched.
	UnfinalizeJobs, UnfinalizePods []string
	// ForceDeletePods are deleted without a grace period, and unwatched.
	ForceDeletePods []string
	// EndJobs are the Jobs into whose status the operator writes the outcome itself, because their pod is about to be deleted by force.
	// That has to be done before ForceDeletePods, or the Job controller would replace the deleted pod.
	EndJobs     []JobEnd
	DeleteRoles []string
	// Prune names the runs whose Job and logbook are deleted now, and PruneLater those that stay for an hour.
	Prune, PruneLater []string
	// PruneUnclaimed names the runs whose pod seems to be only preparing. The controller reads the logbook of each, and deletes its Job and
	// logbook unless a pod has claimed the run.
	PruneUnclaimed []string
	DeleteSecrets  []string
	// SlotsUsed counts the Stack's runs that take up a slot.
	SlotsUsed int
	// Wake is how soon to sweep again, or zero for never.
	Wake time.Duration
}

// JobEnd is an outcome to write into a Job's status. It is needed when a sidecar ignores SIGTERM and so keeps the pod from finishing. The
// pod cannot be hurried, because a kubelet that has begun to wait out a grace period does not accept a shorter one.
type JobEnd struct {
	Job       string
	Succeeded bool
}

// Decide says what to clean up. The argument stack is nil if the Stack does not exist. Its status must be the one that the API server has
// stored. Otherwise a run could be swept before its result is safely recorded.
func Decide(stack *v1.Stack, have Objects, now time.Time) Chores {
	s := sweeper{stack: stack, have: have, now: now, inSlot: map[string]bool{}, living: map[string]bool{}}
	if run := RunInSlot(stack, now); run != "" {
		s.inSlot[run], s.living[run] = true, true
	}
	for i := range have.Pods {
		s.RelabelPods = append(s.RelabelPods, s.relabel(&have.Pods[i])...)
		s.sweepPod(&have.Pods[i])
	}
	for i := range have.Jobs {
		s.RelabelJobs = append(s.RelabelJobs, s.relabel(&have.Jobs[i])...)
		s.sweepJob(&have.Jobs[i])
	}
	for _, role := range have.Roles {
		if s.runIsOver(&role) && !s.mayHavePod(role.Labels[v1.LabelRun]) {
			s.DeleteRoles = append(s.DeleteRoles, role.Name)
		}
	}
	s.sweepLogbooks()
	s.sweepSecrets()
	s.SlotsUsed = len(s.inSlot)
	return s.Chores
}

type sweeper struct {
	Chores
	stack *v1.Stack
	have  Objects
	now   time.Time
	// inSlot has the names of the runs that take up a slot.
	inSlot map[string]bool
	// living has those names too, and the names of all runs that are over but have a pod that has not ended.
	living map[string]bool
}

// longestWaitInSlot is how long a pod that cannot be scheduled keeps its slot. It is enough for a cluster to get another node.
const longestWaitInSlot = 5 * time.Minute

// RunInSlot names the Stack's run in progress, if that run takes up a slot. A run that is stuck gives up its slot. Otherwise a few Stacks
// with bad images or node selectors would block every other Stack.
func RunInSlot(stack *v1.Stack, now time.Time) string {
	if stack == nil || stack.Status.CurrentUpdate == nil {
		return ""
	}
	run := stack.Status.CurrentUpdate
	// The conditions do not describe a drift check or a recovery, so they cannot show that it is stuck.
	if protocol.KindOf(run).For == protocol.ForUpkeep {
		return run.Name
	}
	for _, condition := range stack.Status.Conditions {
		cannotStart := condition.Reason == v1.ReasonPodCannotStart || condition.Reason == v1.ReasonJobSuspended
		if condition.Type == v1.ConditionStalled || (cannotStart && now.Sub(run.StartTime.Time) > longestWaitInSlot) {
			return ""
		}
	}
	return run.Name
}

// stackHasGone reports whether the Stack for which an object was made no longer exists.
func (s *sweeper) stackHasGone(object metav1.Object) bool {
	return s.stack == nil || object.GetLabels()[v1.LabelStackUID] != string(s.stack.UID)
}

// runIsOver reports whether the Stack's status has recorded the end of the run that an object belongs to, or never will because the Stack
// has gone. The run's pod may still be running.
func (s *sweeper) runIsOver(object metav1.Object) bool {
	if s.stackHasGone(object) {
		return true
	}
	run, current := object.GetLabels()[v1.LabelRun], s.stack.Status.CurrentUpdate
	return v1.RunSequence(run) <= s.stack.Status.Sequence && (current == nil || current.Name != run)
}

// mayHavePod reports whether a pod of the run is running or may yet start. A Job that is suspended and
// resumed starts a second pod, which needs the run's Role to learn how the first one ended.
func (s *sweeper) mayHavePod(run string) bool {
	return s.living[run] || slices.ContainsFunc(s.have.Jobs, func(job batchv1.Job) bool {
		return job.Name == run && !pods.JobFinished(&job) && job.DeletionTimestamp == nil
	})
}

func (s *sweeper) sweepJob(job *batchv1.Job) {
	if !s.runIsOver(job) {
		return
	}
	switch {
	case pods.JobFinished(job) || job.DeletionTimestamp != nil:
		s.UnwatchJobs = append(s.UnwatchJobs, job.Name)
	case s.lastPodHasEnded(job):
		s.CompleteJobs = append(s.CompleteJobs, job.Name)
	case s.stackHasGone(job) && slices.Contains(job.Finalizers, v1.OutcomeFinalizer):
		s.UnfinalizeJobs = append(s.UnfinalizeJobs, job.Name)
	}
}

// lastPodHasEnded reports whether a Job will finish without starting another pod. A deleted pod does not count,
// because a suspension deletes the pod and the resumed Job starts a new one.
func (s *sweeper) lastPodHasEnded(job *batchv1.Job) bool {
	return !ptr.Deref(job.Spec.Suspend, false) && slices.ContainsFunc(s.have.Pods, func(pod corev1.Pod) bool {
		return pod.Labels[v1.LabelRun] == job.Name && pods.Finished(&pod) && pod.DeletionTimestamp == nil
	})
}
