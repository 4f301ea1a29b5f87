package decide

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Under `onDrift: Repair`, drift makes an update due, which refreshes first. It waits for all that any update waits for, such as an
// approval or a window. Only this file writes status.repair.

const (
	triggerDrift = "drift"
	// repairLimit is how many times in a row one resource is put back. Something else then keeps changing it.
	repairLimit = 3
)

// scheduleRepair records what a drift check has found, and makes a repair due unless a resource has drifted again after each of the last
// repairs. It returns the reason and the last sentence of the condition Drifted, for a check that has found drift.
func (d *draft) scheduleRepair(drifted []string) (reason, outlook string) {
	last := d.Status.LastUpdate
	if len(drifted) == 0 || !d.repairsDrift() {
		d.Status.Repair = nil
		return v1.ReasonDriftDetected, "An update with spec.refresh puts them back."
	}
	if last.StateEdited {
		d.Status.Repair = nil
		return v1.ReasonDriftDetected, "They are not repaired until the next update, because an update would also undo an operation's edit of the state."
	}
	// A person who edits the spec or asks for a run has presumably seen to the cause.
	var before map[string]int32
	if old := d.Status.Repair; old != nil && old.Generation == last.Generation && old.ReconcileRequest == last.ReconcileRequest {
		before = old.Found
	}
	found := map[string]int32{}
	var returning []string
	for _, resource := range drifted {
		found[resource] = min(before[resource], repairLimit) + 1
		if found[resource] > repairLimit {
			returning = append(returning, resource)
		}
	}
	d.Status.Repair = &v1.Repair{Input: last.Input, Revision: last.LastAttemptedCommit, Due: len(returning) == 0, Found: found}
	if len(returning) == 0 {
		return v1.ReasonDriftDetected, "An update is due to put them back (spec.onDrift)."
	}
	return v1.ReasonDriftReturns, fmt.Sprintf("The repair has stalled, because %s drifted again after each of %d repairs. "+
		"Stop whatever changes it, or have the program ignore the property. To let the next check repair it again: %s",
		strings.Join(returning, ", "), repairLimit, d.askAgain(last.Name))
}

// repairsDrift is false if the Stack's resources are not those of an update, as when it has expired.
func (f facts) repairsDrift() bool {
	last := f.Status.LastUpdate
	return f.Stack.Spec.OnDrift == v1.DriftRepair && last != nil && last.Type == v1.OperationUp && !last.Restored()
}

// noteStateEdit keeps a repair from undoing a StackOperation, as it would if it created a forgotten resource again or deleted an
// imported one. Whoever has asked for the operation is presumably about to change the program too.
func (d *draft) noteStateEdit(run *v1.CurrentUpdate) {
	edits := []v1.Operation{
		v1.OperationImport, v1.OperationForget, v1.OperationRename, v1.OperationRestore, v1.OperationProtect, v1.OperationUnprotect,
	}
	if last := d.Status.LastUpdate; last != nil && slices.Contains(edits, run.Type) {
		last.StateEdited, d.Status.Repair = true, nil
	}
}

// revisionToApply returns the revision of the update that is due. A repair keeps to the revision that is deployed, and does not take along
// a commit that spec.paths has passed over.
func (f facts) revisionToApply() string {
	if f.current().RepairIsDue() && f.changeSince(f.Status.Repair.Input, f.Status.Repair.Revision) == "" {
		return f.Status.Repair.Revision
	}
	return f.Source.Revision
}

// finishRepair notes that an update has succeeded, and reports whether it was the repair that was due. The counts stay for the next check.
func (d *draft) finishRepair(run *v1.CurrentUpdate) (repaired bool) {
	if d.Status.Repair == nil {
		return false
	}
	if d.Stack.Spec.OnDrift != v1.DriftRepair || run.Type != v1.OperationUp {
		d.Status.Repair = nil
		return false
	}
	repaired = d.Status.Repair.Due && run.Repairs
	d.Status.Repair.Due = d.Status.Repair.Due && !repaired
	return repaired
}
