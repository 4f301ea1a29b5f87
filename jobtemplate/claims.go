package jobtemplate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// mergeClaims merges the volumes that name the same PersistentVolumeClaim, as when the cache and a file backend share one. With two volumes
// for one PersistentVolumeClaim, the kubelet waits for ever and gives no Event.
func mergeClaims(pod *corev1.PodSpec) {
	var kept []corev1.Volume
	for _, volume := range pod.Volumes {
		claim := volume.PersistentVolumeClaim
		i := slices.IndexFunc(kept, func(other corev1.Volume) bool {
			return claim != nil && other.PersistentVolumeClaim != nil && other.PersistentVolumeClaim.ClaimName == claim.ClaimName
		})
		if i < 0 {
			kept = append(kept, volume)
			continue
		}
		first := kept[i].PersistentVolumeClaim
		remount(pod, kept[i].Name, kept[i].Name, first.ReadOnly)
		remount(pod, volume.Name, kept[i].Name, claim.ReadOnly)
		first.ReadOnly = first.ReadOnly && claim.ReadOnly
	}
	pod.Volumes = kept
}

// remount moves the mounts of one volume to another.
func remount(pod *corev1.PodSpec, from, to string, readOnly bool) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for i := range container.VolumeMounts {
			if mount := &container.VolumeMounts[i]; mount.Name == from {
				mount.Name, mount.ReadOnly = to, mount.ReadOnly || readOnly
			}
		}
	}
}

// mountsOf lists the mounts of the pulumi container, and says for each whether the files that are written there outlive the pod.
func mountsOf(pod *corev1.PodSpec) (mounts []protocol.Mount) {
	for _, mount := range findContainer(pod.Containers, v1.PulumiContainer).VolumeMounts {
		i := slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		lasts := i >= 0 && outlivesPod(pod.Volumes[i].VolumeSource)
		if propagation := mount.MountPropagation; propagation != nil && *propagation != corev1.MountPropagationNone {
			lasts = true // propagation suggests that a sidecar mounts a bucket or a network share there
		}
		perPod := isShare(mount) || strings.Contains(mount.SubPathExpr, "$("+protocol.EnvPod+")")
		mounts = append(mounts, protocol.Mount{Path: mount.MountPath, Lasts: lasts && !perPod})
	}
	return mounts
}

func outlivesPod(source corev1.VolumeSource) bool {
	ofThePod := source.EmptyDir != nil || source.Ephemeral != nil || source == corev1.VolumeSource{}
	fromTheAPI := source.Secret != nil || source.ConfigMap != nil || source.Projected != nil || source.DownwardAPI != nil
	return !ofThePod && !fromTheAPI
}
