package decide

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const upstreamPoll = 10 * time.Second

// adopt takes over the status that the Pulumi Kubernetes Operator left, so that a settled Stack
// runs nothing and can still be destroyed.
func (d *decider) adopt() {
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
	// That operator records no revision for a repository that only the workspace template names.
	if state := &d.Status.States[0]; last != nil && state.Revision == "" {
		state.Revision = cmp.Or(last.LastAttemptedCommit, d.Source.Revision)
	}
}

// unidentifiedState stands for whichever state the spec leads to.
func (d *decider) unidentifiedState() v1.State {
	state := v1.State{ID: v1.AdoptedStateID, Stack: d.Stack.Spec.StackName(), SourceID: d.Source.ID}
	state.Backend, _ = protocol.SplitURL(d.Stack.Spec.Backend)
	if d.Status.ProjectInfo != nil {
		state.Project = d.Status.ProjectInfo.Name
	}
	last := d.Status.LastUpdate
	state.Proven = state.Project != "" || (last != nil && (last.State == v1.OutcomeSucceeded || last.LastSuccessfulCommit != ""))
	return state
}

// identifies reports whether a state that a run reported is the one that was adopted.
func (d *decider) identifies(reported, adopted v1.State) bool {
	return adopted.ID == v1.AdoptedStateID && adopted.Stack == reported.Stack &&
		adopted.Backend == d.unidentifiedState().Backend && (adopted.Project == "" || adopted.Project == reported.Project)
}

// awaitUpstream leaves the Stack alone while the other operator has an update in flight on it.
func (d *decider) awaitUpstream() bool {
	run := d.Status.CurrentUpdate
	if run == nil || run.Purpose != "" {
		return false
	}
	if !d.UpstreamBusy {
		d.Status.CurrentUpdate = nil
		return false
	}
	d.wakeIn(upstreamPoll)
	// Only that operator removes the finalizer, and the Update would hold up the Stack's deletion.
	update := fmt.Sprintf("-n %s updates.auto.pulumi.com %s", d.Stack.Namespace, run.Name)
	return d.progress(v1.ReasonUpstreamInFlight, fmt.Sprintf(
		"The Pulumi Kubernetes Operator's Update %s has not finished. If that operator is gone and Pulumi no longer runs in the workspace pod: "+
			`kubectl patch %s --type=merge -p '{"metadata":{"finalizers":null}}' && kubectl delete %[2]s`, run.Name, update))
}
