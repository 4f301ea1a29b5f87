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
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// failure is an error with the reason under which it is reported.
type failure struct {
	reason, message string
	// final says that trying the same again cannot help.
	final bool
}

func (f *failure) Error() string { return f.message }

func fail(reason, format string, args ...any) *failure {
	return &failure{reason: reason, message: fmt.Sprintf(format, args...)}
}

func failForGood(reason, format string, args ...any) *failure {
	return &failure{reason: reason, message: fmt.Sprintf(format, args...), final: true}
}

// explain gives an error its reason. Being told to stop outranks whatever went wrong because of it.
func (r *run) explain(ctx context.Context, err error, otherwise string) error {
	r.noteKill(err)
	command, ran := errors.AsType[*pulumi.Error](err)
	if _, known := errors.AsType[*failure](err); errors.Is(err, errTaken) || (known && ctx.Err() == nil) {
		return err
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case ran && command.Killed:
		return fail(v1.ReasonKilled, "The Pulumi CLI was killed, as happens when the pod runs out of memory: %v", err)
	case ran && (strings.Contains(command.Stderr, "unknown flag: ") || strings.Contains(command.Stderr, `error: unknown command "`)):
		return failForGood(v1.ReasonVersionTooLow, "The image's Pulumi CLI is too old for this Stack; use a newer image. %v", err)
	}
	return fail(otherwise, "%v", err)
}

// noteKill marks the run as one whose lock a later run may remove, if err is that of a killed command that takes one.
func (r *run) noteKill(err error) {
	lockless := []string{"install", "preview", "stack export", "stack output", "config set", "whoami"}
	if command, ran := errors.AsType[*pulumi.Error](err); ran && command.Killed && r.guard.isClaimed() && !slices.Contains(lockless, command.Command) {
		r.result.Unclean = true
	}
}

var (
	// brokenConnection is how the engine reports a provider that is no longer there.
	brokenConnection = regexp.MustCompile(`error reading from server: |connection error: desc = |exited prematurely|transport is closing`)
	// providerExited is what the engine says at its end, also of a provider that died outside any step.
	providerExited = regexp.MustCompile(`pulumi-resource-\S+ exited prematurely`)
	// neverSent is a broken connection from before the request.
	neverSent = regexp.MustCompile(`Error while dialing`)
	// afterword is what the engine adds to any failure.
	afterword = regexp.MustCompile(`^(error: )?(update|preview|refresh|destroy) (failed|canceled|cancelled)$`)
)

// diagnose turns an engine run that failed into Pulumi's own account of it.
func (r *run) diagnose(ctx context.Context, report *pulumi.Report, err error) error {
	if command, ran := errors.AsType[*pulumi.Error](err); !ran || command.Killed || !report.Began {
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
		problem := report.ProblemOf(step.URN)
		if brokenConnection.MatchString(problem) {
			return providerCrashed(report, message)
		}
		if err := r.helmPending(ctx, step.Resource, problem); err != nil {
			return err
		}
	}
	switch {
	case providerExited.MatchString(message), len(report.Panic) > 0 && brokenConnection.MatchString(message):
		return providerCrashed(report, message)
	case strings.Contains(message, "because it is protected"):
		return failForGood(v1.ReasonProtectedResource, "%s", message)
	case !report.Touched && (strings.Contains(message, "violates plan") || strings.Contains(message, "by the plan") ||
		strings.Contains(message, "expected resource operations for")):
		return r.planChanged(message)
	}
	return fail(v1.ReasonUpdateFailed, "%s", message)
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
	if printed := strings.TrimSpace(report.ProgramStderr()); !aboutResource && printed != "" {
		lines = append(lines, printed)
	}
	return strings.Join(lines, "\n")
}

func providerDiedIn(report *pulumi.Report, step *pulumi.Step) bool {
	problem := report.ProblemOf(step.URN)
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
		if operation != "" && (providerDiedIn(report, step) || staleRelease(report, step)) {
			op := step.Resource.Pending(operation)
			op.Unlisted = true
			pending = append(pending, op)
		}
	}
	return pending
}
