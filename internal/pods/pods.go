// Package pods reads what the status of a run's Job and pod says.
package pods

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// JobFinished reports whether a Job is Complete or Failed.
func JobFinished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

// Finished reports whether a pod's phase is final. That does not prove that its processes have stopped:
// Kubernetes also marks the pods of a node that it cannot reach as Failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Unready reports whether a pod is not Ready. Once the runner has started, that is the first sign that its node is lost.
func Unready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}

// RunnerStarted reports whether the container in which Pulumi runs has started. The pod may be nil.
func RunnerStarted(pod *corev1.Pod) bool {
	state := runnerContainer(pod)
	return state.Running != nil || state.Terminated != nil
}

// RunnerEnded returns the kubelet's report that the container in which Pulumi runs has ended, if it made one. The pod may be nil.
func RunnerEnded(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	return runnerContainer(pod).Terminated
}

func runnerContainer(pod *corev1.Pod) corev1.ContainerState {
	if pod == nil {
		return corev1.ContainerState{}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == v1.PulumiContainer {
			return container.State
		}
	}
	return corev1.ContainerState{}
}

// Containers lists the status of each of a pod's containers, in the order in which they start.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// PreparingContainer returns the container that the pod is working on or waiting for: the first that has not ended, skipping the sidecars
// that have started. It returns nil if there is none.
func PreparingContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, container := range Containers(pod) {
		passed := container.State.Terminated != nil
		if IsSidecar(pod, container.Name) {
			passed = ptr.Deref(container.Started, false) || RunnerStarted(pod)
		}
		if !passed {
			return &container
		}
	}
	return nil
}

// IsSidecar reports whether the named container is an init container that goes on running beside Pulumi.
func IsSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && c.RestartPolicy != nil
	})
}
