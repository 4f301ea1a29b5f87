package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
)

// act carries out a decision whose status has been written, and then sweeps. Every action can be repeated.
func (r *Reconciler) act(ctx context.Context, seen *observation, decision decide.Decision) (time.Duration, error) {
	stackOpsErr := r.recordStackOps(ctx, seen.Stack, seen.StackOperations, decision.StackOperations)
	if decision.Action == decide.RemoveFinalizer {
		// The Stack goes even if the status of a StackOperation could not be written. The next pass tries that write again.
		err := r.removeFinalizer(ctx, seen)
		seen.notes.track(acting, err, r.clock.Now())
		return decision.Wake, errors.Join(stackOpsErr, err)
	}

	// The run of a StackOperation is launched only after the StackOperation's status names that run. Otherwise the
	// StackOperation could run twice after a restore.
	actErr := stackOpsErr
	if stackOpsErr == nil || !launchesStackOp(decision) {
		actErr = firstError(r.carryOut(ctx, seen, decision), stackOpsErr)
	}
	seen.notes.track(acting, actErr, r.clock.Now())

	wake, sweepErr := r.sweep(ctx, seen.key(), seen.Stack, decision.WantsSlot != protocol.NotWaiting)
	sweepErr = firstError(sweepErr, r.annotateStates(ctx, seen.stored))
	seen.notes.track(sweeping, sweepErr, r.clock.Now())
	return sooner(wake, decision.Wake), errors.Join(actErr, sweepErr)
}

func launchesStackOp(decision decide.Decision) bool {
	return decision.Action == decide.Launch && protocol.KindOf(decision.Status.CurrentUpdate).For == protocol.ForStackOperation
}

func (r *Reconciler) carryOut(ctx context.Context, seen *observation, decision decide.Decision) error {
	for _, name := range slices.Sorted(maps.Keys(decision.Requests)) {
		if err := r.request(ctx, seen.named(name), decision.Requests[name]); err != nil {
			return fmt.Errorf("asking the prerequisite %s to run again: %w", name, err)
		}
	}
	switch decision.Action {
	case decide.Launch:
		if err := r.reclaimOutputs(ctx, seen); err != nil {
			return fmt.Errorf("taking over the outputs Secret: %w", err)
		}
		return r.launch(ctx, seen)
	case decide.WriteResult:
		// This update fails if a pod has claimed the run, or reported, since the logbook was read.
		report := protocol.Report{Result: decision.Result, Steps: decision.Steps}
		protocol.WriteReport(seen.logbook, markdown.WithSummary(seen.Stack.Name, report))
		return r.api.Update(ctx, seen.logbook)
	case decide.Stop:
		metav1.SetMetaDataAnnotation(&seen.logbook.ObjectMeta, protocol.AnnotationStop, v1.ReasonCancelled)
		return r.api.Update(ctx, seen.logbook)
	case decide.DeleteJob:
		return r.deleteHarmless(ctx, &seen.Run)
	case decide.DeleteStack:
		// The precondition spares a Stack that has been edited or replaced since it was read.
		subject := kube.Named(kube.Stack, seen.Stack.Namespace, seen.Stack.Name)
		return client.IgnoreNotFound(r.api.Delete(ctx, subject, client.Preconditions{ResourceVersion: &seen.Stack.ResourceVersion}))
	}
	// A decision without an action leaves time for upkeep. All three calls are made, even if one of them fails.
	return firstError(r.extendRole(ctx, seen), r.renewToken(ctx, seen), r.removeExpiredOutputs(ctx, seen))
}

// annotateStates keeps the annotation stackjob.io/states up to date. A Stack that is restored without its status
// learns its states from that annotation.
func (r *Reconciler) annotateStates(ctx context.Context, stack *storedStack) error {
	states := decide.StatesAnnotation(stack.Stack)
	if stack.Annotations[v1.AnnotationStates] == states {
		return nil
	}
	return r.editMetadata(ctx, stack, "setting the annotation "+v1.AnnotationStates, func(object *metav1.PartialObjectMetadata) bool {
		if states == "" {
			delete(object.Annotations, v1.AnnotationStates)
		} else {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1.AnnotationStates, states)
		}
		return true
	})
}

// request sets the request annotation of another Stack, which makes that Stack run.
func (r *Reconciler) request(ctx context.Context, key types.NamespacedName, value string) error {
	var patch struct {
		Metadata v1.Metadata `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{v1.AnnotationRequest: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return r.api.Patch(ctx, kube.Named(kube.Stack, key.Namespace, key.Name), client.RawPatch(types.MergePatchType, body))
}

// shortGrace is the grace period, in seconds, of a pod in which Pulumi has not begun, or only previews.
const shortGrace = 2

// deleteHarmless deletes the Job of a run that cannot change anything. It deletes the pods first, with a short grace period.
// Deleting the Job first would give them their full grace period, an hour by default, which cannot then be shortened.
func (r *Reconciler) deleteHarmless(ctx context.Context, run *decide.Run) error {
	for i := range run.Pods {
		if pod := &run.Pods[i]; pod.DeletionTimestamp == nil {
			if err := r.api.Delete(ctx, pod, client.GracePeriodSeconds(shortGrace)); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return r.deleteJob(ctx, run.Job)
}

// deleteJob deletes a Job and its pods. It sets a propagation policy, because by default a deleted Job leaves its pods behind.
func (r *Reconciler) deleteJob(ctx context.Context, job *batchv1.Job) error {
	return client.IgnoreNotFound(r.api.Delete(ctx, job,
		client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID}))
}
