package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Under spec.expireAfter, a Stack's resources are destroyed when no update has had a new input for that long.
// The Stack stays, and a new input brings the resources back. Only this file writes status.expiry.

// expiryPhase is how far a Stack has come toward its expiry.
type expiryPhase int

const (
	// noExpiry is a Stack without spec.expireAfter, or without resources.
	noExpiry expiryPhase = iota
	// expiryAhead is a Stack whose time is not up.
	expiryAhead
	// expiryDue is a Stack whose time is up, and whose destroy has neither succeeded nor failed yet.
	expiryDue
	// expiryFailed is a Stack whose last run was the destroy, and failed.
	expiryFailed
	// expired is a Stack whose destroy has succeeded.
	expired
)

// longestWarning limits how early a Stack warns of its expiry. The warning begins when a quarter of spec.expireAfter is left, or when this
// much time is left, whichever is later.
const longestWarning = 24 * time.Hour

// storedExpiryPhase returns the phase that the status alone shows. It does not know the time, so it
// returns expiryAhead in place of expiryDue.
func storedExpiryPhase(status *v1.StackStatus) expiryPhase {
	switch expiry := status.Expiry; {
	case expiry == nil:
		return noExpiry
	case expiry.Expired:
		return expired
	case status.LastUpdate != nil && expiry.FailedRun == status.LastUpdate.Name:
		return expiryFailed
	}
	return expiryAhead
}

func (f facts) expiryPhase() expiryPhase {
	phase := storedExpiryPhase(&f.Status)
	switch {
	case phase == noExpiry || phase == expired:
		return phase
	// A person can postpone the expiry even after a failed destroy.
	case !f.reached(f.Status.Expiry.At.Time):
		return expiryAhead
	case phase == expiryAhead:
		return expiryDue
	}
	return phase
}

// expiring reports whether the Stack's time is up, and no new input has come since its last update.
func (f facts) expiring() bool {
	phase, last := f.expiryPhase(), f.Status.LastUpdate
	if phase < expiryDue || last == nil {
		return false
	}
	input := last.Input
	if phase == expired && f.aPrerequisiteHasExpired() {
		input.ConfigDigest = "" // the prerequisite's outputs have gone, which is no reason to bring this Stack back
	}
	return f.changeSince(input, last.LastAttemptedCommit) == ""
}

func (f facts) aPrerequisiteHasExpired() bool {
	return slices.ContainsFunc(f.Stack.Spec.Prerequisites, func(ref v1.Prerequisite) bool {
		return f.Prerequisites[ref.Name] != nil && f.Prerequisites[ref.Name].Expired
	})
}

// expire empties the states of a Stack whose time is up, as a deletion would, and then keeps the Stack at rest.
func expire(f facts) *ruling {
	last := f.Status.LastUpdate
	switch {
	case len(f.Status.States) == 0:
		atRest := &ruling{shows: ready, message: f.condition(v1.ConditionExpired).Message}
		return atRest.settle(v1.OutcomeExpired, last.Name, last.LastAttemptedCommit)
	case f.Inputs.Missing != "":
		return awaitReferences(f)
	// The destroy waits for the source, because a new revision there would restart the clock.
	case f.Source.Availability != SourceKnown && !f.Source.Gone:
		return f.firstRuling(awaitDependents, awaitSource)
	}
	trigger := "its expiry"
	if last.State == v1.OutcomeFailed && (last.Name == f.Status.Expiry.FailedRun || f.hasUnansweredCreates()) {
		trigger, _ = f.retryDue(last)
	}
	if trigger == "" {
		return restAfterFailure(f)
	}
	return destroyNewest(f, v1.PurposeExpire, trigger)
}

// scheduleExpiry brings status.expiry and the conditions Expiring and Expired up to date.
func (d *draft) scheduleExpiry() {
	hasExpired := storedExpiryPhase(&d.Status) == expired
	applies := d.Stack.Spec.ExpireAfter.Value() > 0 && !d.Stack.Deleting() && !d.Stack.Spec.Preview
	var warning, notice string
	switch {
	case !applies || (len(d.Status.States) == 0 && !hasExpired):
		d.Status.Expiry = nil
	case hasExpired:
		notice = fmt.Sprintf("The Stack expired at %s (spec.expireAfter), and its resources are destroyed. "+
			"A new revision brings them back, and so does: %s",
			describeTime(d.Status.Expiry.At.Time), d.askAgain(d.Stack.RunName(d.Status.Sequence)))
	default:
		warning = d.setExpiryTime()
	}
	d.showWarning(v1.ConditionExpiring, v1.ReasonExpireAfter, warning)
	d.showWarning(v1.ConditionExpired, v1.ReasonExpireAfter, notice)
}

