package controllers

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/git"
	"github.com/stackjob/stackjob/jobtemplate"
)

// launch creates the objects of the current run. A failure goes into the Stack's conditions on
// the next pass, not into the log: it is nearly always the user's to mend.
func (r *stackReconciler) launch(ctx context.Context, seen *observation) error {
	run := seen.Stack.Status.CurrentUpdate
	err := r.createRun(ctx, seen, run)
	if err == nil {
		r.refusals.set(seen.key(), "", nil)
		return nil
	}
	r.refusals.set(seen.key(), run.Name, &decide.Refusal{
		Message: protocol.Line(err.Error(), protocol.MaxMessageBytes), At: r.clock.Now(),
		NamespaceTerminating: apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause),
	})
	return errAgain
}

// createRun creates the Job last, so that a Job always has all that it needs.
func (r *stackReconciler) createRun(ctx context.Context, seen *observation, run *v1.CurrentUpdate) error {
	stack := seen.Stack
	job, err := jobtemplate.Job(stack, run, r.Job)
	if err != nil {
		return err
	}
	request, shared, err := jobtemplate.Request(stack, run, seen.objects, r.Job)
	if err != nil {
		return err
	}
	readable, writable, err := r.createSecrets(ctx, seen, request)
	if err != nil {
		return err
	}
	if err := r.create(ctx, stack, jobtemplate.Record(stack, run)); err != nil {
		return err
	}
	role := jobtemplate.Role(stack, run, readable, writable)
	token, err := r.createCredential(ctx, stack, role)
	if err != nil {
		return err
	}
	source := seen.source.forRun(run, request.Teardown, seen.Source)
	source.Shared = shared
	secret, err := jobtemplate.RunSecret(stack, role, jobtemplate.Delivery{Request: request, Source: source, Token: token, CA: r.CA})
	if err != nil {
		return err
	}
	if err := r.create(ctx, stack, secret); err != nil {
		return err
	}
	if err := r.create(ctx, stack, job); err != nil {
		return err
	}
	for _, warning := range warnings(stack, source) {
		emit(ctx, r.events, stack, warning)
	}
	return nil
}

// warnings lists what is unsafe about a run, and is allowed so that manifests for the Pulumi Kubernetes Operator work.
func warnings(stack *v1.Stack, source *protocol.Source) (events []decide.Event) {
	if g := source.Git; g != nil && (git.Remote{URL: g.URL, Auth: git.Auth(g.Auth)}).HostKeyUnchecked() {
		events = append(events, decide.Event{Warning: true, Reason: "HostKeyUnchecked",
			Message: "The git server's identity is not checked. Set spec.gitAuth.sshAuth.knownHosts."})
	}
	if profile := stack.Spec.Workspace().SecurityProfile; !profile.Known() {
		events = append(events, decide.Event{Warning: true, Reason: "UnknownSecurityProfile",
			Message: fmt.Sprintf("spec.workspaceTemplate.spec.securityProfile is %.64q, which counts as baseline. Write restricted or baseline.", profile)})
	}
	return events
}

// createSecrets makes sure of the Secrets that the run works on, and returns their names.
func (r *stackReconciler) createSecrets(ctx context.Context, seen *observation, request *protocol.Request) (readable, writable []string, err error) {
	stack := seen.Stack
	if plan := request.Plan; plan != nil {
		for part := range plan.Parts {
			readable = append(readable, v1.PlanSecretName(plan.Run, part))
		}
	}
	if request.Teardown != nil {
		var retained corev1.Secret
		found, err := find(ctx, r.api, seen.named(stack.RetainedSecretName()), &retained)
		if found && madeFor(stack, &retained) {
			request.Teardown.Retained = retained.Data[request.Teardown.State.ID]
		}
		return readable, nil, err
	}

	// The cache will do: if a Secret has just gone, the runner says so and the next run makes it.
	retained := metadataOf(secretVersion)
	found, _ := find(ctx, r.cache, seen.named(request.RetainedSecret), retained)
	hasRetained := found && madeFor(stack, retained)
	if request.Purpose != v1.PurposeApply || request.ReadOnly() {
		if hasRetained {
			readable = append(readable, request.RetainedSecret)
		} else {
			request.RetainedSecret = ""
		}
		if request.Purpose != v1.PurposePlan {
			return readable, nil, nil
		}
		first := jobtemplate.PlanSecret(stack, request.Run, 0)
		return readable, []string{first.Name}, r.create(ctx, stack, first)
	}

	if !hasRetained {
		if err := r.create(ctx, stack, jobtemplate.RetainedSecret(stack)); err != nil {
			return nil, nil, err
		}
	}
	ours, err := r.createOutputs(ctx, seen)
	if !ours {
		request.OutputsSecret = ""
		return readable, []string{request.RetainedSecret}, err
	}
	return readable, []string{request.RetainedSecret, request.OutputsSecret}, nil
}

// create creates an object, or reads the one that an earlier pass created. It adopts no other.
func (r *stackReconciler) create(ctx context.Context, stack *v1.Stack, object client.Object) error {
	kind := reflect.TypeOf(object).Elem().Name()
	wayOut := "Remove it"
	if object.GetLabels()[v1.LabelRun] != "" {
		wayOut += ", or change the annotation " + v1.AnnotationRequest + " for a run with another name"
	}
	err := r.api.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		object.SetLabels(nil) // or decoding would leave ours among those that it has
		if err = r.api.Get(ctx, client.ObjectKeyFromObject(object), object); err == nil && !madeFor(stack, object) {
			return fmt.Errorf("the %s %s exists and is someone else's. %s", kind, object.GetName(), wayOut)
		}
	}
	if err != nil {
		return fmt.Errorf("its %s was refused: %w", kind, err)
	}
	return nil
}
