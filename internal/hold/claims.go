package hold

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/refs"
)

// Kubernetes keeps a deleted claim for as long as any pod mounts it, even one that has finished.
// The pods of past runs are kept only for their logs, so they give way.

// DeletedClaims names the claims among the objects that have been deleted and have not gone.
func DeletedClaims(objects []Object) (names []string) {
	for _, object := range objects {
		if object.Kind == refs.PersistentVolumeClaim && !object.Deleted.IsZero() {
			names = append(names, object.Name)
		}
	}
	return names
}

// PodsInTheWay picks from the pods of runs those that keep one of the claims from going, and can be deleted.
// moreToCome says that a run which is not over mounts one too.
func PodsInTheWay(runPods []corev1.Pod, claims []string) (names []string, moreToCome bool) {
	mountsOne := func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && slices.Contains(claims, volume.PersistentVolumeClaim.ClaimName)
	}
	for i := range runPods {
		pod := &runPods[i]
		switch {
		case pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Spec.Volumes, mountsOne):
		case pods.Finished(pod) && pod.Labels[v1.LabelLive] == "": // that label stays until the run's outcome is recorded
			names = append(names, pod.Name)
		default:
			moreToCome = true
		}
	}
	return names, moreToCome
}
