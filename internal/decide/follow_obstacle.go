package decide

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
)

// An obstacle keeps a run's pod from starting.
type obstacle struct {
	reason, message string
	// passes is set for an obstacle that usually clears by itself, such as a full cluster that is getting another node.
	passes bool
}

// refusedPod matches the start of the Job controller's message about a refused pod. That part is removed because it has the pod's name,
// which differs in each attempt and would change the status every time.
var refusedPod = regexp.MustCompile(`^Error creating: (pods? "[^"]*" is forbidden: )?`)

// obstacle returns what keeps the current run from starting, or nil.
func (f facts) obstacle() *obstacle {
	job, refusal := f.Run.Job, f.Run.Refusal
	switch {
	case job == nil && refusal != nil && refusal.NamespaceTerminating,
		len(f.Run.Pods) == 0 && strings.Contains(f.Run.Warning, "because it is being terminated"):
		return &obstacle{reason: v1.ReasonNamespaceGoing,
			message: "the namespace is terminating, and nothing can be created in it. Abandon the Stack, which keeps its state. " +
				"When the namespace has gone, apply the same manifests again, wait until they are Ready, " +
				"and destroy with: stackjob teardown " + f.Stack.Namespace}
	case job == nil && refusal != nil:
		return cannotStart(refusal.Message)
	case job == nil:
		return nil
	case ptr.Deref(job.Spec.Suspend, false):
		return &obstacle{reason: v1.ReasonJobSuspended, passes: true, message: "its Job is suspended. Clear the Job's spec.suspend."}
	}
	for i := range f.Run.Pods {
		if found := podObstacle(&f.Run.Pods[i]); found != nil {
			return found
		}
	}
	if f.Run.Warning != "" {
		found := cannotStart(refusedPod.ReplaceAllString(f.Run.Warning, "its pod was refused: "))
		found.passes = found.passes || len(f.Run.Pods) > 0 // mounts and sandboxes often work on the next try
		return found
	}
	return nil
}

func cannotStart(message string) *obstacle {
	return &obstacle{reason: v1.ReasonPodCannotStart, message: message, passes: strings.Contains(message, "exceeded quota")}
}

func podObstacle(pod *corev1.Pod) *obstacle {
	if pods.RunnerStarted(pod) {
		return nil // once the runner has started, a sidecar that crashes does not block the run
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return &obstacle{reason: v1.ReasonPodCannotStart, passes: true,
				message: fmt.Sprintf("its pod is not scheduled (%s): %s", condition.Reason, condition.Message)}
		}
	}
	for _, container := range pods.Containers(pod) {
		waiting := container.State.Waiting
		switch {
		case waiting == nil, waiting.Reason == "", waiting.Reason == "PodInitializing", waiting.Reason == "ContainerCreating":
		case waiting.Reason == "ErrImagePull", waiting.Reason == "ImagePullBackOff":
			// The kubelet alternates between these two reasons. One message for both spares a write of the status each time.
			return cannotStart(fmt.Sprintf("the image %s of container %s cannot be pulled. For the registry's answer: "+
				"kubectl -n %s describe pod %s", container.Image, container.Name, pod.Namespace, pod.Name))
		default:
			return cannotStart(fmt.Sprintf("container %s: %s: %s", container.Name, waiting.Reason, waiting.Message))
		}
	}
	return nil
}

// PodOnItsWay reports whether a pod is starting normally, and its runner has not started yet.
// Changes to such a pod call for no pass, since its run is polled anyway.
func PodOnItsWay(pod *corev1.Pod) bool {
	initFailed := slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Terminated != nil && c.State.Terminated.ExitCode != 0
	})
	pending := pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil && !pods.RunnerStarted(pod)
	return pending && !initFailed && podObstacle(pod) == nil
}
