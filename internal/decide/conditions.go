package decide

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// patience is how long a stall that may end by itself has to last before status.settled reports it as a failure. Pipelines wait for that
// field, and a Secret that is applied just after its Stack must not fail them. A StackOperation waits just as long for a missing Stack.
const patience = 30 * time.Second

const maxConditionBytes = 8 << 10

// show sets the conditions Ready, Reconciling and Stalled from a ruling, so that just one of them is true. For a stallForNow it also
// changes the ruling: it adds the outcome failed once the stall has outlasted patience, and until then a wake-up for that time.
func (d *draft) show(next *ruling) {
	if next.shows != reconciling || next.restartClock {
		d.unset(v1.ConditionReconciling)
	}
	switch next.shows {
	case ready:
		d.unset(v1.ConditionStalled)
		d.set(v1.ConditionReady, metav1.ConditionTrue, v1.ReasonCompleted, next.message)
	case reconciling:
		d.unset(v1.ConditionStalled)
		d.set(v1.ConditionReady, metav1.ConditionFalse, v1.ReasonInProgress, next.message)
		d.set(v1.ConditionReconciling, metav1.ConditionTrue, next.reason, next.message)
	case stalled:
		d.showStall(next)
	case stalledForNow:
		since := d.showStall(next)
		if final := since.Add(patience); d.reached(final) {
			next.settle(v1.OutcomeFailed, "", d.Source.Revision)
		} else {
			next.wakeAt(final)
		}
	}
}

// showStall sets the conditions of a stalled Stack, and returns when the stall began. A new reason, spec or request annotation
// begins a new stall, which gets an Event.
func (d *draft) showStall(next *ruling) (since metav1.Time) {
	old := d.condition(v1.ConditionStalled)
	if old == nil || old.Reason != next.reason || d.newlyAsked() {
		d.unset(v1.ConditionStalled)
		if next.reason == v1.ReasonSpecInvalid {
			d.warn("StackConfigInvalid", next.message) // the Pulumi Kubernetes Operator's name for this Event
		} else {
			d.warn(next.reason, next.message)
		}
	}
	d.set(v1.ConditionReady, metav1.ConditionFalse, v1.ReasonNotReady, next.message)
	d.set(v1.ConditionStalled, metav1.ConditionTrue, next.reason, next.message)
	return d.condition(v1.ConditionStalled).LastTransitionTime
}

// showWarnings sets the conditions that do not bear on Ready and do not come from a run.
func (d *draft) showWarnings() {
	var failing, abandons string
	if d.Failures.Sweeping != "" {
		failing = "The operator's housekeeping for this Stack fails, and is tried again: " + d.Failures.Sweeping
	}
	if d.Stack.Abandoned() && !d.Stack.Deleting() {
		abandons = "Deleting this Stack will destroy nothing and wait for nothing, because it has the annotation " + v1.AnnotationAbandon +
			". To remove that: " + d.removeAnnotation(v1.AnnotationAbandon)
	}
	d.showWarning(v1.ConditionCleanupFailing, v1.ReasonRequestFailed, failing)
	if d.Forge.Tried || d.Stack.Spec.Forge == nil {
		d.showWarning(v1.ConditionForgeFailing, v1.ReasonForgeUnavailable, d.Forge.Problem)
	}
	d.showWarning(v1.ConditionNoPreviews, v1.ReasonNoCredentials, d.Stack.Spec.WhyNoPreviews())
	d.showWarning(v1.ConditionWillAbandon, v1.ReasonAbandonAnnotation, abandons)
}

// showWarning sets a condition to true, and adds a Warning Event if the Stack did not have that condition. An empty
// message removes the condition.
func (d *draft) showWarning(conditionType, reason, message string) {
	if message != "" && d.condition(conditionType) == nil {
		d.warn(reason, message)
	}
	d.showNote(conditionType, reason, message)
}

// showNote is like showWarning, without the Event.
func (d *draft) showNote(conditionType, reason, message string) {
	if message == "" {
		d.unset(conditionType)
		return
	}
	d.set(conditionType, metav1.ConditionTrue, reason, message)
}

// set writes a condition. Its lastTransitionTime changes only if its status does.
func (d *draft) set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&d.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason,
		Message: protocol.Clip(message, maxConditionBytes), LastTransitionTime: d.timestamp(),
	})
}

func (d *draft) unset(conditionType string) {
	meta.RemoveStatusCondition(&d.Status.Conditions, conditionType)
}
