package stack

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/kube"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/jobtemplate"
)

// launch creates the objects of the current run. A failure is not logged, because it is nearly always for the user to fix. It is kept in
// the notes instead, and errAgain is returned, so that the next pass shows it in the Stack's conditions.
func (r *Reconciler) launch(ctx context.Context, seen *observation) error {
	run := seen.Stack.Status.CurrentUpdate
	err := r.createRun(ctx, seen, run)
	if err == nil {
		seen.notes.refusal = nil
		return nil
	}
	seen.notes.refusal = &decide.Refusal{
		Run: run.Name, Message: protocol.Line(err.Error(), protocol.MaxMessageBytes), At: r.clock.Now(),
		NamespaceTerminating: apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause),
	}
	return errAgain
}

// createRun creates a run's Secrets, logbook, credential and Job, or those of them that are missing. The Job comes last, so that a Job
// always has all that it needs.
func (r *Reconciler) createRun(ctx context.Context, seen *observation, run *v1.CurrentUpdate) error {
	stack, found := seen.Stack, jobtemplate.Found{Objects: seen.objects, Copied: seen.Inputs.Copied, Source: seen.sourceFor(run)}
	if err := r.findSecrets(ctx, seen, run, &found); err != nil {
		return err
	}
	if err := r.findStackOp(ctx, seen, run, &found); err != nil {
		return err
	}
	found.CacheUnavailable = r.cacheIsUnavailable(ctx, seen)
	launch, err := jobtemplate.Build(stack, run, found, r.Job)
	if err != nil {
		return err
	}
	for _, secret := range launch.Secrets {
		if err := r.create(ctx, stack, secret); err != nil {
			return err
		}
	}
	if err := r.create(ctx, stack, launch.Logbook); err != nil {
		return err
	}
	launch.Delivery.CA = r.CA
	if launch.Delivery.Token, err = r.createCredential(ctx, stack, launch.Role); err != nil {
		return err
	}
	_, life := lifeOf(launch.Delivery.Token)
	launch.Delivery.ShortLived = life < tokenLife
	secret, err := jobtemplate.RunSecret(stack, launch.Role, launch.Delivery)
	if err != nil {
		return err
	}
	if err := r.create(ctx, stack, secret); err != nil {
		return err
	}
	if err := r.create(ctx, stack, launch.Job); err != nil {
		return err
	}
	// The Pulumi Kubernetes Operator accepts any securityProfile if an image is set, and its manifests must work here too. An unknown
	// profile makes the pod less restricted, so it gets a warning.
	if profile := stack.Spec.Workspace().SecurityProfile; !profile.Known() {
		kube.Warn(ctx, r.events, stack, "UnknownSecurityProfile", fmt.Sprintf(
			"spec.workspaceTemplate.spec.securityProfile is %.64q, which counts as baseline. Write restricted or baseline.", profile))
	}
	return nil
}

// findSecrets reads the Stack's retained files, and creates the outputs Secret if the run is going to write to it.
func (r *Reconciler) findSecrets(ctx context.Context, seen *observation, run *v1.CurrentUpdate, found *jobtemplate.Found) error {
	retained := &corev1.Secret{}
	if exists, err := kube.Find(ctx, r.api, seen.named(seen.Stack.RetainedSecretName()), retained); err != nil {
		return fmt.Errorf("its retained files cannot be read: %w", err)
	} else if exists && madeFor(seen.Stack, retained) {
		found.Retained = retained
	}
	if protocol.KindOf(run).Access != protocol.OwnsState {
		return nil
	}
	ours, err := r.createOutputs(ctx, seen)
	found.OutputsTaken = !ours
	return err
}

// findStackOp puts the StackOperation that a run is for into found. For the verb restore, it also finds the Secrets with the copy of the
// state that the StackOperation's spec.run saved before it edited the state.
func (r *Reconciler) findStackOp(ctx context.Context, seen *observation, run *v1.CurrentUpdate, found *jobtemplate.Found) error {
	if protocol.KindOf(run).For != protocol.ForStackOperation {
		return nil
	}
	stackOp := decide.StackOperationOf(&seen.Stack.Status, seen.StackOperations)
	if stackOp == nil {
		return errors.New("its StackOperation has gone")
	}
	found.StackOperation = &protocol.StackOperation{Spec: stackOp.Spec, Created: stackOp.CreationTimestamp.Time}
	edit := stackOp.Spec.Run
	if number, err := strconv.ParseInt(edit, 10, 64); err == nil {
		edit = seen.Stack.RunName(number)
	}
	for part := int32(0); edit != ""; part++ {
		secret := kube.Metadata(kube.Secret)
		exists, err := kube.Find(ctx, r.cache, seen.named(v1.PartSecretName(edit, v1.ComponentBackup, part)), secret)
		if !exists || !madeFor(seen.Stack, secret) {
			return err
		}
		found.StackOperation.Backup = append(found.StackOperation.Backup, secret.Name)
	}
	return nil
}

// create creates an object, or reads it if an earlier pass has created it. It fails if an object of that name belongs to someone else.
func (r *Reconciler) create(ctx context.Context, stack *v1.Stack, object client.Object) error {
	kind := reflect.TypeOf(object).Elem().Name()
	wayOut := "Remove it"
	if object.GetLabels()[v1.LabelRun] != "" {
		wayOut += ", or change the annotation " + v1.AnnotationRequest + " for a run with another name"
	}
	r.showInArgoCD(ctx, stack, object)
	err := r.api.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		object.SetLabels(nil) // Get merges into this map, so our own labels would seem to be those of the existing object
		if err = r.api.Get(ctx, client.ObjectKeyFromObject(object), object); err == nil && !madeFor(stack, object) {
			return fmt.Errorf("the %s %s exists and is someone else's. %s", kind, object.GetName(), wayOut)
		}
	}
	if err != nil {
		return fmt.Errorf("its %s was refused: %w", kind, err)
	}
	return nil
}
