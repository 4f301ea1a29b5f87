// Package decide holds every rule about when to run, wait, retry or let go. It is pure: the same
// snapshot and time give the same decision.
package decide

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Decide works out the Stack's next status and the next action.
func Decide(snapshot Snapshot, now time.Time) Decision {
	d := &decider{Snapshot: snapshot, now: now}
	d.Status = *snapshot.Stack.Status.DeepCopy()
	d.Status.Settled = nil

	d.adopt()
	d.noteClaim()
	firstOf(d.letGoUnasked, d.awaitUpstream, d.followRun, d.letGoUnasked, d.tearDown, d.converge)

	d.Status.ObservedGeneration = d.Stack.Generation
	d.Status.ObservedReconcileRequest = d.Stack.Request()
	for i := range d.Status.Conditions {
		d.Status.Conditions[i].ObservedGeneration = d.Stack.Generation
	}
	d.listNeeds()
	return d.Decision
}

// decider builds a Decision from a Snapshot.
type decider struct {
	Snapshot
	Decision
	now time.Time
}

// A rule reports whether it has decided, so that the rules after it do not apply.
type rule func() bool

func firstOf(rules ...rule) bool {
	for _, decided := range rules {
		if decided() {
			return true
		}
	}
	return false
}

// input is what a run that started now would be given.
func (d *decider) input() v1.Input {
	return v1.Input{
		Generation:        d.Stack.Generation,
		ReconcileRequest:  d.Stack.Request(),
		ConfigDigest:      d.Inputs.ConfigDigest,
		CredentialsDigest: d.Inputs.CredentialsDigest,
	}
}

// listNeeds tells the deletion guard what to protect, once there may be something to destroy.
func (d *decider) listNeeds() {
	switch {
	case len(d.Status.States) == 0 && d.Status.CurrentUpdate == nil:
		d.Status.Needs = nil
	case d.Inputs.Needs != nil:
		d.Status.Needs = d.Inputs.Needs
	}
}

// reached reports whether the time has come, and otherwise arranges to wake then.
func (d *decider) reached(at time.Time) bool {
	if !d.now.Before(at) {
		return true
	}
	d.wakeIn(at.Sub(d.now))
	return false
}

func (d *decider) wakeIn(delay time.Duration) {
	if d.Wake == 0 || delay < d.Wake {
		d.Wake = delay
	}
}

// timestamp is the time as the API server will store it.
func (d *decider) timestamp() metav1.Time { return metav1.NewTime(d.now.Truncate(time.Second)) }

func (d *decider) inform(reason, message string) {
	d.Events = append(d.Events, Event{Reason: reason, Message: message})
}

func (d *decider) warn(reason, message string) {
	d.Events = append(d.Events, Event{Warning: true, Reason: reason, Message: message})
}

// annotate returns the command that sets an annotation on the Stack.
func (d *decider) annotate(key, value string) string {
	return fmt.Sprintf("kubectl -n %s annotate stack %s --overwrite %s=%s", d.Stack.Namespace, d.Stack.Name, key, value)
}
