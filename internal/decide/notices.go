package decide

import (
	"cmp"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/notices"
)

// updateNotices brings status.notices up to date. The rest of the status must be complete.
func (d *draft) updateNotices(next *ruling) {
	if !d.Failures.Incomplete() {
		d.showWarning(v1.ConditionNotifyFailing, v1.ReasonDeliveryFailed, d.Deliveries.Problem)
	}
	result := notices.Decide(d.current(), d.news(next), d.Deliveries, d.now)
	d.Status.Notices = result.Notices
	for _, notice := range result.Dropped {
		d.warn("NoticeDropped", fmt.Sprintf("A receiver has not taken the notice %s (%s), which is given up.", notice.ID, notice.Occasion))
	}
	if result.Notices == nil || len(result.Notices.Pending) == 0 {
		return
	}
	next.wakeAt(result.Notices.Pending[0].Time.Add(notices.Life))
	if result.Changed { // a notice is sent only by a pass that finds it in the stored status
		next.wakeAt(d.now.Add(atOnce))
	}
}

func (f facts) news(next *ruling) notices.News {
	news := notices.News{Seen: f.lastSeen(), FormerConfigDigest: f.formerConfigDigest()}
	news.Outcome, news.OutcomeDetail = f.outcomeNotice(next)
	if report := next.stackOp; report != nil && report.reason == v1.ReasonAwaitingApproval {
		news.OperationPlan = v1.Notice{
			Occasion: v1.OnAwaitingApproval, Reason: report.reason, Message: report.message, Run: f.Status.StackOpPlan().Run,
		}
	}
	return news
}

// outcomeNotice returns the notice about how the work on the current input has ended. Its Occasion is empty while that work goes on.
func (f facts) outcomeNotice(next *ruling) (notice v1.Notice, detail string) {
	last, settled := cmp.Or(f.Status.LastUpdate, &v1.LastUpdate{}), cmp.Or(next.settled, &v1.Settled{})
	notice = v1.Notice{Reason: next.reason, Message: next.message, Run: settled.Run}
	destroyed := last.Type == v1.OperationDestroy && last.State == v1.OutcomeSucceeded && last.Generation == f.Stack.Generation
	switch {
	case next.action == RemoveFinalizer && destroyed:
		message := "The destroy succeeded (run " + last.Name + "), and the Stack goes."
		notice = v1.Notice{Occasion: v1.OnSucceeded, Message: message, Run: last.Name}
	case next.shows == ready:
		notice.Occasion, detail = v1.OnSucceeded, string(settled.Outcome)
	case settled.Outcome == v1.OutcomeAwaitingApproval:
		notice.Occasion, detail = v1.OnAwaitingApproval, settled.Run
	case settled.Outcome == v1.OutcomeRejected:
		notice.Occasion, detail = v1.OnRejected, settled.Run
	case f.showsFailedRun(next, last):
		notice.Occasion = v1.OnFailed
		notice.Reason, notice.Run = last.Reason, last.Name
	case next.shows == stalled || settled.Outcome == v1.OutcomeFailed:
		notice.Occasion = v1.OnStalled
	}
	return notice, detail
}

// showsFailedRun reports whether a ruling is about a failed run of the current input that deserves a notice. A run that is retried
// without end, such as a destroy, deserves one once it is past the usual retries. A failure that asks a person a question, such as
// StateMissing, is announced as a stall instead.
func (f facts) showsFailedRun(next *ruling, last *v1.LastUpdate) bool {
	if last.State != v1.OutcomeFailed || f.changeSince(last.Input, last.LastAttemptedCommit) != "" {
		return false
	}
	aboutLastRun := next.reason == last.Reason || next.reason == v1.ReasonRetrying
	isQuestion := next.reason == v1.ReasonStateMissing || next.reason == v1.ReasonPendingOperations
	return aboutLastRun && !isQuestion && (next.shows == stalled || last.Failures >= retryLimit)
}
