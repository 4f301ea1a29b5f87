package stack

import (
	"context"
	"slices"
	"time"

	"github.com/stackjob/stackjob/internal/cache"
	"github.com/stackjob/stackjob/internal/kube"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// warningDelay is how long a Job or a pod may take to start before the operator searches its Events for the cause.
const warningDelay = 2 * time.Second

// madeFor reports whether an object was made for this Stack, and does not just have one of its names.
func madeFor(stack *v1.Stack, object metav1.Object) bool {
	return object.GetLabels()[v1.LabelStackUID] == string(stack.UID)
}

// findOurs reads one of the objects that were made for the Stack. The cache may lag, so if the cache lacks
// the object, it asks the API server.
func (r *Reconciler) findOurs(ctx context.Context, seen *observation, name string, object client.Object) (bool, error) {
	found, err := kube.Find(ctx, r.cache, seen.named(name), object)
	if err == nil && !found {
		found, err = kube.Find(ctx, r.api, seen.named(name), object)
	}
	return found && madeFor(seen.Stack, object), err
}

// observeNewestRun finds the Stack's newest logbook. If the status does not know of that run, the status was lost or restored.
func (r *Reconciler) observeNewestRun(ctx context.Context, seen *observation) error {
	logbooks := kube.MetadataList(kube.ConfigMap)
	err := r.cache.List(ctx, logbooks, client.InNamespace(seen.Stack.Namespace), cache.ByOwner.Is(seen.Stack.Name))
	for _, logbook := range logbooks.Items {
		if madeFor(seen.Stack, &logbook) && v1.RunSequence(logbook.Name) > v1.RunSequence(seen.NewestRun.Name) {
			seen.NewestRun = logbook.ObjectMeta
		}
	}
	return err
}

// observeRun reads the objects of the current run. It reads the logbook after the pods, so that a pod which has ended is never paired
// with a logbook from before its report.
func (r *Reconciler) observeRun(ctx context.Context, seen *observation) error {
	current, run := decide.StackjobRun(&seen.Stack.Status), &seen.Run
	if current == nil {
		return nil
	}
	if refusal := seen.notes.refusal; refusal != nil && refusal.Run == current.Name {
		run.Refusal = refusal
	}
	job := &batchv1.Job{}
	if found, err := r.findOurs(ctx, seen, current.Name, job); err != nil {
		return err
	} else if found {
		run.Job = job
	}
	if err := r.observePodsAndLogbook(ctx, seen, false); err != nil {
		return err
	}

	claim := current.Claim
	if claim == nil {
		claim = run.Logbook.Claim
	}
	claimer := func() int {
		return slices.IndexFunc(run.Pods, func(pod corev1.Pod) bool { return claim != nil && pod.Name == claim.Pod })
	}
	// In these cases the rules would conclude something from a missing pod, so the API server is asked in case the cache lags.
	claimerMissing := claim != nil && claimer() < 0
	logbookMissing := run.Job != nil && !run.HasLogbook
	finishedWithoutPod := run.Job != nil && len(run.Pods) == 0 && pods.JobFinished(job)
	if claimerMissing || logbookMissing || finishedWithoutPod {
		if err := r.observePodsAndLogbook(ctx, seen, true); err != nil {
			return err
		}
	}
	if claim == nil {
		return r.observeStart(ctx, seen)
	}
	if result := run.Logbook.Result; result != nil && !result.Unclean {
		return nil
	}
	if i := claimer(); i < 0 || pods.Unready(&run.Pods[i]) || pods.Finished(&run.Pods[i]) {
		return r.observeNode(ctx, seen, claim.Node)
	}
	return nil
}

func (r *Reconciler) observePodsAndLogbook(ctx context.Context, seen *observation, live bool) error {
	stack, name := seen.Stack, seen.Stack.Status.CurrentUpdate.Name
	reader, options := r.cache, []client.ListOption{cache.ByOwner.Is(stack.Name)}
	if live {
		reader, options = r.api, nil
	}
	ofRun := client.MatchingLabels{v1.LabelRun: name, v1.LabelStackUID: string(stack.UID)}
	var list corev1.PodList
	if err := reader.List(ctx, &list, append(options, client.InNamespace(stack.Namespace), ofRun)...); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	seen.Run.Pods = list.Items

	cm := &corev1.ConfigMap{}
	found, err := kube.Find(ctx, r.api, seen.named(name), cm)
	seen.logbook, seen.Run.Logbook = nil, protocol.Logbook{}
	seen.Run.HasLogbook = found && madeFor(stack, cm)
	if seen.Run.HasLogbook {
		seen.logbook, seen.Run.Logbook = cm, protocol.ReadLogbook(cm)
	}
	return err
}

// observeStart looks for causes of a failed start that show in neither the Job nor the pod: a deleted Role, or a Warning Event.
func (r *Reconciler) observeStart(ctx context.Context, seen *observation) error {
	run := &seen.Run
	if run.Job == nil || run.Logbook.Result != nil {
		return nil
	}
	found, err := r.findOurs(ctx, seen, run.Job.Name, &rbacv1.Role{})
	if err != nil {
		return err
	}
	run.CredentialLost = !found
	var subject metav1.Object = run.Job
	if len(run.Pods) > 0 {
		pod := &run.Pods[len(run.Pods)-1]
		if slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil }) {
			return nil // a container has started, so the pod's sandbox and volumes are in order
		}
		subject = pod
	}
	if r.clock.Since(subject.GetCreationTimestamp().Time) < warningDelay {
		return nil
	}
	var warnings corev1.EventList
	if err := r.api.List(ctx, &warnings, client.InNamespace(seen.Stack.Namespace),
		client.MatchingFields{"involvedObject.uid": string(subject.GetUID()), "type": corev1.EventTypeWarning}); err != nil {
		return err
	}
	var latest time.Time
	for _, event := range warnings.Items {
		// The pod's own condition says why it is not scheduled.
		if event.Reason != "FailedScheduling" && !event.LastTimestamp.Time.Before(latest) {
			run.Warning, latest = protocol.Line(event.Message, protocol.MaxMessageBytes), event.LastTimestamp.Time
		}
	}
	return nil
}

func (r *Reconciler) observeNode(ctx context.Context, seen *observation, name string) error {
	// The name comes from the logbook, which the user's program can write to, so an invalid name is ignored.
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil
	}
	var node corev1.Node
	if _, err := kube.Find(ctx, r.api, types.NamespacedName{Name: name}, &node); err != nil {
		return err
	}
	seen.Run.Node = decide.HealthOfNode(&node)
	return nil
}
