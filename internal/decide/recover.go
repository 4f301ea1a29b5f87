package decide

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A run that is killed may leave Pulumi's lock, and resource operations whose end is unknown. The next run that takes the lock
// cleans up after it. If no such run is due, a recovery is started just for that.

// maxDeadRuns limits status.deadRuns. A run that takes the lock and succeeds removes the entries for its state, so the list
// grows only while no such run succeeds.
const maxDeadRuns = 20

// rememberDeadRun adds a killed run to status.deadRuns, with the proof that lets a later run remove its lock. After a successful run that
// took the lock, it removes the entries for that run's state.
func (d *draft) rememberDeadRun(run *v1.CurrentUpdate, end ending) {
	kind, result := protocol.KindOf(run), end.result
	if kind.TakesLock() && result.Succeeded() {
		d.Status.DeadRuns = slices.DeleteFunc(d.Status.DeadRuns, func(dead v1.DeadRun) bool { return dead.StateID == run.Claim.State.ID })
	}
	if kind.TakesLock() && result.Inspected {
		d.markVisited()
	}
	if !result.Unclean || end.death == nil {
		return
	}
	// A recovery writes to the state, so none follows a killed run that did not take the lock, such as a preview. None follows a killed
	// recovery either, because that could go on for ever.
	end.death.Visited = !kind.TakesLock() || kind.Name == protocol.KindRecovery
	d.Status.DeadRuns = append(d.Status.DeadRuns, *end.death)
	if len(d.Status.DeadRuns) > maxDeadRuns {
		d.Status.DeadRuns = slices.Delete(d.Status.DeadRuns, 1, 2) // the first stays, since it may be the one that holds the lock
	}
}

// rememberPendingOperations records the interrupted resource operations that a run has found in the state, or has left behind itself.
func (d *draft) rememberPendingOperations(run *v1.CurrentUpdate, result *protocol.Result) {
	if !protocol.KindOf(run).TakesLock() {
		return
	}
	askedBefore := d.Status.PendingCreates()
	if result.Inspected {
		d.Status.PendingOperations = slices.Clone(result.PendingOperations)
	} else {
		d.Status.PendingOperations = protocol.JoinPending(d.Status.PendingOperations, protocol.Unlisted(result.PendingOperations))
	}
	// A person's answer names the run that left the creates. Once another run has changed resources, the same URN may be pending for a new
	// reason. The pending operations then get the new run's name, so that the old answer no longer applies.
	question := run.Name
	if !result.Touched && len(askedBefore) > 0 {
		question = askedBefore[0].Run
	}
	for i := range d.Status.PendingOperations {
		d.Status.PendingOperations[i].Run = question
	}
}

func (d *draft) markVisited() {
	for i := range d.Status.DeadRuns {
		d.Status.DeadRuns[i].Visited = true
	}
}

// recoverAtRest starts a recovery to remove a killed run's lock, unless a retry is coming that will remove it.
func recoverAtRest(f facts) *ruling {
	last := f.Status.LastUpdate
	unvisited := slices.ContainsFunc(f.Status.DeadRuns, func(dead v1.DeadRun) bool { return !dead.Visited })
	willRetry := last.State == v1.OutcomeFailed && !f.nextRetry(last).IsZero()
	if !unvisited || willRetry || !f.mayRunInBackground() {
		return nil
	}
	return startInBackground(f, v1.PurposeRecover, "a killed run")
}

func (d *draft) rememberRecovery(run *v1.CurrentUpdate, result *protocol.Result) {
	d.markVisited()
	if result.Succeeded() {
		d.inform("Recovered", fmt.Sprintf("Run %s cleaned up after a killed run.", run.Name))
	} else {
		d.warn("RecoveryFailed", fmt.Sprintf("Run %s could not clean up after a killed run: %s", run.Name, result.Message))
	}
}

// hasUnansweredCreates reports whether a create was interrupted, and nobody has said yet whether the resource exists.
func (f facts) hasUnansweredCreates() bool {
	answer, _ := f.current().Resolution() // askAboutPending shows the error
	return len(f.Status.PendingCreates()) > 0 && answer == nil
}

func askAboutPending(f facts, last *v1.LastUpdate) *ruling {
	creates := f.Status.PendingCreates()
	var urns []string
	for _, op := range creates[:min(len(creates), 10)] {
		urns = append(urns, protocol.Clip(op.URN, 300)) // this leaves room in the condition for the whole command below
	}
	example, _ := json.Marshal(v1.Resolution{Run: creates[0].Run, Import: map[string]string{creates[0].URN: "ID"}})
	message := fmt.Sprintf("%d create(s) were interrupted, and the resources may exist: %s (all are in status.pendingOperations). "+
		"Look for each. List it under \"import\" with its ID if it exists, or under \"discard\" if it does not: %s",
		len(creates), strings.Join(urns, ", "), f.annotate(v1.AnnotationResolvePending, string(example)))
	if _, err := f.current().Resolution(); err != nil {
		message += "\nThe present answer is not used: " + err.Error()
	}
	if last.Reason != v1.ReasonPendingOperations {
		message += fmt.Sprintf("\nThe last run failed with %s: %s", last.Reason, last.Message)
	}
	return stall(v1.ReasonPendingOperations, message+f.orAbandon()).settle(v1.OutcomeFailed, last.Name, last.LastAttemptedCommit)
}
