package decide

import (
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
	if d.Status.Sequence > 0 || len(d.Status.States) > 0 || (last == nil && d.Status.CurrentUpdate == nil) {
		return
	}
	state := d.unidentifiedState()
	if last != nil {
		state.Revision = last.LastAttemptedCommit
	}
	d.Status.States = []v1.State{state}
}

// unidentifiedState stands for whichever state the spec leads to.
func (d *decider) unidentifiedState() v1.State {
	state := v1.State{ID: v1.AdoptedStateID, Stack: d.Stack.Spec.StackName(), SourceID: d.Source.ID}
	state.Backend, _ = protocol.SplitURL(d.Stack.Spec.Backend)
	if d.Status.ProjectInfo != nil {
		state.Project = d.Status.ProjectInfo.Name
	}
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
	return d.progress(v1.ReasonUpstreamInFlight, fmt.Sprintf(
		"The Pulumi Kubernetes Operator's Update %[1]s has not finished. If that operator is gone and Pulumi no longer runs "+
			"in the workspace pod: kubectl -n %[2]s delete updates.auto.pulumi.com %[1]s --wait=false", run.Name, d.Stack.Namespace))
}
