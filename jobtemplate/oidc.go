package jobtemplate

import (
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	identityVolume = "stackjob-identity"
	// identitySeconds is the lifetime of the token for Pulumi Cloud. It is long because the kubelet may not rotate the token of a
	// terminating pod, and such a pod still has to renew its login.
	identitySeconds = 24 * 60 * 60
)

// mountIdentity gives the pulumi container a token of the pod's ServiceAccount that only Pulumi Cloud accepts.
func mountIdentity(pod *corev1.PodSpec, oidc *v1.OIDC) {
	if oidc == nil {
		return
	}
	token := &corev1.ServiceAccountTokenProjection{
		Audience: oidc.Audience(), ExpirationSeconds: ptr.To[int64](identitySeconds), Path: path.Base(protocol.IdentityFile),
	}
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: identityVolume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
	main := findContainer(pod.Containers, v1.PulumiContainer)
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{
		Name: identityVolume, MountPath: path.Dir(protocol.IdentityFile), ReadOnly: true,
	})
}