// setExpiryTime starts the clock if it is not running, and works out status.expiry.at. It returns the message for the condition Expiring,
// which is empty until the warning is due.
func (d *draft) setExpiryTime() (warning string) {
	if d.Status.Expiry == nil {
		d.Status.Expiry = &v1.Expiry{Since: d.timestamp()}
	}
	expiry, after := d.Status.Expiry, d.Stack.Spec.ExpireAfter.Value()
	at := expiry.Since.Add(after)
	var unreadable string
	if text := strings.TrimSpace(d.Stack.Annotations[v1.AnnotationExpireAt]); text != "" {
		extended, err := time.Parse(time.RFC3339, text)
		if err != nil {
			unreadable = fmt.Sprintf(" The annotation %s is no time such as %s, and does not count.",
				v1.AnnotationExpireAt, describeTime(at))
		} else if extended.After(at) && extended.UTC().Year() <= 9999 {
			at = extended
		}
	}
	expiry.At = metav1.NewTime(at.Truncate(time.Second))
	if !d.reached(d.warningBegins()) && unreadable == "" {
		return ""
	}
	return fmt.Sprintf("The Stack's resources will be destroyed at %s (spec.expireAfter).%s To put that off: %s",
		describeTime(expiry.At.Time), unreadable, d.annotate(v1.AnnotationExpireAt, describeTime(expiry.At.Add(after))))
}

func (f facts) warningBegins() time.Time {
	return f.Status.Expiry.At.Add(-min(f.Stack.Spec.ExpireAfter.Value()/4, longestWarning))
}

// nextExpiryChange returns the time at which the warning begins, or the time of the expiry if the warning has already
// begun. It is zero if neither lies ahead.
func (f facts) nextExpiryChange() time.Time {
	switch {
	case f.expiryPhase() != expiryAhead:
		return time.Time{}
	case f.condition(v1.ConditionExpiring) == nil:
		return f.warningBegins()
	}
	return f.Status.Expiry.At.Time
}

// rememberExpiry updates status.expiry for a run that has just become status.lastUpdate. The argument
// before is the previous status.lastUpdate.
func (d *draft) rememberExpiry(run *v1.CurrentUpdate, before *v1.LastUpdate) {
	kind := protocol.KindOf(run)
	switch {
	case run.StateID != "":
		if kind.For != protocol.ForStackOperation && d.Status.Expiry != nil && before != nil && !d.Stack.Deleting() {
			d.rememberExpiryRun(before)
		}
	case kind.For == protocol.ForStackOperation && kind.Access == protocol.OwnsState:
		d.restartExpiry()
	case kind.For == protocol.ForStack && (before == nil || !d.repeats(run, before)):
		// Only a new input restarts the clock. If retries and resyncs did, they would keep a Stack from ever expiring.
		d.restartExpiry()
	}
}

// rememberExpiryRun records that the destroy of an expired Stack has ended, or that the plan for that destroy has failed.
func (d *draft) rememberExpiryRun(before *v1.LastUpdate) {
	last := d.Status.LastUpdate
	// The destroy used the revision that was last applied to its state. The status keeps the revisions of the update before it, because a
	// new commit is detected by comparing with those.
	last.LastAttemptedCommit, last.LastSuccessfulCommit = before.LastAttemptedCommit, before.LastSuccessfulCommit
	if last.State == v1.OutcomeSucceeded {
		d.markExpired()
		d.unset(v1.ConditionDrifted)
		return
	}
	last.Failures = 0
	if before.Name == d.Status.Expiry.FailedRun && before.Input == last.Input {
		last.Failures = before.Failures + 1
	}
	d.Status.Expiry.FailedRun = last.Name
}

// endExpiryWithoutState completes an expiry whose destroy did not find the state, once a person has accepted that it is gone.
func (d *draft) endExpiryWithoutState() {
	if storedExpiryPhase(&d.Status) == expiryFailed {
		d.markExpired()
	}
}

func (d *draft) markExpired() {
	d.Status.Expiry.Expired = true
	d.Status.Outputs = nil
}

// restartExpiry makes the next call of scheduleExpiry restart the clock.
func (d *draft) restartExpiry() { d.Status.Expiry = nil }
