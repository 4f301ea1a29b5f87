package stack

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/notices"
	"github.com/stackjob/stackjob/internal/notify"
	"github.com/stackjob/stackjob/internal/refs"
)

// observation is the snapshot that package decide gets, together with what the controller needs to act on the decision.
type observation struct {
	decide.Snapshot
	stored *storedStack
	notes  *notes
	// watch wakes the Stack when any object that this pass has read changes.
	watch     *subscription
	objects   refs.Objects
	source    resolvedSource
	receivers []notify.Receiver
	// logbook is the ConfigMap of the current run as this pass read it, or nil.
	logbook *corev1.ConfigMap
}

func (o *observation) key() types.NamespacedName { return client.ObjectKeyFromObject(o.Stack) }

// named is the key of an object in the Stack's namespace.
func (o *observation) named(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: o.Stack.Namespace, Name: name}
}

// mayGoUnrecorded reports whether a deleted Stack's finalizer may be removed although its status cannot be written. That is so if the Stack
// is abandoned, or has no run whose result would be lost.
func (o *observation) mayGoUnrecorded(decision decide.Decision) bool {
	return decision.Action == decide.RemoveFinalizer && (o.Abandoned() || o.Stack.Status.CurrentUpdate == nil)
}

// observe puts the finalizer on the Stack, and reads everything that the decision depends on. After an error, or if the status cannot be
// read, it returns an observation with only the Stack, whether the operator is paused, and whether the Stack CRD is being deleted. A
// partial observation could mislead a rule.
func (r *Reconciler) observe(ctx context.Context, stack *storedStack, notes *notes) (*observation, error) {
	bare := &observation{Snapshot: decide.Snapshot{Stack: stack.Stack, Paused: r.Paused}, stored: stack, notes: notes}
	err := r.observeUninstall(ctx, bare)
	if err == nil {
		err = r.completeMetadata(ctx, stack)
	}
	if err == nil && len(stack.unread.Touching("status")) == 0 {
		whole := *bare
		if err = r.observeAll(ctx, &whole); err == nil {
			return &whole, nil
		}
	}
	r.keepLookupDue(stack.Stack)
	return bare, err
}

func (r *Reconciler) observeAll(ctx context.Context, seen *observation) error {
	seen.watch = r.tracker.begin(seen.key())
	for _, look := range []func(context.Context, *observation) error{
		r.observeNewestRun,
		r.observeRun,
		r.observeCacheClaim,
		r.observeStackOps,
		r.observeInputs,
		r.observePrerequisites,
		r.observeDependents,
		r.observeSharers,
		r.observeNewcomers,
		r.observeUpstream,
		r.observeGates,
		r.observeForge,
		r.observeNotices,
		r.writeExports, // the one write that comes before the status
	} {
		if err := look(ctx, seen); err != nil {
			return err
		}
	}
	seen.watch.commit()
	return nil
}

func (r *Reconciler) observeForge(ctx context.Context, seen *observation) (err error) {
	seen.Forge, err = r.forges.Observe(ctx, seen.Stack, seen.Source, seen.logbook)
	if commits, needed := decide.CommitsToCheck(seen.Snapshot, r.clock.Now()); needed {
		seen.Forge.Checks = r.forges.Checks(seen.Stack, commits)
	}
	return err
}

// observeNotices reads the Secrets of the receivers in spec.notify, and adds them to Inputs.Needs. It then hands the notices in the stored
// status to the sender, which starts to deliver them, and learns how far their delivery has come.
func (r *Reconciler) observeNotices(ctx context.Context, seen *observation) error {
	for _, notification := range seen.Stack.Spec.Notify {
		var secret corev1.Secret
		if refs.ValidateName(nil, notification.SecretName) == nil {
			// The receiver's Secret is kept like those that the destroy needs,
			// or nobody would be told that the destroy waits or has failed.
			need := v1.Need{Kind: refs.Secret, Name: notification.SecretName}
			found, err := r.findNeeded(ctx, seen, need, &secret)
			if err != nil {
				return err
			}
			if !found {
				secret = corev1.Secret{}
			}
			if seen.Inputs.Needs != nil && !slices.Contains(seen.Inputs.Needs, need) {
				seen.Inputs.Needs = append(seen.Inputs.Needs, need)
			}
		}
		receiver := notify.Receiver{Notification: notification, URL: kube.SecretText(&secret, "url"), Key: kube.SecretText(&secret, "key")}
		seen.receivers = append(seen.receivers, receiver)
	}
	seen.Deliveries = notices.Deliveries(r.sender.Offer(seen.Stack, seen.receivers))
	return nil
}

// observeUpstream reads the Update that the Pulumi Kubernetes Operator has left in status.currentUpdate, if there is one.
func (r *Reconciler) observeUpstream(ctx context.Context, seen *observation) error {
	run := seen.Stack.Status.CurrentUpdate
	if run == nil || decide.StackjobRun(&seen.Stack.Status) != nil || run.Name == "" {
		return nil
	}
	type update struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	object := kube.Unstructured(schema.GroupVersionKind{Group: "auto.pulumi.com", Version: "v1alpha1", Kind: "Update"})
	err := r.api.Get(ctx, seen.named(run.Name), object)
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	read, _ := lenient.Decode[update](object.Object) // an Update counts as busy unless it is seen to be complete
	seen.UpstreamBusy = object.GetDeletionTimestamp() == nil && !meta.IsStatusConditionTrue(read.Status.Conditions, "Complete")
	return err
}

// observeUninstall finds out whether the Stack is being deleted only because the Stack CRD is. In that case nothing is destroyed. It asks
// the API server and not the cache, since a destroy that is started by mistake cannot be undone.
func (r *Reconciler) observeUninstall(ctx context.Context, seen *observation) error {
	if !seen.Stack.Deleting() {
		return nil
	}
	crd := kube.Metadata(kube.CRD)
	if err := r.api.Get(ctx, types.NamespacedName{Name: "stacks." + v1.GroupVersion.Group}, crd); err != nil {
		return fmt.Errorf("checking whether the Stack CRD is being deleted: %w", err)
	}
	seen.Uninstalling = crd.DeletionTimestamp != nil
	return nil
}
