package termination

import (
	"context"
	"os"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/failure"
)

const (
	// pollInterval is how often a pod that is being stopped is read, to see whether its grace period has been shortened.
	pollInterval = time.Second
	// Pulumi is told to stop when half of the grace period is left, but no earlier than longestStopMargin before its end.
	longestStopMargin = 5 * time.Minute
	// exitMargin is how long before the end of the grace period the runner gives up, so that it exits before it is killed.
	exitMargin = 2 * time.Second
	// exitCodeKilled is the exit code of a container that SIGKILL has ended.
	exitCodeKilled = 128 + int(syscall.SIGKILL)
)

// followGracePeriod stops the run while part of the pod's grace period is still left, to give Pulumi time to stop.
// Just before the period is over, it ends the handler's lifetime. It keeps reading the pod,
// because a second `kubectl delete --grace-period` can shorten the period.
func (h *Handler) followGracePeriod(began time.Time) {
	defer h.endLifetime()
	grace := h.request.GracePeriod
	deadline := began.Add(grace)
	previousRead := began
	firstRead := true
	stopped := false
	for {
		readAt := time.Now()
		pod := h.readPod()
		if pod != nil && pod.DeletionGracePeriodSeconds != nil {
			granted := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
			if firstRead || granted < grace {
				// The kubelet counts the period from the moment when it learnt of it.
				// That was after the previous read, so counting from the previous read is safe.
				grace = granted
				deadline = previousRead.Add(granted)
				// A kubelet that is already waiting for a longer period ignores the shorter one, so the runner exits by itself in time.
				time.AfterFunc(granted+exitMargin, func() { os.Exit(exitCodeKilled) })
			}
			previousRead = readAt
			firstRead = false
		}

		left := time.Until(deadline)
		if why := h.reasonToStop(pod, grace, left); why != nil && !stopped {
			stopped = true
			h.Stop(why)
		}
		if left <= exitMargin {
			return
		}
		select {
		case <-h.lifetime.Done():
			return
		case <-time.After(min(pollInterval, left-exitMargin)):
		}
	}
}

// readPod returns nil if the API server does not answer quickly.
func (h *Handler) readPod() *corev1.Pod {
	ctx, cancel := context.WithTimeout(h.lifetime, 2*pollInterval)
	defer cancel()
	pod, err := h.api.OwnPod(ctx)
	if err != nil {
		return nil
	}
	return pod
}

// reasonToStop says why the run in a pod that is being stopped cannot go on. It returns nil if the run can go on.
func (h *Handler) reasonToStop(pod *corev1.Pod, grace, left time.Duration) *failure.Error {
	switch {
	case pod != nil && pod.DeletionTimestamp == nil:
		// The kubelet is stopping a pod that nobody has deleted. It then allows only a short time, which the API does not show.
		return failure.New(v1.ReasonNodeShutdown, "The operation was stopped because its node is shutting down or short of resources.")
	case h.request.OnEviction == v1.EvictionCancel:
		return failure.New(v1.ReasonEvicted, "The operation was stopped because its pod was evicted, and spec.onEviction is Cancel.")
	case left <= min(grace/2, longestStopMargin):
		return failure.New(v1.ReasonGraceExceeded,
			"The operation was stopped because its pod's grace period (%s) was running out.", grace.Round(time.Second))
	}
	return nil
}
