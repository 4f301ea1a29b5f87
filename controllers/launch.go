package controllers

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source/git"
	"github.com/stackjob/stackjob/jobtemplate"
)

// tokenLife is meant to outlast any run. The token ends sooner, with its ServiceAccount.
const tokenLife = 30 * 24 * time.Hour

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
	if g := source.Git; g != nil && (git.Remote{URL: g.URL, Auth: git.Auth(g.Auth)}).HostKeyUnchecked() {
		emit(ctx, r.events, stack, decide.Event{Warning: true, Reason: "HostKeyUnchecked",
			Message: "The git server's identity is not checked. Set spec.gitAuth.sshAuth.knownHosts."})
	}
	return nil
}

// createSecrets makes sure of the Secrets that the run works on, and returns their names.
func (r *stackReconciler) createSecrets(ctx context.Context, seen *observation, request *protocol.Request) (readable, writable []string, err error) {
	stack := seen.Stack
	if plan := request.Plan; plan != nil {
		for part := range plan.Parts {
			readable = append(readable, v1.PlanSecretName(plan.Run, part))
		}
	}
	switch {
	case request.Teardown != nil:
		var retained corev1.Secret
		found, err := find(ctx, r.api, seen.named(stack.RetainedSecretName()), &retained)
		if found && madeFor(stack, &retained) {
			request.Teardown.Retained = retained.Data[request.Teardown.State.ID]
		}
		return readable, nil, err
	case request.Purpose == v1.PurposePlan:
		first := jobtemplate.PlanSecret(stack, request.Run, 0)
		return readable, []string{first.Name}, r.create(ctx, stack, first)
	case request.Purpose != v1.PurposeApply || request.ReadOnly():
		return readable, nil, nil
	}

	// The cache will do: if a Secret has just gone, the runner says so and the next run makes it.
	retained, outputs := metadataOf(secretVersion), metadataOf(secretVersion)
	if found, _ := find(ctx, r.cache, seen.named(request.RetainedSecret), retained); !found || !madeFor(stack, retained) {
		if err := r.create(ctx, stack, jobtemplate.RetainedSecret(stack)); err != nil {
			return nil, nil, err
		}
	}
	if found, _ := find(ctx, r.cache, seen.named(request.OutputsSecret), outputs); !found || !isOutputsOf(stack, outputs) {
		err := r.api.Create(ctx, jobtemplate.OutputsSecret(stack))
		if apierrors.IsAlreadyExists(err) {
			if err = r.api.Get(ctx, seen.named(request.OutputsSecret), outputs); err == nil && !isOutputsOf(stack, outputs) {
				request.OutputsSecret = ""
				return readable, []string{request.RetainedSecret}, nil
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("its outputs Secret was refused: %w", err)
		}
	}
	return readable, []string{request.RetainedSecret, request.OutputsSecret}, nil
}

// createCredential creates the Role and what hangs from it, and returns a token that has the Role.
func (r *stackReconciler) createCredential(ctx context.Context, stack *v1.Stack, role *rbacv1.Role) ([]byte, error) {
	if err := r.create(ctx, stack, role); err != nil {
		return nil, err
	}
	account := jobtemplate.Account(role)
	// The account comes first, or the binding could give the Role to someone else's of that name.
	objects := []client.Object{account, jobtemplate.Binding(role)}
	if stack.Spec.OnEviction == v1.EvictionBlock {
		objects = append(objects, jobtemplate.DisruptionBudget(role))
	}
	for _, object := range objects {
		if err := r.create(ctx, stack, object); err != nil {
			return nil, err
		}
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(tokenLife.Seconds()))}}
	if err := r.api.SubResource("token").Create(ctx, account, token); err != nil {
		return nil, fmt.Errorf("its token was refused: %w", err)
	}
	return []byte(token.Status.Token), nil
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

// extendRole grants what could not be named when the Role was made: the run's pods, whose
// deadline the runner has to see, and further Secrets for a large plan.
func (r *stackReconciler) extendRole(ctx context.Context, seen *observation) error {
	run, role := seen.Stack.Status.CurrentUpdate, &rbacv1.Role{}
	if run == nil || len(seen.Run.Pods) == 0 {
		return nil
	}
	if found, err := find(ctx, r.cache, seen.named(run.Name), role); !found || !madeFor(seen.Stack, role) {
		return err
	}
	granted := func(name string) bool {
		return slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.ResourceNames, name) })
	}
	var pods, secrets []string
	for _, pod := range seen.Run.Pods {
		if !granted(pod.Name) {
			pods = append(pods, pod.Name)
		}
	}
	for part := range seen.Run.Record.PlanParts {
		if secret := jobtemplate.PlanSecret(seen.Stack, run.Name, part); run.Purpose == v1.PurposePlan && !granted(secret.Name) {
			if err := r.create(ctx, seen.Stack, secret); err != nil {
				return err
			}
			secrets = append(secrets, secret.Name)
		}
	}
	if len(pods)+len(secrets) == 0 {
		return nil
	}
	jobtemplate.Allow(role, "pods", pods, "get")
	jobtemplate.Allow(role, "secrets", secrets, "get", "update")
	return r.api.Update(ctx, role)
}

// refusals remembers why the objects of a run could not be created. It need not survive a
// restart: the next attempt is refused again.
type refusals struct {
	mu      sync.Mutex
	byStack map[types.NamespacedName]runRefusal
}

type runRefusal struct {
	run string
	*decide.Refusal
}

func (f *refusals) set(stack types.NamespacedName, run string, refusal *decide.Refusal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byStack == nil {
		f.byStack = map[types.NamespacedName]runRefusal{}
	}
	if f.byStack[stack] = (runRefusal{run, refusal}); refusal == nil {
		delete(f.byStack, stack)
	}
}

func (f *refusals) get(stack types.NamespacedName, run string) *decide.Refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := f.byStack[stack]; last.run == run {
		return last.Refusal
	}
	return nil
}
