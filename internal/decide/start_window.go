package decide

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/window"
)

// awaitWindow delays an update or a destroy until spec.windows allows it, unless a person has set the annotation override-window for it.
func awaitWindow(f facts, run v1.CurrentUpdate) *ruling {
	if len(f.Stack.Spec.Windows) == 0 || !keepsToWindows(&run) || f.overrideOf(run) != "" {
		return nil
	}
	calendar, _ := window.Parse(f.Stack.Spec.Windows) // a Stack with an invalid window stalls before it gets here
	at, found := calendar.Opens(f.now)
	if found && f.reached(at) {
		return nil
	}
	closed, when := &v1.ClosedWindow{Input: f.overrideValue(run)}, "No window is in sight."
	if found {
		closed.OpensAt, when = new(metav1.NewTime(at.UTC())), "The next one opens at "+describeTime(at)+"."
	}
	next := progress(v1.ReasonOutsideWindow, "The "+string(run.Type)+" waits for a window (spec.windows). "+when+
		" To start it now: "+f.annotate(v1.AnnotationOverrideWindow, closed.Input)).wakeAt(at)
	next.window = closed
	return next
}

func keepsToWindows(run *v1.CurrentUpdate) bool {
	return protocol.KindOf(run).TakesLock() && (run.Type == v1.OperationUp || run.Type == v1.OperationDestroy)
}

// overrideValue is what a person has to put into the annotation override-window to let a run through. It is a digest of the
// run's input and of the run before it, so that it does not fit a later run with the same input, such as a resync.
func (f facts) overrideValue(run v1.CurrentUpdate) string {
	parts := []string{
		string(f.Stack.UID), strconv.FormatInt(f.Stack.Generation, 10), f.Stack.Request(), f.Inputs.ConfigDigest, run.Commit, run.StateID,
	}
	if isForStackOp(&run) {
		parts = append(parts, string(f.Status.Operation.UID))
	} else if last := f.Status.LastUpdate; last != nil {
		parts = append(parts, last.Name, strconv.FormatInt(last.Generation, 10))
	}
	return v1.Digest(parts...)[:12]
}

// overrideOf returns the value of the annotation override-window if it was given for this run, or for a failed run that this
// run retries. Otherwise it returns "".
func (f facts) overrideOf(run v1.CurrentUpdate) string {
	given, last := f.Stack.Annotations[v1.AnnotationOverrideWindow], f.Status.LastUpdate
	if given == "" || !keepsToWindows(&run) {
		return ""
	}
	if given == f.overrideValue(run) {
		return given
	}
	retries := !isForStackOp(&run) && last != nil && last.State == v1.OutcomeFailed && last.Type == run.Type &&
		f.changeSince(last.Input, revisionToCompare(run.StateID, last.LastAttemptedCommit)) == ""
	if retries && given == last.Override {
		return given
	}
	return ""
}
