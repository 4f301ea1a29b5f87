package hold_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/hold"
)

var _ = DescribeTable("The pod of a run, when the claim old has been deleted,",
	func(claim string, phase corev1.PodPhase, live string, wantDeleted, wantMore bool) {
		mounted := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
		pod := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "run", Labels: map[string]string{v1.LabelLive: live}},
			Spec:       corev1.PodSpec{Volumes: []corev1.Volume{{Name: "share"}, {Name: "state", VolumeSource: mounted}}},
			Status:     corev1.PodStatus{Phase: phase},
		}
		names, moreToCome := hold.PodsInTheWay([]corev1.Pod{pod}, []string{"old"})
		if wantDeleted {
			Expect(names).To(ConsistOf("run"))
		} else {
			Expect(names).To(BeEmpty())
		}
		Expect(moreToCome).To(Equal(wantMore))
	},
	Entry("is deleted if its run is over", "old", corev1.PodSucceeded, "", true, false),
	Entry("stays if it mounts another claim", "new", corev1.PodSucceeded, "", false, false),
	Entry("stays while it runs", "old", corev1.PodRunning, "", false, true),
	Entry("stays until its outcome is recorded", "old", corev1.PodFailed, "true", false, true),
)
