// Package jobtemplate builds the Job of a run and the objects that go with it. It is pure: the
// same Stack and run give the same objects.
package jobtemplate

import (
	"cmp"
	"maps"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Options are the operator's settings for every Job.
type Options struct {
	// RunnerImage holds the stackjob binary.
	RunnerImage      string
	RunnerPullPolicy corev1.PullPolicy
	// Defaults is the content of --workspace-defaults. Each Stack's workspaceTemplate.spec overrides it.
	Defaults v1.WorkspaceSpec
	// CacheByDefault gives `cache: {}` to each Stack that installs packages and has no spec.cache.
	CacheByDefault bool
}

// DestroyRecordTTL is how long the Job and ConfigMap of a destroy outlive their Stack.
const DestroyRecordTTL = time.Hour

// Job returns the Job of a run.
func Job(stack *v1.Stack, run *v1.CurrentUpdate, options Options) (*batchv1.Job, error) {
	pod, err := podTemplate(stack, run.Name, options)
	if err != nil {
		return nil, err
	}
	ours := liveMeta(stack, run)
	pod.Labels, pod.Annotations = merged(pod.Labels, ours.Labels), merged(pod.Annotations, ours.Annotations)
	pod.Annotations = merged(disruptionAnnotations(stack, run), pod.Annotations)
	pod.Finalizers = []string{v1.OutcomeFinalizer}

	job := &batchv1.Job{
		ObjectMeta: ours,
		Spec: batchv1.JobSpec{
			// A retry is a new Job, which the controller starts when it knows that it is safe.
			BackoffLimit: ptr.To[int32](0),
			// By default a Job fails the moment that its pod is deleted, however the pod then ends.
			PodReplacementPolicy: ptr.To(batchv1.Failed),
			Template:             *pod,
		},
	}
	job.Finalizers = []string{v1.OutcomeFinalizer}
	update := cmp.Or(stack.Spec.UpdateTemplate, &v1.UpdateTemplate{})
	workspace := cmp.Or(stack.Spec.WorkspaceTemplate, &v1.WorkspaceTemplate{})
	for _, extra := range []*v1.Metadata{update.Metadata, workspace.Metadata} { // the operator's own labels and annotations win
		if extra != nil {
			job.Labels, job.Annotations = merged(extra.Labels, job.Labels), merged(extra.Annotations, job.Annotations)
		}
	}
	if ttl := stack.Spec.Update().TTLAfterCompleted.Value(); ttl > 0 && protocol.KindOf(run).Keep != protocol.KeepBeyondStack {
		job.Spec.TTLSecondsAfterFinished = ptr.To(int32(min(ttl.Seconds(), 1<<30)))
	}
	return job, nil
}

// disruptionAnnotations returns the pod annotations that tell node autoscalers to wait for an update or a destroy. For a run that may be
// interrupted, such as a preview or any run under onEviction: Cancel, they allow the node to be removed.
func disruptionAnnotations(stack *v1.Stack, run *v1.CurrentUpdate) map[string]string {
	const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	if stack.Spec.OnEviction == v1.EvictionCancel || protocol.KindOf(run).Stop >= protocol.StopWithPod {
		// By default, the cluster autoscaler does not remove a node whose pod has an emptyDir.
		return map[string]string{safeToEvict: "true"}
	}
	return map[string]string{safeToEvict: "false", "karpenter.sh/do-not-disrupt": "true"}
}

// stackMeta is the metadata of any object that is made for a Stack. The Stack is never the only owner:
// a foreground deletion of the Stack would then remove the object while a run or a destroy needs it.
func stackMeta(stack *v1.Stack, name, component string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: stack.Namespace,
		Labels: map[string]string{
			"app.kubernetes.io/managed-by": "stackjob",
			v1.LabelStackName:              v1.LabelValue(stack.Name),
			v1.LabelStackUID:               string(stack.UID),
			v1.LabelComponent:              component,
		},
		Annotations: map[string]string{v1.AnnotationStack: stack.Name},
	}
}

func runMeta(stack *v1.Stack, run *v1.CurrentUpdate) metav1.ObjectMeta {
	meta := stackMeta(stack, run.Name, v1.ComponentRun)
	maps.Copy(meta.Labels, map[string]string{
		v1.LabelRun:        run.Name,
		v1.LabelOperation:  string(protocol.KindOf(run).Label(run.Type)),
		v1.LabelPurpose:    string(run.Purpose),
		v1.LabelGeneration: strconv.FormatInt(run.Generation, 10),
		v1.LabelRequest:    v1.LabelValue(run.ReconcileRequest),
		v1.LabelRevision:   v1.LabelValue(run.Commit),
	})
	return meta
}

func liveMeta(stack *v1.Stack, run *v1.CurrentUpdate) metav1.ObjectMeta {
	meta := runMeta(stack, run)
	meta.Labels[v1.LabelLive] = "true"
	return meta
}

// merged returns a new map with the entries of both maps. For a key that both have, the value in over wins.
func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}
