package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

// lostPoll is how often the node of a lost run is read. Nodes are not watched.
const lostPoll = 5 * time.Second

// sidecarSilence is how long the kubelet may say nothing about a deleted pod whose runner has reported, before the run counts as lost.
const sidecarSilence = 30 * time.Second

// ending is how a run ended. It is empty while the run goes on.
type ending struct {
	result *protocol.Result
	// steps is set if the operator reports for a runner that died in the middle of an update.
	steps []protocol.Step
	// death is set if the pod that claimed the run is proven dead.
	death *v1.DeadRun
}

// follow decides about a run in progress. It returns nil once the run is over, and its result can go into the status.
func follow(f facts, run *v1.CurrentUpdate, end ending) *ruling {
	job := f.Run.Job
	switch {
	case end.result == nil && run.Claim == nil:
		return awaitClaim(f, run)
	case end.result == nil && f.lost(run):
		return askForProof(f, run)
	case end.result == nil:
		return supervise(f, run)
	case f.Run.HasLogbook && f.Run.Logbook.Result == nil:
		// The result goes into the logbook before the status, because pipelines read it there.
		next := showRun(f, run, "").withAction(WriteResult)
		next.result, next.steps = end.result, end.steps
		return next
	case run.Claim == nil && job != nil && job.DeletionTimestamp == nil && !pods.JobFinished(job) && withdrawn(end.result):
		return showRun(f, run, "").withAction(DeleteJob)
	}
	return nil
}

// endOf says how a run has ended. A run whose Pulumi was killed is over only once its
// pod is proven dead, because the next run removes Pulumi's lock on that proof.
func (f facts) endOf(run *v1.CurrentUpdate) ending {
	reported := f.Run.Logbook.Result
	if run.Claim == nil && reported == nil {
		return ending{result: f.endOfUnclaimed(run)}
	}
	if run.Claim == nil {
		return ending{result: reported}
	}
	switch death := f.proofOfDeath(run); {
	case death != nil && reported == nil:
		result, steps := f.resultOfDead(run, death)
		return ending{result: result, steps: steps, death: death}
	case death != nil:
		return ending{result: reported, death: death}
	case reported != nil && !reported.Unclean:
		return ending{result: reported}
	}
	return ending{}
}

// noteClaim copies the claim from the logbook into the status, where it is safe
// if the program overwrites the logbook or someone deletes it.
func (d *draft) noteClaim() {
	run, claim := d.Status.CurrentUpdate, d.Run.Logbook.Claim
	if run == nil || run.Claim != nil || (claim == nil && d.Run.HasLogbook) {
		return
	}
	if claim != nil && claim.Pod != "" && claim.State.ID != "" {
		run.Claim = claim.DeepCopy()
		return
	}
	// The logbook is lost or garbled, so any pod whose runner has started may have claimed the run.
	for i := range d.Run.Pods {
		if pod := &d.Run.Pods[i]; claim != nil || pods.RunnerStarted(pod) {
			holder := v1.Holder{Pod: pod.Name, Node: pod.Spec.NodeName, Hostname: pod.Name, Since: run.StartTime}
			run.Claim = &v1.Claim{Holder: holder, State: d.unidentifiedState()}
			return
		}
	}
	if claim != nil {
		run.Claim = &v1.Claim{State: d.unidentifiedState()}
	}
}

// withdrawn reports whether the operator called off a run that no pod had claimed. The run's pod may be
// stuck, so its Job has to be deleted.
func withdrawn(result *protocol.Result) bool {
	return result.Void() || result.Reason == v1.ReasonCancelled || result.Reason == v1.ReasonTimedOut
}

// proofOfDeath returns the proof that the pod which claimed the run is dead, if there is one. A pod that
// is merely gone or Failed may still be running on a node that the cluster cannot reach.
func (f facts) proofOfDeath(run *v1.CurrentUpdate) *v1.DeadRun {
	dead := &v1.DeadRun{Holder: run.Claim.Holder, Run: run.Name, StateID: run.Claim.State.ID, Until: f.timestamp()}
	switch exit := pods.RunnerEnded(f.pod(run.Claim.Pod)); {
	case exit != nil:
		dead.Proof = v1.ProofContainerEnded
		if exit.FinishedAt.After(run.StartTime.Add(-time.Hour)) { // a kubelet that has lost track of the container reports no time
			dead.Until = exit.FinishedAt
		}
	case f.Run.Node == NodeOutOfService:
		dead.Proof = v1.ProofNodeOutOfService
	case f.lost(run) && confirmsDead(f.Stack, run.Name):
		dead.Proof = v1.ProofConfirmed
	default:
		return nil
	}
	return dead
}

// lost reports whether the cluster has no news of the pod that claimed the run.
func (f facts) lost(run *v1.CurrentUpdate) bool {
	pod, result := f.pod(run.Claim.Pod), f.Run.Logbook.Result
	if pod == nil || pods.Finished(pod) || f.Run.Node != NodeHealthy {
		return true
	}
	// A kubelet reports nothing more of a deleted pod while a sidecar is still running in it.
	return result != nil && pod.DeletionTimestamp != nil && f.reached(result.EndTime.Add(sidecarSilence))
}

