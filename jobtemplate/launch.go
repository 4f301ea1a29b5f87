package jobtemplate

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/refs"
)

// Found is what the operator has read for a run, besides the Stack.
type Found struct {
	Objects refs.Objects
	// Copied lists the Secrets and ConfigMaps that have been deleted, and whose copies the pod uses.
	Copied []v1.Need
	Source protocol.Source
	// Retained is the Stack's Secret of retained files, if it has one. Only a run with a target needs its data.
	Retained *corev1.Secret
	// OutputsTaken says that someone else's Secret has the name of the outputs Secret.
	OutputsTaken bool
	// CacheUnavailable says that the claim of the Stack's cache cannot be mounted, so that the run has to do without it.
	CacheUnavailable bool
	// StackOperation is what the run's StackOperation asks for. It is nil if the run is not for a StackOperation.
	StackOperation *protocol.StackOperation
}

// Launch has the objects of a run. The ServiceAccount, RoleBinding and Secret that the run's Role owns are made
// later, since they need the Role's UID.
type Launch struct {
	// Secrets are the empty Secrets to create for the runner to fill: that of the retained files if it is missing, and the first for a plan
	// or a copy of the state. The outputs Secret is not among them.
	Secrets []*corev1.Secret
	Logbook *corev1.ConfigMap
	Role    *rbacv1.Role
	// Delivery lacks only the token and the certificate authority, which the controller adds.
	Delivery Delivery
	Job      *batchv1.Job
}

// Build returns the objects of a run, with a request that is complete and a Role that allows just
// what the request asks for.
func Build(stack *v1.Stack, run *v1.CurrentUpdate, found Found, options Options) (*Launch, error) {
	if found.CacheUnavailable {
		stack, options = withoutCache(stack, options)
	}
	job, err := Job(stack, run, options)
	if err != nil {
		return nil, err
	}
	useCopies(job, stack, found.Copied)
	request, shared, err := Request(stack, run, found.Objects, options)
	if err != nil {
		return nil, err
	}
	found.Source.Header, found.Source.Shared = protocol.Current, shared
	if found.Source.Git != nil {
		git := *found.Source.Git
		git.Base = stack.Annotations[v1.AnnotationPreviewBase]
		found.Source.Git = &git
	}
	launch := &Launch{Logbook: Logbook(stack, run), Delivery: Delivery{Request: request, Source: &found.Source}, Job: job}

	var readable, writable []string
	if plan := request.Plan; plan != nil {
		for part := range plan.Parts {
			readable = append(readable, v1.PlanSecretName(plan.Run, part))
		}
		if by := stack.ApproverOf(plan.ID); by != "" {
			launch.Logbook.Annotations[v1.AnnotationApprovedBy] = by
		}
	}
	if by := stack.Annotations[v1.AnnotationRequestedBy]; by != "" && stack.IsPersonalPreview() {
		launch.Logbook.Annotations[v1.AnnotationRequestedBy] = by
	}
	request.StackOperation = found.StackOperation
	if found.StackOperation != nil {
		readable = append(readable, found.StackOperation.Backup...)
		if by := found.StackOperation.RequestedBy; by != "" {
			launch.Logbook.Annotations[v1.AnnotationRequestedBy] = by
		}
	}
	switch kind := request.Kind(); {
	case request.Target != nil: // such a run gets the retained files in its request, and no right to their Secret
		if found.Retained != nil {
			request.Target.Retained = found.Retained.Data[request.Target.State.ID]
		}
	case kind.Access == protocol.OwnsState:
		if found.Retained == nil {
			launch.Secrets = append(launch.Secrets, RetainedSecret(stack))
		}
		writable = []string{request.RetainedSecret}
		if found.OutputsTaken {
			request.OutputsSecret = ""
		} else {
			writable = append(writable, request.OutputsSecret)
		}
	case found.Retained != nil:
		readable = append(readable, request.RetainedSecret)
	default:
		request.RetainedSecret = ""
	}
	if component := request.Kind().Stores(run.Type); component != "" {
		first := PartSecret(stack, run.Name, component, 0)
		launch.Secrets, writable = append(launch.Secrets, first), append(writable, first.Name)
	}
	launch.Role = Role(stack, run, readable, writable)
	return launch, nil
}
