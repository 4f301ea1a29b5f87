// Package notices decides which notifications are due for a Stack. It is pure, and package notify sends them.
//
// A notice goes into the status in the same write as the change that it announces, and is removed when every receiver has it, so a restart
// loses none. The status also keeps a digest of the last notice on each topic, so a loop of retries causes only one notice.
package notices

import (
	"reflect"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	maxPending      = 20
	maxMessageBytes = 2 << 10
	// Life is how long the delivery of a notice is retried before the notice is dropped.
	Life = 24 * time.Hour
)

// Deliveries says how far the pending notices have come.
type Deliveries struct {
	// Done has the IDs of the notices that every receiver has accepted.
	Done []string
	// TakenBy maps the ID of each notice that is not Done to the receivers that have accepted it.
	TakenBy map[string][]string
	// Problem says why a delivery fails.
	Problem string
}

// News has the notices that a pass over a Stack may add. A notice without an Occasion is ignored.
type News struct {
	// Outcome says how the work on the Stack's current input has ended. OutcomeDetail distinguishes two outcomes
	// of the same input, such as two plans.
	Outcome       v1.Notice
	OutcomeDetail string
	// OperationPlan says that the plan of a StackOperation waits for approval.
	OperationPlan v1.Notice
	// Seen has the revision and the configuration that the news is about.
	Seen v1.LastSeen
	// FormerConfigDigest is the digest that an earlier release had for the same configuration, in the first pass after an upgrade.
	FormerConfigDigest string
}

// Result is the next value of status.notices.
type Result struct {
	Notices *v1.Notices
	// Dropped has the notices that are given up, because they are too old or too many.
	Dropped []v1.Notice
	// Changed says that the list of pending notices has changed.
	Changed bool
}

// Decide takes out the notices that have been delivered, and adds those that are new. The rest of the Stack's status must be complete.
func Decide(stack *v1.Stack, news News, deliveries Deliveries, now time.Time) Result {
	if len(stack.Spec.Notify) == 0 {
		return Result{}
	}
	l := list{stack: stack, seen: news.Seen, now: metav1.NewTime(now.Truncate(time.Second))}
	if stack.Status.Notices != nil {
		l.Notices = *stack.Status.Notices
	}
	before := l.Pending
	l.Pending = deliveries.stillPending(before)

	l.upgradeOutcomeDigest(news)
	l.add(&l.Outcome, news.Outcome, l.outcomeSubject(news, news.Seen.ConfigDigest)...)
	if plan := stack.Status.StackOpPlan(); plan != nil {
		l.add(&l.Operation, news.OperationPlan, plan.ID)
	}
	l.addRejectedOperation()
	l.addDrift()
	l.addExpiry()

	var dropped []v1.Notice
	for len(l.Pending) > maxPending || (len(l.Pending) > 0 && !now.Before(l.Pending[0].Time.Add(Life))) {
		dropped = append(dropped, l.Pending[0])
		l.Pending = l.Pending[1:]
	}
	return Result{Notices: &l.Notices, Dropped: dropped, Changed: !reflect.DeepEqual(l.Pending, before)}
}

func (d Deliveries) stillPending(notices []v1.Notice) (pending []v1.Notice) {
	for _, notice := range notices {
		if takenBy, known := d.TakenBy[notice.ID]; known {
			notice.TakenBy = takenBy
		}
		if !slices.Contains(d.Done, notice.ID) {
			pending = append(pending, notice)
		}
	}
	return pending
}

// list is status.notices while it is being brought up to date.
type list struct {
	v1.Notices
	stack *v1.Stack
	seen  v1.LastSeen
	now   metav1.Time
}

// add makes a notice pending, unless the last one on its topic had the same subject, or no receiver wants it.
func (l *list) add(lastOnTopic *string, notice v1.Notice, subject ...string) {
	digest := digestOf(notice, subject)
	if notice.Occasion == "" || digest == *lastOnTopic {
		return
	}
	*lastOnTopic = digest
	if !slices.ContainsFunc(l.stack.Spec.Notify, func(n v1.Notification) bool { return n.Wants(notice.Occasion) }) {
		return
	}
	notice.ID = v1.Digest(string(l.stack.UID), digest, strconv.FormatInt(l.stack.Status.Sequence, 10), l.now.UTC().String())
	notice.Time = l.now
	notice.Message = protocol.Clip(notice.Message, maxMessageBytes)
	notice.Revision = l.seen.Revision
	l.Pending = append(l.Pending, notice)
}

func digestOf(notice v1.Notice, subject []string) string {
	return v1.Digest(append(subject, string(notice.Occasion), notice.Reason)...)[:12]
}

// outcomeSubject identifies the input that an outcome is about, so that the outcome is announced once for each input.
func (l *list) outcomeSubject(news News, configDigest string) []string {
	return []string{strconv.FormatInt(l.stack.Generation, 10), l.stack.Request(), configDigest, l.seen.Revision, news.OutcomeDetail}
}

func (l *list) addRejectedOperation() {
	record := l.stack.Status.Operation
	if record == nil || record.Outcome != v1.OutcomeRejected {
		return
	}
	message := "The operation " + record.Name + " has ended. " + record.Message
	l.add(&l.Operation, v1.Notice{Occasion: v1.OnRejected, Reason: record.Reason, Message: message, Run: record.Run}, string(record.UID))
}

func (l *list) addDrift() {
	drift := meta.FindStatusCondition(l.stack.Status.Conditions, v1.ConditionDrifted)
	check := l.stack.Status.LastDriftCheck
	switch {
	case drift == nil || drift.Reason == v1.ReasonNoDrift:
		l.Drift = "" // the same drift is news again if it comes back
	case drift.Reason == v1.ReasonDriftDetected && check != nil:
		l.add(&l.Drift, v1.Notice{Occasion: v1.OnDrifted, Reason: drift.Reason, Message: drift.Message, Run: check.Name}, drift.Message)
	}
}

func (l *list) addExpiry() {
	warning := meta.FindStatusCondition(l.stack.Status.Conditions, v1.ConditionExpiring)
	if expiry := l.stack.Status.Expiry; warning != nil && expiry != nil {
		l.add(&l.Expiry, v1.Notice{Occasion: v1.OnExpiring, Reason: warning.Reason, Message: warning.Message}, expiry.At.UTC().String())
	}
}