func askForProof(f facts, run *v1.CurrentUpdate) *ruling {
	return stallForNow(v1.ReasonRunLost, fmt.Sprintf(
		"There is no news of pod %s of run %s on node %s, and Pulumi may still be running in it. Confirm that the node is "+
			"off or that the pod's processes are gone. Then taint the node node.kubernetes.io/out-of-service, or: %s",
		run.Claim.Pod, run.Name, run.Claim.Node, f.annotate(v1.AnnotationUnlock, run.Name))).wakeAt(f.now.Add(lostPoll))
}

// resultOfDead returns the result of a run whose pod died without writing one to the logbook. It uses the runner's termination message if
// there is one. Otherwise it assumes that resources were changed and that Pulumi's lock remains, and returns the steps
// that the runner had reported so far.
func (f facts) resultOfDead(run *v1.CurrentUpdate, death *v1.DeadRun) (*protocol.Result, []protocol.Step) {
	var lastWords string
	result := f.failure(run, v1.ReasonOutcomeUnknown, fmt.Sprintf(
		"Pod %s was lost with node %s before it reported, so the outcome is unknown.", death.Pod, death.Node))
	if exit := pods.RunnerEnded(f.pod(death.Pod)); exit != nil {
		if last, err := protocol.ParseResult(exit.Message); err == nil {
			if last.OutputsProblem == "" && last.Succeeded() && writesOutputs(run) {
				last.OutputsProblem = v1.ReasonNotReported
			}
			return last, nil
		}
		lastWords = exit.Message
		result = f.failure(run, v1.ReasonKilled, fmt.Sprintf(
			"Pod %s was killed (%s, exit code %d) before it reported, so the outcome is unknown.",
			death.Pod, cmp.Or(exit.Reason, "Error"), exit.ExitCode))
	}
	result.Touched, result.Unclean = true, true
	result.Final = cancels(f.Stack, run.Name)
	result.PendingOperations = f.Run.Logbook.Unread
	if run.Purpose == v1.PurposePlanAndApply && f.Run.Logbook.StillPlanning {
		result.Touched = false
	} else if run.Purpose == v1.PurposePlanAndApply {
		result.Operation = v1.OperationUp
	}
	if f.Run.Logbook.Progress == nil {
		return result, nil
	}
	steps, whole := f.Run.Logbook.Progress.AfterKill(lastWords)
	result.Changes, result.Unfinished = protocol.Count(protocol.AsChanges(steps))
	if !whole {
		result.FlagCut(protocol.KeySummary)
	}
	return result, steps
}

// supervise follows a claimed run. It stops the run only if a person cancels it, or if givesWayToNewInput says so.
func supervise(f facts, run *v1.CurrentUpdate) *ruling {
	logbook := f.Run.Logbook
	next := showRun(f, run, progressNote("running Pulumi", run.Claim.Since.Time))
	if cancels(f.Stack, run.Name) || f.givesWayToNewInput(run) {
		next = showRun(f, run, " It is being cancelled, and Pulumi finishes the resource operations in flight. "+
			"If one never ends: "+f.kubectl("delete", "pod", run.Claim.Pod, "--grace-period=1"))
		if f.Run.HasLogbook && logbook.Stop == "" && logbook.Result == nil {
			next.withAction(Stop)
		}
	}
	// Kubernetes may mark the pods of a lost node as not Ready before it marks the node, so the node is polled.
	if pods.Unready(f.pod(run.Claim.Pod)) {
		next.wakeAt(f.now.Add(lostPoll))
	}
	if logbook.Result != nil {
		next.wakeAt(logbook.Result.EndTime.Add(sidecarSilence))
	}
	return next
}

// givesWayToNewInput reports whether a drift check or the preview of a pull request is to be stopped because the Stack has changed.
func (f facts) givesWayToNewInput(run *v1.CurrentUpdate) bool {
	return protocol.KindOf(run).Stop == protocol.StopForNewInput && f.outdated(run)
}

// failure is the result of a run that the operator ends itself.
func (f facts) failure(run *v1.CurrentUpdate, reason, message string) *protocol.Result {
	return &protocol.Result{
		Header: protocol.Current, Operation: protocol.KindOf(run).Label(run.Type), Generation: run.Generation, Revision: run.Commit,
		Outcome: v1.OutcomeFailed, Reason: reason, Message: protocol.Clip(protocol.Plain(message), protocol.MaxMessageBytes),
		StartTime: run.StartTime, EndTime: f.timestamp(), Final: reason == v1.ReasonCancelled,
	}
}

// pod returns the named pod of the current run, or nil.
func (f facts) pod(name string) *corev1.Pod {
	if i := slices.IndexFunc(f.Run.Pods, func(pod corev1.Pod) bool { return pod.Name == name }); i >= 0 {
		return &f.Run.Pods[i]
	}
	return nil
}

// HealthOfNode says whether a node's pods may still be running. For a node that has been deleted, pass an empty one.
func HealthOfNode(node *corev1.Node) NodeHealth {
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	switch {
	case ready: // a taint on a node whose kubelet still reports is a mistake, and proves nothing
		return NodeHealthy
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }):
		return NodeOutOfService
	}
	return NodeUnreachable
}
