package decide

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// remember keeps in the status what later passes need to know of a run that is over.
func (d *draft) remember(run *v1.CurrentUpdate, end ending) {
	result := end.result
	run = asItTurnedOut(run, result)
	d.ended = result
	d.countStop(run, result)
	if run.Claim != nil {
		d.rememberState(run, result)
		d.rememberStateChange(run, result)
		d.rememberDeadRun(run, end)
		d.rememberPendingOperations(run, result)
	}
	d.spendPlan(run, result)
	d.rememberMerge(run, result)
	d.rememberWhyPlanFailed(run, result)
	switch {
	case d.givesWayToNewInput(run):
		what := strings.ReplaceAll(describeRun(run), "-", " ")
		d.inform(v1.ReasonReplaced, fmt.Sprintf("The %s %s gave way to %s.", what, run.Name, d.changeSince(run.Input, run.Commit)))
	case d.blameless(run, result):
		d.inform(result.Reason, fmt.Sprintf("Run %s: %s", run.Name, result.Message))
	case protocol.KindOf(run).For == protocol.ForStack && !result.Succeeded():
		d.rememberUpdate(run, result)
	case result.Reason == v1.ReasonStateMissing: // whichever run found the state missing, the Stack cannot stay Ready
		d.rememberYield(run, result)
		d.rememberUpdate(run, result)
	default:
		d.rememberYield(run, result)
	}
}

// rememberYield puts a result into the part of the status that belongs to the run's kind, as Kind.Yields says.
func (d *draft) rememberYield(run *v1.CurrentUpdate, result *protocol.Result) {
	if isForStackOp(run) {
		d.rememberStackOp(run, result)
		return
	}
	switch protocol.KindOf(run).Yields {
	case protocol.YieldsUpdate, protocol.YieldsEmptyState:
		d.rememberUpdate(run, result)
	case protocol.YieldsPlan:
		d.rememberPlan(run, result)
		d.rememberOtherValues(run, result)
	case protocol.YieldsPullRequestPlan:
		d.rememberUpdate(run, result)
		d.rememberPlan(run, result)
	case protocol.YieldsDrift:
		d.rememberDrift(run, result)
	case protocol.YieldsCleanup:
		d.rememberRecovery(run, result)
	}
}

// blameless reports whether a run failed for a reason that is not the Stack's fault, such as being withdrawn.
// Such a run does not count as a failure.
func (f facts) blameless(run *v1.CurrentUpdate, result *protocol.Result) bool {
	if result.Reason == v1.ReasonPlanChanged && f.ranUnattended(run) {
		return false
	}
	superseded := f.outdated(run) || differ(run.CredentialsDigest, f.Inputs.CredentialsDigest)
	return result.CalledOff() || (fetchFailed(result.Reason) && superseded)
}

// rememberUpdate records a run in status.lastUpdate.
func (d *draft) rememberUpdate(run *v1.CurrentUpdate, result *protocol.Result) {
	before := d.Status.LastUpdate
	update := &v1.LastUpdate{
		Input: run.Input, Name: run.Name, Type: protocol.KindOf(run).Label(run.Type), State: result.Outcome,
		Reason: result.Reason, Message: result.Message, Blockers: result.Blockers,
		Final: result.Final || result.Reason == v1.ReasonStateMissing, Permalink: result.Permalink,
		LastAttemptedCommit: run.Commit, LastResyncTime: d.timestamp(), Override: run.Override,
	}
	if before != nil {
		update.LastSuccessfulCommit = before.LastSuccessfulCommit
		isRetry := before.State == v1.OutcomeFailed && before.Input == run.Input && d.sameRevision(run, before)
		if isRetry && !result.Succeeded() {
			update.Failures = before.Failures + 1
		}
	}
	d.Status.LastUpdate = update
	if result.Succeeded() {
		d.rememberSuccess(run, result, before)
	} else {
		d.warn("StackUpdateFailure",
			fmt.Sprintf("Run %s (%s) failed with %s: %s", run.Name, describeRun(run), result.Reason, result.Message))
	}
	d.rememberExpiry(run, before)
}

func (d *draft) rememberSuccess(run *v1.CurrentUpdate, result *protocol.Result, before *v1.LastUpdate) {
	d.Status.LastUpdate.LastSuccessfulCommit = run.Commit
	d.rememberDeployment(run, before)
	if result.Project.Name != "" {
		d.Status.ProjectInfo = &result.Project
	}
	if writesOutputs(run) {
		d.rememberOutputs(run, result)
	}
	d.clearDriftAfter(run)
	// The Pulumi Kubernetes Operator has these names for the Events.
	reason := "StackCreated"
	if run.Type == v1.OperationDestroy {
		reason = "StackDestroyed"
	}
	d.inform(reason, fmt.Sprintf("Run %s (%s) succeeded: %s.", run.Name, run.Type, protocol.DescribeChanges(result.Changes)))
}

func writesOutputs(run *v1.CurrentUpdate) bool {
	return protocol.KindOf(run).Access == protocol.OwnsState && (run.Type == v1.OperationUp || run.Type == v1.OperationDestroy)
}

func (d *draft) rememberOutputs(run *v1.CurrentUpdate, result *protocol.Result) {
	secret := d.Stack.OutputsSecretName()
	again := d.askAgain(run.Name)
	var message string
	switch result.OutputsProblem {
	case "":
		d.unset(v1.ConditionOutputsStale)
	case v1.ReasonNameTaken:
		message = fmt.Sprintf("The Secret %s is someone else's, and is left alone. To get the outputs there, remove it and: %s",
			secret, again)
	case v1.ReasonOutputsTooLarge:
		message = fmt.Sprintf("Some outputs do not fit into the Secret %s. The log of run %s names them.", secret, run.Name)
	default:
		message = fmt.Sprintf("Run %s could not write the outputs to the Secret %s. To get them: %s", run.Name, secret, again)
	}
	if message != "" {
		d.set(v1.ConditionOutputsStale, metav1.ConditionTrue, result.OutputsProblem, message)
	}
	if result.OutputsProblem != v1.ReasonNotReported {
		d.Status.Outputs = d.Run.Logbook.Outputs
	}
}
