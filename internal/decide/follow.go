package decide

import (
	"cmp"
	"fmt"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// lostPoll is how often the node of a lost run is looked at. Nodes are not watched.
const lostPoll = 5 * time.Second

// followRun decides while a run is in progress. It reports false once the run is recorded.
func (d *decider) followRun() bool {
	run := d.Status.CurrentUpdate
	if run == nil {
		return false
	}
	if run.Claim == nil {
		return d.followUnclaimed(run)
	}

	result, death := d.Run.Record.Result, d.death(run)
	if result == nil && death != nil {
		result = d.resultOfDead(run, death)
	}
	switch {
	case result != nil && (!result.Unclean || death != nil):
		return d.finish(run, result, death)
	case d.lost(run):
		return d.askForProof(run)
	}
	return d.supervise(run)
}

// noteClaim copies the claim into the status, where neither the program nor a deletion reaches it.
func (d *decider) noteClaim() {
	run, claim := d.Status.CurrentUpdate, d.Run.Record.Claim
	if run == nil || run.Claim != nil || (claim == nil && d.Run.HasConfigMap) {
		return
	}
	if claim != nil && claim.Pod != "" && claim.State.ID != "" {
		run.Claim = claim.DeepCopy()
		return
	}
	// The record is lost or garbled, so any pod that got as far as the runner may have claimed.
	for i := range d.Run.Pods {
		if pod := &d.Run.Pods[i]; claim != nil || runnerStarted(pod) {
			holder := v1.Holder{Pod: pod.Name, Node: pod.Spec.NodeName, Hostname: pod.Name, Since: run.StartTime}
			run.Claim = &v1.Claim{Holder: holder, State: d.unidentifiedState()}
			return
		}
	}
	if claim != nil {
		run.Claim = &v1.Claim{State: d.unidentifiedState()}
	}
}

// finish first gets the result into the ConfigMap, where pipelines read it, and then records it.
func (d *decider) finish(run *v1.CurrentUpdate, result *protocol.Result, death *v1.DeadRun) bool {
	if d.Run.HasConfigMap && d.Run.Record.Result == nil {
		d.Action, d.Result = Conclude, result
		return d.showRun(run, "")
	}
	if job := d.Run.Job; run.Claim == nil && job != nil && job.DeletionTimestamp == nil && !JobFinished(job) && withdrawn(result) {
		d.Action = DeleteJob
		return d.showRun(run, "")
	}
	d.record(run, result, death)
	return false
}

// withdrawn reports whether an unclaimed run was called off, so that its Job may never end by itself.
func withdrawn(result *protocol.Result) bool {
	return result.Void() || result.Reason == v1.ReasonCancelled || result.Reason == v1.ReasonTimedOut
}

// death returns the proof that the pod which claimed the run is dead, if there is one. A pod that
// is merely gone or Failed may still be running on a node that the cluster cannot see.
func (d *decider) death(run *v1.CurrentUpdate) *v1.DeadRun {
	dead := &v1.DeadRun{Holder: run.Claim.Holder, Run: run.Name, StateID: run.Claim.State.ID, Until: d.timestamp()}
	switch ended := runnerEnded(d.pod(run.Claim.Pod)); {
	case ended != nil:
		dead.Proof = v1.ProofContainerEnded
		if ended.FinishedAt.After(run.StartTime.Add(-time.Hour)) { // a kubelet that lost the container gives no time
			dead.Until = ended.FinishedAt
		}
	case d.Run.Node == NodeOutOfService:
		dead.Proof = v1.ProofNodeOutOfService
	case d.lost(run) && d.Stack.Annotations[v1.AnnotationUnlock] == run.Name:
		dead.Proof = v1.ProofConfirmed
	default:
		return nil
	}
	return dead
}

// lost reports whether the cluster has no news of the pod that claimed the run.
func (d *decider) lost(run *v1.CurrentUpdate) bool {
	pod := d.pod(run.Claim.Pod)
	if pod == nil || PodFinished(pod) || d.Run.Node != NodeHealthy {
		return true
	}
	// A kubelet reports nothing more of a deleted pod for as long as a sidecar holds out.
	result := d.Run.Record.Result
	return result != nil && pod.DeletionTimestamp != nil && d.reached(result.EndTime.Add(patience))
}

func (d *decider) askForProof(run *v1.CurrentUpdate) bool {
	d.wakeIn(lostPoll)
	return d.stallPatiently(v1.ReasonRunLost, fmt.Sprintf(
		"There is no news of pod %s of run %s on node %s, and Pulumi may still be running in it. Confirm that the node is "+
			"off or that the pod's processes are gone. Then taint the node node.kubernetes.io/out-of-service, or: %s",
		run.Claim.Pod, run.Name, run.Claim.Node, d.annotate(v1.AnnotationUnlock, run.Name)))
}

// resultOfDead makes up for a result that did not reach the ConfigMap.
func (d *decider) resultOfDead(run *v1.CurrentUpdate, death *v1.DeadRun) *protocol.Result {
	result := d.failure(run, v1.ReasonOutcomeUnknown, fmt.Sprintf(
		"Pod %s was lost with node %s before it reported, so the outcome is unknown.", death.Pod, death.Node))
	if ended := runnerEnded(d.pod(death.Pod)); ended != nil {
		if last, err := protocol.ParseResult(ended.Message); err == nil {
			if last.OutputsProblem == "" && last.Succeeded() && writesOutputs(run) {
				last.OutputsProblem = v1.ReasonNotReported
			}
			return last
		}
		result = d.failure(run, v1.ReasonKilled, fmt.Sprintf(
			"Pod %s was killed (%s, exit code %d) before it reported, so the outcome is unknown.",
			death.Pod, cmp.Or(ended.Reason, "Error"), ended.ExitCode))
	}
	result.Touched, result.Unclean, result.PendingOperations = true, true, d.Run.Record.Unread
	if d.Stack.Annotations[v1.AnnotationCancel] == run.Name {
		result.Final = true
	}
	return result
}

// supervise leaves a claimed run alone, unless a person cancels it or it is only a drift check
// in the way of real work.
func (d *decider) supervise(run *v1.CurrentUpdate) bool {
	if !d.cancelled(run) && (run.Purpose != v1.PurposeDriftCheck || !d.outdated(run)) {
		if pod := d.pod(run.Claim.Pod); PodUnready(pod) {
			d.wakeIn(lostPoll) // the node may be marked after its pods
		}
		return d.showRun(run, "")
	}
	if d.Run.HasConfigMap && d.Run.Record.Stop == "" && d.Run.Record.Result == nil {
		d.Action = Stop
	}
	return d.showRun(run, fmt.Sprintf(" It is being cancelled, and Pulumi finishes the resource operations in flight. "+
		"If one never ends: kubectl -n %s delete pod %s --grace-period=1", d.Stack.Namespace, run.Claim.Pod))
}

func (d *decider) cancelled(run *v1.CurrentUpdate) bool {
	return d.Stack.Annotations[v1.AnnotationCancel] == run.Name
}

func (d *decider) failure(run *v1.CurrentUpdate, reason, message string) *protocol.Result {
	return &protocol.Result{
		Header: protocol.Current, Operation: run.Label(), Generation: run.Generation, Revision: run.Commit,
		Outcome: v1.OutcomeFailed, Reason: reason, Message: protocol.Clip(protocol.Plain(message), protocol.MaxMessageBytes),
		StartTime: run.StartTime, EndTime: d.timestamp(), Final: reason == v1.ReasonCancelled,
	}
}
