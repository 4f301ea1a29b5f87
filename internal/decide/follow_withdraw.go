package decide

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A run that no pod has claimed has changed nothing, so the operator may end it. It does so by writing a result into the logbook.

// endOfUnclaimed returns the result of an unclaimed run that has ended, or that the operator should end. It is nil if the run goes on.
func (f facts) endOfUnclaimed(run *v1.CurrentUpdate) *protocol.Result {
	if why := f.reasonToWithdraw(run); why != "" {
		return f.failure(run, v1.ReasonReplaced, "The run changed nothing and is withdrawn, because "+why+".")
	}
	if cancels(f.Stack, run.Name) {
		return f.failure(run, v1.ReasonCancelled, "The run was cancelled before it changed anything.")
	}
	for i := range f.Run.Pods {
		if pod := &f.Run.Pods[i]; pods.Finished(pod) && pod.DeletionTimestamp == nil {
			return f.resultOfFailedStart(run, pod)
		}
	}
	if at, message := f.startLimit(run); !at.IsZero() && f.reached(at) {
		return f.failure(run, v1.ReasonTimedOut, message)
	}
	return nil
}

func (f facts) reasonToWithdraw(run *v1.CurrentUpdate) string {
	if why := f.whyNoLongerWanted(run); why != "" {
		return why
	}
	if why := f.whyOutOfDate(run); why != "" {
		return why
	}
	return f.whyCannotFinish()
}

func (f facts) whyNoLongerWanted(run *v1.CurrentUpdate) string {
	own := !isForStackOp(run)
	switch {
	case f.Stack.Deleting() && run.StateID == "":
		return "the Stack was deleted"
	case f.Stack.Deleting() && !f.Stack.Spec.Destroys(), f.Abandoned():
		return "the Stack is no longer to be destroyed"
	case run.Purpose == v1.PurposeExpire && !f.headsForDestroy():
		return "the Stack is no longer due to expire"
	case !own && f.stackOpPhase() == noStackOp:
		return "its StackOperation has gone"
	case f.followsRejectedPlan(run):
		return "its plan was rejected"
	case f.noLongerPromoted(run):
		return "its commit no longer counts as passed under spec.promoteAfter"
	case f.stackOpComesFirst(run):
		return "the operation " + f.Status.Operation.Name + " comes first"
	case own && protocol.KindOf(run).TakesLock() && len(f.Sharers[run.StateID]) > 0:
		return "another Stack writes to its state"
	case own && f.Stack.Suspended():
		return "the Stack was suspended"
	}
	return ""
}

// whyOutOfDate says why an unclaimed run is too far out of date to go on, or is empty if it may go on. A new commit does not withdraw an
// update whose pod is making progress. Otherwise a stream of commits could keep every update from starting.
func (f facts) whyOutOfDate(run *v1.CurrentUpdate) string {
	kind := protocol.KindOf(run)
	launched := f.Run.Job != nil
	stuck := !launched || f.obstacle() != nil
	lacksInput := f.Inputs.problem() != "" || (f.Source.Unavailable() && run.StateID == "")
	givesWay := stuck || kind.For != protocol.ForStack || kind.Stop == protocol.StopForNewInput
	switch {
	case !launched && lacksInput:
		return "something that it needs has gone"
	case f.usesOtherObjects():
		return "a Secret or ConfigMap that it uses has been deleted, or is back"
	case givesWay && f.outdated(run), !launched && differ(run.CredentialsDigest, f.Inputs.CredentialsDigest):
		return "its input has changed"
	case stuck && awaitWindow(f, *run) != nil:
		return "its window has closed"
	case launched && run.Generation != f.Stack.Generation && f.reached(run.StartTime.Add(slowStart)):
		return "the spec has changed"
	}
	return ""
}

// whyCannotFinish says which of its objects an unclaimed run lacks, such as "its Job was deleted". It is empty if the run has all that it
// needs, or has no Job yet.
func (f facts) whyCannotFinish() string {
	job := f.Run.Job
	podDeleted := slices.ContainsFunc(f.Run.Pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	switch {
	case job == nil:
		return ""
	case job.DeletionTimestamp != nil:
		return "its Job was deleted"
	case !f.Run.HasLogbook || f.Run.CredentialLost:
		return "its ConfigMap or its Role was deleted"
	case podDeleted && !ptr.Deref(job.Spec.Suspend, false), pods.JobFinished(job) && len(f.Run.Pods) == 0:
		return "its pod was stopped"
	case f.Run.CacheIsStuck:
		return "the claim of its cache has got no volume"
	}
	return ""
}

// resultOfFailedStart explains a pod that ended without claiming the run or reporting.
func (f facts) resultOfFailedStart(run *v1.CurrentUpdate, pod *corev1.Pod) *protocol.Result {
	if pod.Status.Reason == "Evicted" { // the node lacked memory or disk, which may happen again, so this counts as a failure
		return f.failure(run, v1.ReasonEvicted, "The kubelet evicted the pod: "+pod.Status.Message)
	}
	for _, container := range pods.Containers(pod) {
		exit := container.State.Terminated
		if exit == nil || exit.ExitCode == 0 || pods.IsSidecar(pod, container.Name) {
			continue
		}
		ours := container.Name == v1.FetchContainer || container.Name == v1.PulumiContainer
		if result, err := protocol.ParseResult(exit.Message); ours && err == nil && !result.Succeeded() {
			return result
		}
		message := fmt.Sprintf("Container %s ended with %s, exit code %d.", container.Name, exit.Reason, exit.ExitCode)
		// The container runtime writes the message of a StartError, so it is safe to show. A message that the
		// container wrote could contain a secret.
		if exit.Reason == "StartError" {
			message += " " + exit.Message
		}
		return f.failure(run, v1.ReasonWorkspaceFailed, message+" Its log: "+f.kubectl("logs", pod.Name, "-c", container.Name))
	}
	return f.failure(run, v1.ReasonWorkspaceFailed, fmt.Sprintf("Pod %s failed: %s %s", pod.Name, pod.Status.Reason, pod.Status.Message))
}
