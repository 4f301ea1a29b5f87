package decide

import corev1 "k8s.io/api/core/v1"

// WhyPodCannotStart says what the pod's own status names as keeping its runner from starting, or is empty if it names nothing.
// It is for showing a drift check or a recovery, which the Stack's conditions do not follow.
func WhyPodCannotStart(pod *corev1.Pod) string {
	if found := podObstacle(pod); found != nil {
		return found.message
	}
	return ""
}
