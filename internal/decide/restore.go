package decide

import (
	"cmp"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A Stack's status can be removed, put back as it was earlier, or restored from a backup into a
// Stack with another UID. It then says nothing reliable about what has been applied.

// inherited reports whether the status belonged to an earlier Stack of the same name, as after a restore from a backup.
func inherited(stack *v1.Stack) bool {
	return slices.ContainsFunc(namedRuns(&stack.Status), stack.RunOfPredecessor)
}

func namedRuns(status *v1.StackStatus) (runs []string) {
	if status.CurrentUpdate != nil {
		runs = append(runs, status.CurrentUpdate.Name)
	}
	if status.LastUpdate != nil {
		runs = append(runs, status.LastUpdate.Name)
	}
	if status.PendingPlan != nil {
		runs = append(runs, status.PendingPlan.Run)
	}
	return runs
}

// statusIsBehind reports whether the Stack has a logbook of a run that its status does not know of.
func (f facts) statusIsBehind() bool {
	newest := v1.RunSequence(f.NewestRun.Name)
	if newest > f.Status.Sequence {
		return true
	}
	// A restore first creates the Stack and then writes its status, and run 1 may begin in between. Its number is then no higher than the
	// numbers of the earlier Stack's runs in the restored status. A run that began after the restore always has a higher number.
	return newest > 0 && slices.ContainsFunc(namedRuns(&f.Status), func(run string) bool {
		return f.Stack.RunOfPredecessor(run) && newest <= v1.RunSequence(run)
	})
}

// distrustRestored makes sure that a restored Stack runs again, and that it knows its states. It clears the generations in a restored
// status: a new Stack counts its generations from 1, so an old generation could match the current one by chance.
func (d *draft) distrustRestored() {
	status := &d.Status
	if list, newer := annotatedStates(d.Stack); newer || (status.Sequence == 0 && len(status.States) == 0) {
		d.restoreStates(list.States)
		d.restoreInterruptions(list)
	}
	for i := range status.States {
		if state := &status.States[i]; state.ID != v1.AdoptedStateID && (status.Sequence == 0 || inherited(d.Stack)) {
			state.Proven = true
		}
	}
	if run := status.CurrentUpdate; run != nil && d.Stack.RunOfPredecessor(run.Name) {
		run.MarkRestored()
	}
	if last := status.LastUpdate; last != nil && (d.statusIsBehind() || d.Stack.RunOfPredecessor(last.Name)) {
		last.MarkRestored()
	}
	d.distrustInheritedPlan()
}

// restoreStates adds the states from the annotation stackjob.io/states to a status that is older than the annotation. It removes no state,
// and counts a state as empty only if the annotation and the status agree.
func (d *draft) restoreStates(newer []v1.State) {
	for _, state := range newer {
		if i := slices.IndexFunc(d.Status.States, func(known v1.State) bool { return known.ID == state.ID }); i >= 0 {
			known := d.Status.States[i]
			state.Revision = known.Revision
			state.Empty = state.Empty && known.Empty
			// The old mismatch is kept only if the identity is unchanged. Otherwise an old accept-state annotation could
			// make the Stack forget the newer state.
			if state.Identity == known.Identity {
				state.Mismatch = known.Mismatch
			}
			state.Identity = cmp.Or(state.Identity, known.Identity)
			d.Status.States = slices.Delete(d.Status.States, i, i+1)
		}
		d.Status.States = append(d.Status.States, state)
	}
}

// restoreInterruptions brings back the pending creates that Pulumi's state does not list, and the proofs that dead runs are dead.
func (d *draft) restoreInterruptions(list stateList) {
	d.Status.PendingOperations = protocol.JoinPending(d.Status.PendingOperations, list.Unlisted)
	for _, dead := range list.DeadRuns {
		if !slices.ContainsFunc(d.Status.DeadRuns, func(known v1.DeadRun) bool { return known.Run == dead.Run }) {
			d.Status.DeadRuns = append(d.Status.DeadRuns, dead)
		}
	}
}

// resumeNewestRun handles a logbook whose run the status does not know of, by making that run status.currentUpdate. Later passes wait for
// the run if it is still going, and record its result. Its input is unknown, so another run follows it.
func (d *draft) resumeNewestRun() *ruling {
	labels := d.NewestRun.Labels
	run := &v1.CurrentUpdate{
		Name: d.NewestRun.Name, Purpose: v1.Purpose(labels[v1.LabelPurpose]), Type: v1.Operation(labels[v1.LabelOperation]),
		Trigger: triggerRestore, StartTime: d.timestamp(),
	}
	d.Status.Sequence = v1.RunSequence(run.Name)
	d.Status.CurrentUpdate = run
	d.dropPlan()
	// The run may be for a StackOperation other than the one in status.operation, which must not get its result.
	d.forgetStackOp()
	if last := d.Status.LastUpdate; last != nil && d.Stack.RunOfPredecessor(last.Name) {
		d.Status.LastUpdate = nil // otherwise statusIsBehind would stay true
	}
	d.warn("StatusRestored", "The status did not know of run "+run.Name+", as after a restore. The Stack runs again.")
	return progress(v1.ReasonProcessing, "The status was lost or is out of date, and is being rebuilt.").wakeAt(d.now.Add(atOnce))
}
