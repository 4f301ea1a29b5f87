package decide

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/pods"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	// startPoll is how often a run whose runner has not started is looked at. Some causes show only in Events, which are not watched.
	startPoll = 3 * time.Second
	// relaunchDelay is the wait before the operator tries again to create objects that the API server refused.
	relaunchDelay = 5 * time.Second
	// slowContainer is how long a container may prepare before the Stack's conditions say what it is doing. A container that is quicker
	// than this causes no write of the status.
	slowContainer = 10 * time.Second
	// slowStart is how long a run may spend preparing before an edit of the spec replaces it with a new run.
	slowStart = 30 * time.Second
	// longestBackgroundStart is how long a drift check, a recovery or a StackOperation's run may remain unclaimed. The Stack's conditions
	// may not show such a run, so nobody would see it hang.
	longestBackgroundStart = 30 * time.Minute
)

// awaitClaim follows a run that no pod has claimed yet, and launches it if it has no Job.
func awaitClaim(f facts, run *v1.CurrentUpdate) *ruling {
	note, recheck := f.startNote(run)
	next := showRun(f, run, note)
	if obstacle := f.obstacle(); obstacle != nil && protocol.KindOf(run).For != protocol.ForUpkeep {
		message := fmt.Sprintf("Run %s cannot start: %s", run.Name, obstacle.message)
		if obstacle.passes {
			next = progress(obstacle.reason, message)
		} else {
			next = stallForNow(obstacle.reason, message+f.orAbandon())
		}
	}
	switch refusal := f.Run.Refusal; {
	case f.Run.Job != nil:
	case refusal == nil || f.reached(refusal.At.Add(relaunchDelay)):
		next.withAction(Launch)
	default:
		next.wakeAt(refusal.At.Add(relaunchDelay))
	}
	if !slices.ContainsFunc(f.Run.Pods, func(pod corev1.Pod) bool { return pods.RunnerStarted(&pod) }) {
		// A run that has been stuck for long is looked at less often.
		poll := min(max(startPoll, f.now.Sub(run.StartTime.Time)/10), time.Minute)
		next.wakeAt(f.now.Add(poll))
	}
	limit, _ := f.startLimit(run)
	return next.wakeAt(run.StartTime.Add(slowStart)).wakeAt(limit).wakeAt(recheck)
}

// startLimit says when a run that is still unclaimed times out, and with which message. The time is zero if there is no limit.
func (f facts) startLimit(run *v1.CurrentUpdate) (at time.Time, message string) {
	limit := func(after time.Duration, why string) {
		if end := run.StartTime.Add(after); at.IsZero() || end.Before(at) {
			at, message = end, why
		}
	}
	if timeout := f.Stack.Spec.Timeout.Value(); timeout > 0 {
		limit(max(timeout, time.Minute), "The pod did not get to the operation within spec.timeout.")
	}
	if protocol.KindOf(run).For != protocol.ForStack {
		limit(longestBackgroundStart, "The pod did not get to the operation within half an hour.")
		if obstacle := f.obstacle(); obstacle != nil {
			limit(longestBackoff, "The pod cannot start: "+obstacle.message)
		}
	}
	return at, message
}

// startNote returns a sentence that says what a slow pod is doing and since when. If the pod is not slow yet, recheck is the time at which
// it will count as slow. A slow pod does not count as stuck: a large clone or install takes long, and every new commit would restart it.
func (f facts) startNote(run *v1.CurrentUpdate) (note string, recheck time.Time) {
	if len(f.Run.Pods) == 0 {
		return "", time.Time{}
	}
	const wayOut = "A change to the spec replaces the run, and spec.timeout limits it."
	pod := &f.Run.Pods[len(f.Run.Pods)-1]
	container := pods.PreparingContainer(pod)
	late := f.reached(run.StartTime.Add(slowStart))
	if container == nil || container.State.Running == nil {
		if late {
			note = fmt.Sprintf(" Its pod is still starting. %s For the cause: %s", wayOut, f.kubectl("describe", "pod", pod.Name))
		}
		return note, time.Time{}
	}
	since := container.State.Running.StartedAt.Time
	if slow := since.Add(slowContainer); !late && !f.reached(slow) {
		return "", slow
	}
	doing := "running container " + container.Name
	switch container.Name {
	case v1.FetchContainer:
		doing = "fetching the source"
	case v1.PulumiContainer:
		doing = "installing what the program needs"
	}
	showLog := f.kubectl("logs", pod.Name, "-c", container.Name)
	return fmt.Sprintf("%s %s The log: %s", progressNote(doing, since), wayOut, showLog), time.Time{}
}

// progressNote says what a run is doing and since when. It gives a time and not a duration, which would
// need a write of the status each second.
func progressNote(doing string, since time.Time) string {
	return fmt.Sprintf(" It has been %s since %s.", doing, describeTime(since))
}
