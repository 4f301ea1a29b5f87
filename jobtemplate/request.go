package jobtemplate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/refs"
)

// Request returns the part of the runner's request that follows from the Stack. Build completes it. The second result says whether the
// pod's containers may run as different users. The request has the configuration's values and not references to them, so that a run uses
// exactly the values that went into its digest.
func Request(stack *v1.Stack, run *v1.CurrentUpdate, objects refs.Objects, options Options) (*protocol.Request, bool, error) {
	pod, err := podTemplate(stack, anyRun, options)
	if err != nil {
		return nil, false, err
	}
	spec, status := &stack.Spec, &stack.Status
	settings, _ := templateSettings(stack)
	mayCreateStack := !spec.UseLocalStackOnly && ptr.Deref(settings.Create, true)
	request := &protocol.Request{
		Header: protocol.Current, Namespace: stack.Namespace, Run: run.Name, Generation: run.Generation,
		Revision: revisionOf(stack, run), Purpose: run.Purpose, Operation: run.Type,

		Stack:           spec.StackName(),
		CreateStack:     mayCreateStack && run.Type != v1.OperationDestroy && run.StateID == "",
		ExpectNewStack:  len(status.States) == 0 && status.Sequence == 1,
		SecretsProvider: cmp.Or(spec.SecretsProvider, settings.SecretsProvider),
		Config:          config(stack, objects),
		Environments:    slices.Concat(settings.Environment, spec.Environment),
		Options:         operationOptions(stack, run, options),
		SkipInstall:     spec.SkipInstall,
		OIDC:            spec.OIDC,

		Timeout:     spec.Timeout.Value(),
		GracePeriod: time.Duration(*pod.Spec.TerminationGracePeriodSeconds) * time.Second,
		OnEviction:  spec.OnEviction,

		OutputsSecret: stack.OutputsSecretName(), RetainedSecret: stack.RetainedSecretName(),
		DeadRuns: status.DeadRuns, Pending: status.PendingOperations,
	}
	request.SecretEnv, request.SecretPaths = secretSurface(&pod.Spec, objects)
	request.Mounts = mountsOf(&pod.Spec)
	if cache := CacheOf(stack, options); cache != nil {
		request.Cache, request.CacheReadOnly, request.CacheLimit = true, cache.ReadOnly, cache.LimitBytes
		request.CacheManaged = cache.Managed
		request.Image = pod.Spec.Containers[0].Image
		for i, mount := range request.Mounts {
			if cache.Managed && mount.Path == protocol.CacheDir { // the operator may remove this claim, so it is no place for a state
				request.Mounts[i].Lasts = false
			}
		}
	}
	request.States = knownStates(stack)
	// If the resolve-pending annotation is invalid, the Stack's conditions report the error, and the run gets no answer.
	request.Resolution, _ = stack.Resolution()
	request.Plan, request.Leeway = planOf(stack, run), leewayOf(stack, run)
	request.ValuesInSummary = spec.ValuesInComments
	if i := slices.IndexFunc(status.States, func(state v1.State) bool { return state.ID == run.StateID }); i >= 0 {
		request.Stack, request.Target = status.States[i].Stack, targetOf(stack, status.States[i])
	}
	return request, !sameUser(&pod.Spec), nil
}

// revisionOf returns the revision that a run's result names. If a person's working tree is laid over a commit, "-dirty" is appended, as
// `git describe --dirty` does.
func revisionOf(stack *v1.Stack, run *v1.CurrentUpdate) string {
	if stack.Spec.WorkingTree != nil && run.Commit != "" {
		return run.Commit + "-dirty"
	}
	return run.Commit
}

func targetOf(stack *v1.Stack, state v1.State) *protocol.Target {
	t := &protocol.Target{State: state}
	if info := stack.Status.ProjectInfo; info != nil {
		t.Runtime = info.Runtime
	}
	if state.ID != v1.AdoptedStateID {
		return t
	}
	// For a state that was taken over from another operator, the status has only the text of spec.backend, without its variables expanded.
	// If the spec still has that text, the Target names no backend, and the run uses the one in the pod's environment.
	backend, _ := protocol.SplitURL(stack.Spec.Backend)
	t.BackendAdded = state.Backend == "" && backend != ""
	if state.Backend == backend {
		t.State.Backend = ""
	}
	return t
}

