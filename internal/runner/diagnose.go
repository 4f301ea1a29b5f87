package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// explain turns the error of a phase into the failure that the run reports.
func explain(ctx context.Context, err error, defaultReason string) *failure.Error {
	// If the run was told to stop, the stop is the reason, and not whichever command it made fail.
	if ctx.Err() != nil {
		return asFailure(context.Cause(ctx), v1.ReasonWorkspaceFailed)
	}
	if explained, isFailure := errors.AsType[*failure.Error](err); isFailure {
		return explained
	}
	command, isCLIError := errors.AsType[*pulumi.Error](err)
	switch {
	case isCLIError && command.Killed:
		return failure.New(v1.ReasonKilled, "The Pulumi CLI was killed, as happens when the pod runs out of memory: %v", err)
	case isCLIError && unknownToCLI.MatchString(command.Stderr):
		return failure.Final(v1.ReasonVersionTooLow, "The image's Pulumi CLI is too old for this Stack; use a newer image. %v", err)
	}
	return failure.New(defaultReason, "%v", err)
}

// asFailure gives an error a reason, unless it has one.
func asFailure(err error, defaultReason string) *failure.Error {
	if explained, isFailure := errors.AsType[*failure.Error](err); isFailure {
		return explained
	}
	return failure.New(defaultReason, "%v", err)
}

// Pulumi has no error codes, so the runner tells its failures apart by their text.
var (
	unknownToCLI = regexp.MustCompile(`unknown flag: |error: unknown command "`)
	// brokenConnection matches the error of a step whose provider is no longer there.
	brokenConnection = regexp.MustCompile(`error reading from server: |connection error: desc = |exited prematurely|transport is closing`)
	// neverConnected matches a broken connection over which no request was sent, so the provider cannot have changed anything.
	neverConnected = regexp.MustCompile(`Error while dialing`)
	// providerExited matches what the engine says at its end about a provider that died, even if no step was in progress.
	providerExited = regexp.MustCompile(`pulumi-resource-\S+ exited prematurely`)
	// closingLine matches the line that the engine adds to every failure, and that explains nothing.
	closingLine = regexp.MustCompile(`^(error: )?(update|preview|refresh|destroy) (failed|canceled|cancelled)$`)
)

const protectedText = "because it is protected"

// diagnose finds the reason and the message for a failed operation in the events that the engine sent.
// It returns the error as it is if the engine never began, or if the CLI was killed.
func (e *engine) diagnose(ctx context.Context, report *pulumi.Report, err error) error {
	if !pulumi.ExitedWithError(err) || !report.Began {
		return err
	}
	message := describeErrors(report)
	if message == "" {
		message = err.Error()
	}
	for _, step := range report.Steps {
		if step.State != protocol.StepFailed {
			continue
		}
		stepError := report.ErrorOf[step.URN]
		if brokenConnection.MatchString(stepError) {
			return providerCrashed(report, message)
		}
		if err := e.diagnoseHelm(ctx, step.Resource, stepError); err != nil {
			return err
		}
	}

	switch {
	case providerExited.MatchString(message), len(report.Panic) > 0 && brokenConnection.MatchString(message):
		return providerCrashed(report, message)
	case strings.Contains(message, protectedText):
		return failure.Final(v1.ReasonProtectedResource, "%s", message).BlockedBy(protectedURNs(report)...)
	}
	if violations := mandatoryViolations(report); len(violations) > 0 {
		return failure.Final(v1.ReasonPolicyViolation, "%s", strings.Join(violations, "\n"))
	}
	return failure.New(v1.ReasonUpdateFailed, "%s", message)
}

// describeErrors lists the engine's errors. If none is about a resource, the program itself has failed,
// and the list ends with what the program printed to standard error.
func describeErrors(report *pulumi.Report) string {
	var lines []string
	anyAboutResource := false
	for _, reported := range report.Errors {
		text := strings.TrimPrefix(reported.Message, "error: ")
		resourceType, name := protocol.SplitURN(reported.URN)
		if resourceType != "" && resourceType != pulumi.StackType {
			text = fmt.Sprintf("%s (%s): %s", name, resourceType, text)
			anyAboutResource = true
		}
		if !closingLine.MatchString(text) && !slices.Contains(lines, text) {
			lines = append(lines, text)
		}
	}
	printed := strings.TrimSpace(report.ProgramStderr.String())
	if !anyAboutResource && printed != "" {
		lines = append(lines, printed)
	}
	return strings.Join(lines, "\n")
}

