package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// explain gives an error its reason. If the run was told to stop, that is the reason, whatever the stop made fail.
func explain(ctx context.Context, err error, otherwise string) error {
	command, ran := errors.AsType[*pulumi.Error](err)
	_, explained := errors.AsType[*failure](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case explained:
		return err
	case ran && command.Killed:
		return fail(v1.ReasonKilled, "The Pulumi CLI was killed, as happens when the pod runs out of memory: %v", err)
	case ran && (strings.Contains(command.Stderr, "unknown flag: ") || strings.Contains(command.Stderr, `error: unknown command "`)):
		return failForGood(v1.ReasonVersionTooLow, "The image's Pulumi CLI is too old for this Stack; use a newer image. %v", err)
	}
	return fail(otherwise, "%v", err)
}

var (
	// brokenConnection is how the engine reports a provider that is no longer there.
	brokenConnection = regexp.MustCompile(`error reading from server: |connection error: desc = |exited prematurely|transport is closing`)
	// providerExited is in the engine's last words, even if the provider died outside any step.
	providerExited = regexp.MustCompile(`pulumi-resource-\S+ exited prematurely`)
	// neverSent marks a connection that broke before the request reached the provider.
	neverSent = regexp.MustCompile(`Error while dialing`)
	// afterword is what the engine adds to any failure.
	afterword = regexp.MustCompile(`^(error: )?(update|preview|refresh|destroy) (failed|canceled|cancelled)$`)
)

// diagnose turns an engine run that failed into Pulumi's own account of it.
func (e *engine) diagnose(ctx context.Context, report *pulumi.Report, err error) error {
	if command, ran := errors.AsType[*pulumi.Error](err); !ran || command.Killed || !report.Began {
		return err
	}
	message := cmp.Or(describeErrors(report), err.Error())
	for _, step := range report.Steps {
		if step.State != protocol.StepFailed {
			continue
		}
		problem := report.ProblemOf[step.URN]
		if brokenConnection.MatchString(problem) {
			return providerCrashed(report, message)
		}
		if err := e.helmPending(ctx, step.Resource, problem); err != nil {
			return err
		}
	}
	switch {
	case providerExited.MatchString(message), len(report.Panic) > 0 && brokenConnection.MatchString(message):
		return providerCrashed(report, message)
	case strings.Contains(message, isProtected):
		return failForGood(v1.ReasonProtectedResource, "%s", message).blockedBy(protectedIn(report)...)
	case !report.Touched && (strings.Contains(message, "violates plan") || strings.Contains(message, "by the plan") ||
		strings.Contains(message, "expected resource operations for")):
		return planChanged(e.request.Plan, message)
	}
	return cmp.Or[error](violated(report.Violations), fail(v1.ReasonUpdateFailed, "%s", message))
}

const isProtected = "because it is protected"

func protectedIn(report *pulumi.Report) (urns []string) {
	for urn, problem := range report.ProblemOf {
		if urn != "" && strings.Contains(problem, isProtected) {
			urns = append(urns, urn)
		}
	}
	return urns
}

func providerCrashed(report *pulumi.Report, message string) error {
	return fail(v1.ReasonProviderCrashed, "A provider died in mid-operation.\n%s", strings.Join(append(report.Panic, message), "\n"))
}

// describeErrors lists the engine's errors. If none is about a resource, the program itself
// failed, and what it printed is what says why.
func describeErrors(report *pulumi.Report) string {
	var lines []string
	aboutResource := false
	for _, problem := range report.Errors {
		text := strings.TrimPrefix(problem.Message, "error: ")
		if resourceType, name := protocol.SplitURN(problem.URN); resourceType != "" && resourceType != "pulumi:pulumi:Stack" {
			text, aboutResource = fmt.Sprintf("%s (%s): %s", name, resourceType, text), true
		}
		if !afterword.MatchString(text) && !slices.Contains(lines, text) {
			lines = append(lines, text)
		}
	}
	if printed := strings.TrimSpace(report.ProgramStderr.String()); !aboutResource && printed != "" {
		lines = append(lines, printed)
	}
	return strings.Join(lines, "\n")
}

func providerDiedIn(report *pulumi.Report, step *pulumi.Step) bool {
	problem := report.ProblemOf[step.URN]
	return step.State == protocol.StepFailed && brokenConnection.MatchString(problem) && !neverSent.MatchString(problem)
}

const pendingUpdate = "updating"

// pendingTypes says which pending operation a state would list for a step that did not end.
var pendingTypes = map[string]string{
	"create": v1.PendingCreate, "create-replacement": v1.PendingCreate,
	"update": pendingUpdate, "delete": "deleting", "delete-replaced": "deleting",
}

// interrupted lists the steps whose provider died under them. The engine takes those for plain
// failures and keeps no pending operation, although the cloud may have carried them out.
// It also lists the Helm releases that the next run has to read afresh.
func interrupted(report *pulumi.Report) []v1.PendingOperation {
	var pending []v1.PendingOperation
	for _, step := range report.Steps {
		operation := pendingTypes[step.Op]
		if operation != "" && step.State == protocol.StepFailed && (providerDiedIn(report, step) || staleRelease(report, step)) {
			op := step.Resource.Pending(operation)
			op.Unlisted = true
			pending = append(pending, op)
		}
	}
	return pending
}

// helmPending explains a step's failure if its release is stuck in mid-operation and was not salvaged.
func (e *engine) helmPending(ctx context.Context, resource *pulumi.Resource, problem string) error {
	certain := strings.Contains(problem, helm.InProgress)
	if !resource.IsHelmRelease() || (!certain && !strings.Contains(problem, helm.NameInUse)) {
		return nil
	}
	// Without the state or the provider's kubeconfig, the release's own inputs still name it.
	state, _ := e.cli.Export(ctx, true)
	release, err := e.locateRelease(state, resource)
	if !certain && err == nil {
		certain, _ = release.Pending(ctx) // if the cluster does not say, Helm's own error stands
	}
	if !certain {
		return nil
	}
	return failForGood(v1.ReasonHelmReleasePending, "The Helm release %s in the namespace %s is in mid-operation: %s. "+
		"If no Helm is working on it, mend it in its cluster with: %s", release.Name, release.Namespace, helm.InProgress, release.MendCommand())
}

// staleRelease holds for a failed step that only a refresh gets past: an upgrade of a release that is going to
// be mended by hand, or the uninstall of a half-installed one that has gone with its namespace.
func staleRelease(report *pulumi.Report, step *pulumi.Step) bool {
	problem := report.ProblemOf[step.URN]
	return (step.Op == "update" && strings.Contains(problem, helm.InProgress)) ||
		(step.Op == "delete" && strings.Contains(problem, helm.NotFound) && helm.HalfInstalled(step.Resource.Inputs))
}