// knownStates lists the states that must exist: if a run does not find one, the Stack stalls. An adopted state counts only
// if an update has succeeded on it and the spec still names its backend. It never counts for a Stack that only previews,
// because that state may never have existed.
func knownStates(stack *v1.Stack) (known []v1.State) {
	backend, _ := protocol.SplitURL(stack.Spec.Backend)
	for _, state := range stack.Status.States {
		if state.ID != v1.AdoptedStateID || (state.Proven && state.Backend == backend && stack.Spec.Operation() != v1.OperationPreview) {
			known = append(known, state)
		}
	}
	return known
}

func sameUser(pod *corev1.PodSpec) bool {
	user := func(container corev1.Container) int64 {
		if c := container.SecurityContext; c != nil && c.RunAsUser != nil {
			return *c.RunAsUser
		}
		if pod.SecurityContext != nil && pod.SecurityContext.RunAsUser != nil {
			return *pod.SecurityContext.RunAsUser
		}
		return -1 // the image decides the user, which is not known here
	}
	fetch := user(pod.InitContainers[0])
	return fetch >= 0 && !slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return user(c) != fetch
	})
}

func operationOptions(stack *v1.Stack, run *v1.CurrentUpdate, operator Options) protocol.Options {
	spec, update := &stack.Spec, stack.Spec.Update()
	defaultMessage := fmt.Sprintf("Run %s, started by %s", run.Name, run.Trigger)
	options := protocol.Options{
		Message:  cmp.Or(update.Message, defaultMessage),
		Parallel: update.Parallel, LogLevel: cmp.Or(spec.Workspace().PulumiLogLevel, operator.Defaults.PulumiLogLevel),
		Targets: update.Target, RunProgram: ptr.Deref(update.RunProgram, false),
	}
	if run.Type == v1.OperationUp || run.Type == v1.OperationPreview {
		options.PolicyPacks = spec.PolicyPacks
	}
	switch {
	case protocol.KindOf(run).For == protocol.ForStackOperation && run.Type == v1.OperationUp:
		options.Targets, options.TargetDependents = updateTargets(spec)
	case protocol.KindOf(run).For != protocol.ForStack && run.Type != v1.OperationPreview:
		// The spec's other options do not apply to a drift check, a recovery or a StackOperation. The exception is a
		// StackOperation that previews the update.
	case run.Type == v1.OperationDestroy:
		options.TargetDependents, options.Refresh = ptr.Deref(update.TargetDependents, false), ptr.Deref(update.Refresh, false)
		options.RunProgram = ptr.Deref(update.RunProgram, spec.RunProgram)
		options.ContinueOnError, options.Remove = update.ContinueOnError, update.Remove
	default:
		options.Targets, options.TargetDependents = updateTargets(spec)
		options.Refresh, options.ExpectNoRefreshChanges = spec.Refreshes(), spec.Refreshes() && spec.ExpectNoRefreshChanges
		options.Replace = update.Replace
		options.ExpectNoChanges, options.ContinueOnError = update.ExpectNoChanges, update.ContinueOnError
	}
	if run.Repairs {
		options.Refresh = true
		// The update that the repair repeats has replaced these resources already.
		if repair := stack.Status.Repair; repair != nil && repair.Repeats(run) {
			options.Replace = nil
		}
	}
	return options
}

// updateTargets returns the URNs to which the spec limits an update, and whether their dependents are included. The update template wins
// over the Stack's own fields.
func updateTargets(spec *v1.StackSpec) (targets []string, withDependents bool) {
	update := spec.Update()
	targets = update.Target
	if len(targets) == 0 {
		targets = spec.Targets
	}
	return targets, ptr.Deref(update.TargetDependents, spec.TargetDependents)
}

// templateSettings returns the entry of workspaceTemplate.spec.stacks that is for this Stack, and its field path for messages. The entry is
// empty if there is none.
func templateSettings(stack *v1.Stack) (v1.WorkspaceStack, *field.Path) {
	for i, settings := range stack.Spec.Workspace().Stacks {
		if settings.Name == stack.Spec.StackName() {
			return settings, workspacePath.Child("stacks").Index(i)
		}
	}
	return v1.WorkspaceStack{}, workspacePath
}
