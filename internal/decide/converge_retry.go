package decide

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const (
	// retryLimit is how many times a failed run is retried with the same input before the Stack stalls.
	retryLimit     = 3
	firstBackoff   = 10 * time.Second
	longestBackoff = 5 * time.Minute
)

// retryDue is like due, for a Stack whose last run failed. New credentials or a person's answer need not wait for the backoff.
func (f facts) retryDue(last *v1.LastUpdate) (trigger string, later time.Time) {
	stateAccepted := last.Reason == v1.ReasonStateMissing && acceptsState(f.Stack, last.Name)
	if differ(last.CredentialsDigest, f.Inputs.CredentialsDigest) || stateAccepted {
		return "new credentials or an answer", time.Time{}
	}
	return f.dueAt(f.nextRetry(last), "a retry")
}

// nextRetry says when a failed input is tried again, or is zero for never.
func (f facts) nextRetry(last *v1.LastUpdate) time.Time {
	if f.Stack.IsPersonalPreview() { // the person who waits for it would rather see the failure
		return time.Time{}
	}
	if last.Final || f.hasUnansweredCreates() || (last.Failures >= retryLimit && !f.retriesForever(last)) {
		return time.Time{}
	}
	return last.LastResyncTime.Add(Backoff(last.Failures, f.Stack.Spec.RetryMaxBackoffDurationSeconds))
}

// retriesForever reports whether retryLimit does not apply to a failure. It does not apply to a destroy, or to a failure that can end
// without anyone touching the Stack, such as an outage of the git server.
func (f facts) retriesForever(last *v1.LastUpdate) bool {
	if last.Reason == v1.ReasonUpdateConflict && (f.Stack.Spec.RetryOnUpdateConflict || len(f.Status.DeadRuns) > 0) {
		return true // the lock may belong to a dead run, and Pulumi Cloud releases such a lock after some minutes
	}
	return f.headsForDestroy() || fetchFailed(last.Reason)
}

// fetchFailed reports whether a reason means that the run could not fetch its source. An unknown SSH host counts too, so that the run is
// retried: adding the host to the operator's --known-hosts does not change the Stack's input, and would start no run.
func fetchFailed(reason string) bool {
	return reason == v1.ReasonSourceUnavailable || reason == v1.ReasonHostKeyUnknown
}

// Backoff is the wait before a retry: ten seconds, tripled for each retry that has failed, up to capSeconds if that is set.
func Backoff(failures, capSeconds int64) time.Duration {
	limit := longestBackoff
	if capSeconds > 0 {
		const year = 365 * 24 * 3600
		limit = time.Duration(min(capSeconds, year)) * time.Second
	}
	delay := firstBackoff
	for ; failures > 0 && delay < limit; failures-- {
		delay *= 3
	}
	return min(delay, limit)
}

// restAfterFailure shows a failure that waits for its retry, or for a person.
func restAfterFailure(f facts) *ruling {
	last := f.Status.LastUpdate
	switch {
	case last.State != v1.OutcomeFailed:
		return nil
	case last.Reason == v1.ReasonStateMissing:
		return askAboutState(f, last)
	case f.hasUnansweredCreates():
		return askAboutPending(f, last)
	}
	reason, at := cmp.Or(last.Reason, v1.ReasonUpdateFailed), f.nextRetry(last)
	failure := fmt.Sprintf("The %s failed (run %s): %s\n", last.Type, last.Name, last.Message)
	if at.IsZero() {
		if resync := f.nextResync(last); !resync.IsZero() {
			failure += "The next resync is at " + describeTime(resync) + ". "
		}
		message := failure + "To try again: " + f.askAgain(last.Name) + f.orAbandon()
		return stall(reason, message).settle(v1.OutcomeFailed, last.Name, last.LastAttemptedCommit)
	}
	message := failure + "The next attempt is at " + describeTime(at) + "."
	pastLimit := last.Failures >= retryLimit
	switch {
	case pastLimit && f.headsForDestroy():
		return stall(reason, message+f.orAbandon()).wakeAt(at)
	case reason == v1.ReasonHostKeyUnknown || (pastLimit && reason == v1.ReasonSourceUnavailable):
		return stallForNow(reason, message).wakeAt(at)
	case reason == v1.ReasonUpdateConflict:
		return progress(reason, message).wakeAt(at)
	case last.Type == v1.OperationPreview:
		return progress(v1.ReasonPreviewFailed, message).wakeAt(at)
	}
	return progress(v1.ReasonRetrying, message).wakeAt(at)
}