func providerCrashed(report *pulumi.Report, message string) error {
	return failure.New(v1.ReasonProviderCrashed, "A provider died in mid-operation.\n%s", strings.Join(append(report.Panic, message), "\n"))
}

func protectedURNs(report *pulumi.Report) (urns []string) {
	for urn, text := range report.ErrorOf {
		if urn != "" && strings.Contains(text, protectedText) {
			urns = append(urns, urn)
		}
	}
	return urns
}

func mandatoryViolations(report *pulumi.Report) (lines []string) {
	for _, violation := range report.Violations {
		if violation.Mandatory {
			lines = append(lines, violation.String())
		}
	}
	return lines
}

// diagnoseHelm returns a failure if a step failed because its Helm release is stuck in the middle of an operation, and nil otherwise.
func (e *engine) diagnoseHelm(ctx context.Context, resource *pulumi.Resource, stepError string) error {
	if !resource.IsHelmRelease() {
		return nil
	}
	stuck := strings.Contains(stepError, helm.InProgress)
	if !stuck && !strings.Contains(stepError, helm.NameInUse) {
		return nil
	}
	// If the state or the provider's kubeconfig cannot be read, the release's own inputs still give its name for the message.
	state, _ := e.cli.Export(ctx, true)
	release, err := locateRelease(state, resource, e.workspace.project)
	if !stuck && err == nil {
		// The name is also in use if a healthy release has it, so the cluster is asked. If it does not answer, Helm's error stands.
		stuck, _ = release.Pending(ctx)
	}
	if !stuck {
		return nil
	}
	return failure.Final(v1.ReasonHelmReleasePending,
		"The Helm release %s in the namespace %s is in mid-operation: %s. If no Helm is working on it, mend it in its cluster with: %s",
		release.Name, release.Namespace, helm.InProgress, release.RepairCommand())
}

// pendingTypeOfStep gives the type of the pending operation that a step leaves if it is interrupted.
var pendingTypeOfStep = map[string]string{
	"create":             v1.PendingCreate,
	"create-replacement": v1.PendingCreate,
	"update":             pendingUpdate,
	"delete":             pendingDelete,
	"delete-replaced":    pendingDelete,
}

// unlistedAfter returns the pending operations that a failed operation leaves, and that Pulumi's state does not list.
// The engine takes a step whose provider died for an ordinary failure, although the cloud may have carried the step out.
func unlistedAfter(report *pulumi.Report) []v1.PendingOperation {
	var pending []v1.PendingOperation
	for _, step := range report.Steps {
		pendingType := pendingTypeOfStep[step.Op]
		if pendingType == "" || step.State != protocol.StepFailed {
			continue
		}
		if providerDiedIn(report, step) || releaseNeedsRefresh(report, step) {
			op := step.Resource.Pending(pendingType)
			op.Unlisted = true
			pending = append(pending, op)
		}
	}
	return pending
}

func providerDiedIn(report *pulumi.Report, step *pulumi.Step) bool {
	stepError := report.ErrorOf[step.URN]
	return step.State == protocol.StepFailed && brokenConnection.MatchString(stepError) && !neverConnected.MatchString(stepError)
}

// releaseNeedsRefresh reports whether a failed step on a Helm release can only succeed after a refresh of that release.
// Counting the step as pending makes the next run do that refresh.
func releaseNeedsRefresh(report *pulumi.Report, step *pulumi.Step) bool {
	stepError := report.ErrorOf[step.URN]
	switch step.Op {
	case "update":
		// The release is stuck, and a person is going to repair it behind Pulumi's back.
		return strings.Contains(stepError, helm.InProgress)
	case "delete":
		// The half-installed release has gone together with its namespace.
		return strings.Contains(stepError, helm.NotFound) && helm.HalfInstalled(step.Resource.Inputs)
	}
	return false
}
