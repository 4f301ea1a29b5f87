package sweep

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// sidecarGrace is how long sidecars get to exit after the runner. Without a limit, a sidecar
// that ignores SIGTERM would keep its Job from finishing for the pod's whole grace period.
const sidecarGrace = 15 * time.Second

// sweepPod adds the chores for a pod, and notes whether its run lives on and takes up a slot. It does nothing until the run's outcome is
// recorded or its Stack has gone: the status of a pod lags, so it cannot prove that Pulumi is not running in the pod.
func (s *sweeper) sweepPod(pod *corev1.Pod) {
	if !s.runIsOver(pod) {
		return
	}
	deleting := pod.DeletionTimestamp != nil
	if pods.Finished(pod) || (deleting && pod.Spec.NodeName == "") {
		s.UnwatchPods = append(s.UnwatchPods, pod.Name)
		return
	}
	if s.nodeIsDead(pod) { // no kubelet is left to end the pod
		s.ForceDeletePods = append(s.ForceDeletePods, pod.Name)
		return
	}
	run := pod.Labels[v1.LabelRun]
	s.living[run] = true
	// Any other pod has reported and is about to exit. Its kubelet takes over a second to notice, and the next run need not wait for that.
	if deleting || s.stackHasGone(pod) {
		s.inSlot[run] = true
	}
	if s.stackHasGone(pod) && slices.Contains(pod.Finalizers, v1.OutcomeFinalizer) {
		s.UnfinalizePods = append(s.UnfinalizePods, pod.Name)
	}
	if succeeded, at, ended := s.endOfRunner(pod); ended && s.waitOutSidecars(at) {
		s.endJob(run, succeeded)
		s.ForceDeletePods = append(s.ForceDeletePods, pod.Name)
	} else if deleting && !pods.RunnerStarted(pod) && !s.stackHasGone(pod) && s.waitOutSidecars(deletedAt(pod)) {
		s.ForceDeletePods = append(s.ForceDeletePods, pod.Name)
	}
}

// nodeIsDead reports whether the pod was proven dead by a taint on its node or by a person, and not by its kubelet.
func (s *sweeper) nodeIsDead(pod *corev1.Pod) bool {
	return !s.stackHasGone(pod) && slices.ContainsFunc(s.stack.Status.DeadRuns, func(dead v1.DeadRun) bool {
		return dead.Pod == pod.Name && dead.Proof != v1.ProofContainerEnded
	})
}

// deletedAt is when a terminating pod was deleted. Its deletionTimestamp is later: that is when its grace period ends.
func deletedAt(pod *corev1.Pod) time.Time {
	grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	return pod.DeletionTimestamp.Add(-grace)
}

// endOfRunner says how and when a pod's runner ended. A kubelet reports nothing more about a deleted pod until all its containers have
// stopped. For a deleted pod with sidecars, the answer is therefore read from the logbook.
func (s *sweeper) endOfRunner(pod *corev1.Pod) (succeeded bool, at time.Time, ended bool) {
	if exit := pods.RunnerEnded(pod); exit != nil {
		return exit.ExitCode == 0, exit.FinishedAt.Time, true
	}
	hasSidecar := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return pods.IsSidecar(pod, c.Name) })
	logbook := s.logbookOf(pod.Labels[v1.LabelRun])
	if pod.DeletionTimestamp == nil || !hasSidecar || !pods.RunnerStarted(pod) || logbook == nil {
		return false, time.Time{}, false
	}
	return protocol.Ended(logbook)
}

// waitOutSidecars reports whether sidecarGrace has passed since the sidecars were told to stop. If not, it asks for another sweep.
func (s *sweeper) waitOutSidecars(told time.Time) (over bool) {
	if s.now.Before(told.Add(sidecarGrace)) {
		s.Wake = sidecarGrace
		return false
	}
	return true
}

func (s *sweeper) endJob(run string, succeeded bool) {
	for _, job := range s.have.Jobs {
		if job.Name == run && !pods.JobFinished(&job) && job.Status.Succeeded+job.Status.Failed == 0 {
			s.EndJobs = append(s.EndJobs, JobEnd{Job: run, Succeeded: succeeded})
		}
	}
}
