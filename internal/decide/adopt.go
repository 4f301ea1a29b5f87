package decide

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/shell"
)

// upstreamPoll is how often an Update of the Pulumi Kubernetes Operator is read while it is in progress. Updates are not watched.
const upstreamPoll = 10 * time.Second

// StackjobRun returns the run in progress, unless the Pulumi Kubernetes Operator started it.
func StackjobRun(status *v1.StackStatus) *v1.CurrentUpdate {
	if run := status.CurrentUpdate; run != nil && run.Purpose != "" {
		return run
	}
	return nil
}

// adopt takes over the status that the Pulumi Kubernetes Operator left, so that a Stack which is up to date does not
// run again, and can still be destroyed.
func (d *draft) adopt() {
	last := d.Status.LastUpdate
	if last != nil && last.ConfigDigest == "" {
		last.ConfigDigest, last.CredentialsDigest = d.Inputs.ConfigDigest, d.Inputs.CredentialsDigest
	}
	if d.Status.Sequence > 0 || (last == nil && d.Status.CurrentUpdate == nil) {
		return
	}
	if len(d.Status.States) == 0 {
		d.Status.States = []v1.State{d.unidentifiedState()}
	}
	// A destroy needs a revision to fetch. The Pulumi Kubernetes Operator records none when the repository
	// is set in workspaceTemplate, so the source's present revision is used then.
	if state := &d.Status.States[0]; last != nil && state.Revision == "" {
		state.Revision = cmp.Or(last.LastAttemptedCommit, d.Source.Revision)
	}
}

// unidentifiedState returns a placeholder for status.states. It stands for the state that the spec names, until a run identifies it.
func (f facts) unidentifiedState() v1.State {
	state := v1.State{ID: v1.AdoptedStateID, Stack: f.Stack.Spec.StackName(), SourceID: f.Source.ID}
	state.Backend, _ = protocol.SplitURL(f.Stack.Spec.Backend)
	if f.Status.ProjectInfo != nil {
		state.Project = f.Status.ProjectInfo.Name
	}
	last := f.Status.LastUpdate
	state.Proven = state.Project != "" || (last != nil && (last.State == v1.OutcomeSucceeded || last.LastSuccessfulCommit != ""))
	return state
}

// isAdoptedState reports whether adopted is a placeholder from unidentifiedState, and stands for the state that a run has reported.
func (f facts) isAdoptedState(reported, adopted v1.State) bool {
	return adopted.ID == v1.AdoptedStateID && adopted.Stack == reported.Stack &&
		adopted.Backend == f.unidentifiedState().Backend && (adopted.Project == "" || adopted.Project == reported.Project)
}

// awaitUpstream leaves the Stack alone while an Update of the Pulumi Kubernetes Operator is in progress for it.
func awaitUpstream(f facts) *ruling {
	if !f.UpstreamBusy {
		return nil
	}
	// Only the Pulumi Kubernetes Operator removes the Update's finalizer. If that operator is gone, a person has to remove it.
	name := f.Status.CurrentUpdate.Name
	update := fmt.Sprintf("-n %s updates.auto.pulumi.com %s", f.Stack.Namespace, shell.Word(name))
	message := fmt.Sprintf("The Pulumi Kubernetes Operator's Update %s has not finished. "+
		"If that operator is gone and Pulumi no longer runs in the workspace pod: "+
		`kubectl patch %s --type=merge -p '{"metadata":{"finalizers":null}}' && kubectl delete %[2]s`, name, update)
	return progress(v1.ReasonUpstreamInFlight, message).wakeAt(f.now.Add(upstreamPoll))
}
