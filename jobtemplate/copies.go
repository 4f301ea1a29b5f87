package jobtemplate

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/refs"
)

// Object is any Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Copy returns the copy of a deleted Secret or ConfigMap that is kept for a Stack's destroy. It has none of the original's
// labels and annotations, by which a GitOps tool would take it for its own and prune it.
func Copy(stack *v1.Stack, original Object) Object {
	meta := stackMeta(stack, stack.CopyName(original.GetName()), v1.ComponentCopy)
	meta.Annotations[v1.AnnotationCopyOf] = original.GetName()
	meta.Annotations[v1.AnnotationCopyOfUID] = string(original.GetUID())
	if configMap, isConfigMap := original.(*corev1.ConfigMap); isConfigMap {
		return &corev1.ConfigMap{ObjectMeta: meta, Data: configMap.Data, BinaryData: configMap.BinaryData}
	}
	secret := original.(*corev1.Secret)
	theCopy := &corev1.Secret{ObjectMeta: meta, Data: secret.Data}
	// The kubelet pulls images only with a Secret of these types. Other types have controllers that would act on the copy.
	if secret.Type == corev1.SecretTypeDockerConfigJson || secret.Type == corev1.SecretTypeDockercfg {
		theCopy.Type = secret.Type
	}
	return theCopy
}

// useCopies makes a Job's pod use the copies of the objects that have been deleted, and notes on the Job which those are.
func useCopies(job *batchv1.Job, stack *v1.Stack, copied []v1.Need) {
	if len(copied) == 0 {
		return
	}
	job.Annotations[v1.AnnotationCopies] = refs.Describe(copied)
	job.Spec.Template = *job.Spec.Template.DeepCopy() // the pod shares its variables with the Stack and the operator's defaults
	for _, field := range collect(stack, &job.Spec.Template.Spec).names {
		if slices.Contains(copied, v1.Need{Kind: field.kind, Name: *field.name}) {
			*field.name = stack.CopyName(*field.name)
		}
	}
}
