package e2e_test

import (
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/e2e/harness"
	"github.com/stackjob/stackjob/internal/protocol"
)

// until repeats a look at one object until it succeeds. It waits for a change in between, which spares the API server most of the suite's requests.
func (w *world) until(kind client.ObjectList, name string, look func() error) {
	GinkgoHelper()
	changes := value(cluster.Client.Watch(w.ctx, kind, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: harness.AnyVersion}},
		client.InNamespace(w.Name), client.MatchingFields{metav1.ObjectNameField: name}))
	defer changes.Stop()
	var pause time.Duration
	Eventually(w.ctx, func() error {
		select {
		case <-changes.ResultChan():
		case <-time.After(pause):
		}
		pause = 3 * time.Second
		return look()
	}).WithPolling(50 * time.Millisecond).Should(Succeed())
}

// await waits until the operator has seen the Stack as it is, and done holds. Every status on
// the way has to be one that kstatus reads rightly.
func (w *world) await(name, what string, done func(*v1.Stack) bool) *v1.Stack {
	GinkgoHelper()
	var stack *v1.Stack
	w.until(&v1.StackList{}, name, func() (err error) {
		if stack, err = find[v1.Stack](w, name); err != nil {
			return err
		}
		if err := checkStatus(stack); err != nil {
			return StopTrying("the status is inconsistent").Wrap(err)
		}
		if stack.Status.ObservedGeneration != stack.Generation || stack.Status.ObservedReconcileRequest != stack.Request() || !done(stack) {
			return plainError(fmt.Sprintf("the Stack %s is not %s: %s", name, what, message(stack)))
		}
		return nil
	})
	return stack
}

// plainError is printed by Gomega as its text alone.
type plainError string

func (e plainError) Error() string { return string(e) }

func checkStatus(stack *v1.Stack) error {
	conditions := stack.Status.Conditions
	for _, condition := range conditions {
		if condition.ObservedGeneration != stack.Status.ObservedGeneration && stack.Status.Sequence > 0 {
			return fmt.Errorf("the condition %s is of generation %d", condition.Type, condition.ObservedGeneration)
		}
	}
	is := func(condition string) bool { return meta.IsStatusConditionTrue(conditions, condition) }
	want := status.InProgressStatus
	switch {
	case is(v1.ConditionReconciling) && is(v1.ConditionStalled), is(v1.ConditionReady) && (is(v1.ConditionReconciling) || is(v1.ConditionStalled)):
		return errors.New("more than one of Ready, Reconciling and Stalled is true")
	case stack.Deleting():
		want = status.TerminatingStatus
	case stack.Status.ObservedGeneration != stack.Generation:
	case is(v1.ConditionStalled):
		want = status.FailedStatus
	case is(v1.ConditionReady):
		want = status.CurrentStatus
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stack)
	if err != nil {
		return err
	}
	got, err := status.Compute(&unstructured.Unstructured{Object: object})
	if err == nil && got.Status != want {
		err = fmt.Errorf("kstatus reads %s, not %s", got.Status, want)
	}
	return err
}

// message is what the Stack says of itself.
func message(stack *v1.Stack) string {
	if ready := meta.FindStatusCondition(stack.Status.Conditions, v1.ConditionReady); ready != nil {
		return ready.Message
	}
	return ""
}

// ready waits until the Stack has settled with success.
func (w *world) ready(name string) *v1.Stack {
	GinkgoHelper()
	return w.readyAfter(name, "")
}

// readyAfter is for a change that the Stack's generation does not show: it waits for a run other than the given one.
func (w *world) readyAfter(name, run string) *v1.Stack {
	GinkgoHelper()
	return w.await(name, "Ready", func(stack *v1.Stack) bool {
		settled := stack.Status.Settled
		return settled != nil && settled.Outcome == v1.OutcomeSucceeded && settled.Run != run &&
			meta.IsStatusConditionTrue(stack.Status.Conditions, v1.ConditionReady)
	})
}

// condition waits for a condition with a reason, and returns its message.
func (w *world) condition(name, conditionType, reason string) string {
	GinkgoHelper()
	var found *metav1.Condition
	w.await(name, conditionType+"/"+reason, func(stack *v1.Stack) bool {
		found = meta.FindStatusCondition(stack.Status.Conditions, conditionType)
		return found != nil && found.Reason == reason
	})
	return found.Message
}

func (w *world) stalled(name, reason string) string {
	GinkgoHelper()
	return w.condition(name, v1.ConditionStalled, reason)
}

func (w *world) waiting(name, reason string) string {
	GinkgoHelper()
	return w.condition(name, v1.ConditionReconciling, reason)
}

// currentRun waits until the Stack has a run, and returns its name.
func (w *world) currentRun(name string) string {
	GinkgoHelper()
	return w.await(name, "running", func(stack *v1.Stack) bool { return stack.Status.CurrentUpdate != nil }).Status.CurrentUpdate.Name
}

// gone waits until the Stack no longer exists.
func (w *world) gone(name string) {
	GinkgoHelper()
	w.until(&v1.StackList{}, name, func() error {
		stack, err := find[v1.Stack](w, name)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(err, plainError(fmt.Sprintf("the Stack %s is still there: %s", name, message(stack))))
	})
}

// jobEnd waits until a Job has ended, and says how.
func (w *world) jobEnd(run string) (end batchv1.JobConditionType) {
	GinkgoHelper()
	w.until(&batchv1.JobList{}, run, func() error {
		job, err := find[batchv1.Job](w, run)
		for _, condition := range job.Status.Conditions {
			if (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) && condition.Status == corev1.ConditionTrue {
				end = condition.Type
				return nil
			}
		}
		return errors.Join(err, plainError("the Job "+run+" has not ended"))
	})
	return end
}

// result waits until a run's ConfigMap has a result.
func (w *world) result(run string) (result *protocol.Result) {
	GinkgoHelper()
	w.until(&corev1.ConfigMapList{}, run, func() error {
		cm, err := find[corev1.ConfigMap](w, run)
		if err == nil {
			result, err = protocol.ParseResult(cm.Data[protocol.KeyResult])
		}
		if err != nil {
			return fmt.Errorf("the run %s has no result: %w", run, err)
		}
		return nil
	})
	return result
}

// jobs names the Jobs of a Stack.
func (w *world) jobs(stack string) (names []string) {
	GinkgoHelper()
	var jobs batchv1.JobList
	must(w.Client.List(w.ctx, &jobs, client.MatchingLabels{v1.LabelStackName: v1.LabelValue(stack)}))
	for _, job := range jobs.Items {
		names = append(names, job.Name)
	}
	return names
}

// pods lists the pods of a run.
func (w *world) pods(run string) []corev1.Pod {
	GinkgoHelper()
	var pods corev1.PodList
	must(w.Client.List(w.ctx, &pods, client.MatchingLabels{v1.LabelRun: run}))
	return pods.Items
}

// events lists the Events of a Stack, as "Reason: message".
func (w *world) events(stack string) (lines []string) {
	GinkgoHelper()
	var events corev1.EventList
	must(w.Client.List(w.ctx, &events, client.MatchingFields{"involvedObject.name": stack, "involvedObject.kind": "Stack"}))
	for _, event := range events.Items {
		lines = append(lines, event.Reason+": "+event.Message)
	}
	return lines
}
