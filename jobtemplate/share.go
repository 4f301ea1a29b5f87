package jobtemplate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var shareMount = corev1.VolumeMount{Name: v1.ShareVolume, MountPath: protocol.ShareDir}

func isShare(mount corev1.VolumeMount) bool { return mount.MountPath == protocol.ShareDir }

// finishShare is for a pod template that replaces the emptyDir at /share with another volume.
// It makes sure that the pod still gets an empty directory there, to which it can write.
func finishShare(pod *corev1.PodSpec, stack *v1.Stack, run string) {
	i := slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == v1.ShareVolume })
	if i < 0 {
		return
	}
	share := pod.Volumes[i].VolumeSource
	// A strategic merge leaves our emptyDir beside the user's volume source, and a volume may have only one.
	share.EmptyDir = nil
	if share == (corev1.VolumeSource{}) {
		return
	}
	pod.Volumes[i].VolumeSource = share
	// A new file system belongs to root, so the pod's user needs fsGroup to write to it.
	if context := pod.SecurityContext; context != nil && context.FSGroup == nil && context.RunAsGroup != nil {
		context.FSGroup, context.FSGroupChangePolicy = context.RunAsGroup, new(corev1.FSGroupChangeOnRootMismatch)
	}
	if share.Ephemeral == nil {
		divideShare(pod, "stackjob/"+string(stack.UID), run)
	}
}

// divideShare gives each pod a new directory on a /share volume that outlives the pod. The fetch container also mounts the directories of
// the Stack's other pods, so that it can remove what a killed pod left behind. A mount that already has a subPath is not changed.
func divideShare(pod *corev1.PodSpec, stackDir, run string) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			container := &containers[i]
			for j, mount := range container.VolumeMounts {
				if mount.Name == v1.ShareVolume && mount.SubPath+mount.SubPathExpr == "" {
					container.VolumeMounts[j].SubPathExpr = stackDir + "/" + run + "/$(" + protocol.EnvPod + ")"
					container.Env = mergeEnv(whereabouts()[:1], container.Env)
				}
			}
		}
	}
	fetch := &pod.InitContainers[0]
	fetch.VolumeMounts = append(fetch.VolumeMounts, corev1.VolumeMount{
		Name: v1.ShareVolume, MountPath: protocol.RunsDir, SubPath: stackDir,
	})
}
