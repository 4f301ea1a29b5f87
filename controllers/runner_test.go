package controllers_test

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// playedRun is a Job's pod. It knows only what its Secret says, and reports with the token in it.
type playedRun struct {
	job     *batchv1.Job
	pod     *corev1.Pod
	request *protocol.Request
	api     client.Client
	result  *protocol.Result
	// steps are still to come. Each reports whether it is done.
	steps []func(*playedRun) bool
}

// play takes each Job one step on.
func (w *world) play() {
	var jobs batchv1.JobList
	Expect(kube.List(context.Background(), &jobs, client.InNamespace(w.namespace))).To(Succeed())
	for _, job := range jobs.Items {
		if w.runs[job.UID] == nil {
			w.runs[job.UID] = &playedRun{steps: []func(*playedRun) bool{w.startPod, w.claim, w.report, w.endPod}}
		}
		if run := w.runs[job.UID]; len(run.steps) > 0 {
			if run.job = &job; run.steps[0](run) {
				run.steps = run.steps[1:]
			}
		}
	}
}

func (w *world) startPod(run *playedRun) bool {
	template := run.job.Spec.Template
	run.pod = &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	run.pod.Namespace, run.pod.GenerateName, run.pod.Spec.NodeName = w.namespace, run.job.Name+"-", "node"
	run.pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(run.job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	create(run.pod)
	run.setPodStatus(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})

	secret := &corev1.Secret{ObjectMeta: w.named(run.job.Name)}
	Expect(reread(secret)).To(BeTrue(), "a Job was created before its Secret")
	var err error
	run.request, err = protocol.Unpack[protocol.Request](secret.Data[protocol.RequestKey])
	Expect(err).NotTo(HaveOccurred())
	credential := rest.AnonymousClientConfig(cluster)
	credential.BearerToken = string(secret.Data[protocol.TokenKey])
	run.api, err = client.New(credential, client.Options{Scheme: kube.Scheme(), Mapper: kube.RESTMapper()})
	Expect(err).NotTo(HaveOccurred())
	return true
}

func (w *world) claim(run *playedRun) bool {
	done := w.editLogbook(run, func(cm *corev1.ConfigMap) {
		Expect(protocol.ReadLogbook(cm).Open()).To(BeTrue(), "run %s was withdrawn or has run before", run.job.Name)
		protocol.WriteClaim(cm, v1.Claim{Holder: v1.Holder{Pod: run.pod.Name, Node: "node"}, State: v1.State{ID: "state", Stack: "dev"}})
	})
	if !done {
		return false
	}
	stack := run.job.Annotations[v1.AnnotationStack]
	for _, other := range w.runs {
		Expect(other.result != nil && len(other.steps) > 1 && other.job.Annotations[v1.AnnotationStack] == stack).To(BeFalse(), "two operations at once")
	}
	w.begun = append(w.begun, fmt.Sprintf("%s %s %d", stack, run.request.Operation, run.request.Generation))
	run.result = &protocol.Result{Header: protocol.Current, Operation: run.request.Operation, Outcome: v1.OutcomeSucceeded, Touched: true}
	run.result.After = w.stateAfter
	if w.failNext {
		w.failNext, run.result.Outcome, run.result.Reason = false, v1.OutcomeFailed, v1.ReasonUpdateFailed
	}
	return true
}

func (w *world) report(run *playedRun) bool {
	return !w.holding && w.editLogbook(run, func(cm *corev1.ConfigMap) {
		protocol.WriteReport(cm, protocol.Report{Result: run.result, Outputs: `{"url":"shop.example","password":"[secret]"}`})
	})
}

// editLogbook reports false while the API server has not caught up with the run's Role.
func (w *world) editLogbook(run *playedRun, edit func(*corev1.ConfigMap)) bool {
	cm := &corev1.ConfigMap{}
	err := run.api.Get(context.Background(), client.ObjectKeyFromObject(run.job), cm)
	if err == nil {
		edit(cm)
		w.garble(cm)
		err = run.api.Update(context.Background(), cm)
	}
	Expect(err).To(Or(Succeed(), MatchError(apierrors.IsForbidden, "forbidden"), MatchError(apierrors.IsConflict, "a conflict")))
	return err == nil
}

func (w *world) endPod(run *playedRun) bool {
	if w.lingering {
		return false
	}
	now, before := metav1.Now(), run.job.DeepCopy()
	phase, conditions := corev1.PodFailed, []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	if run.job.Status.StartTime = &now; run.result.Succeeded() {
		phase, conditions = corev1.PodSucceeded, []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
		if run.job.Status.CompletionTime = &now; serverVersion.Minor == "30" { // it refuses the condition that later ones require
			conditions = conditions[1:]
		}
	}
	run.setPodStatus(phase, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: now}})
	for _, condition := range conditions {
		run.job.Status.Conditions = append(run.job.Status.Conditions, batchv1.JobCondition{Type: condition, Status: corev1.ConditionTrue})
	}
	Expect(client.IgnoreNotFound(kube.Status().Patch(context.Background(), run.job, client.MergeFrom(before)))).To(Succeed())
	return true
}

func (r *playedRun) setPodStatus(phase corev1.PodPhase, state corev1.ContainerState) {
	before := r.pod.DeepCopy()
	r.pod.Status.Phase, r.pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: v1.PulumiContainer, State: state}}
	Expect(kube.Status().Patch(context.Background(), r.pod, client.MergeFrom(before))).To(Succeed())
}
