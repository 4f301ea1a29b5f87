// Package termination decides when a run is stopped. Interrupting Pulumi can leave resources behind,
// so a run that changes the state goes on while its pod is being deleted: the runner ignores SIGTERM,
// and the pod's preStop hook waits for it. Such a run is stopped only if a person cancels it, if spec.timeout passes,
// if the pod cannot wait any longer, or if the pod is deleted and spec.onEviction is Cancel.
package termination

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// API is what a Handler asks of Kubernetes. *kube.Client implements it.
type API interface {
	AwaitStop(ctx context.Context) (reason string)
	OwnPod(ctx context.Context) (*corev1.Pod, error)
}

// Handler stops a run by cancelling the run's context. The cause of the cancellation is a *failure.Error that says why.
type Handler struct {
	request *protocol.Request
	api     API
	log     *runlog.Log

	cancelRun   context.CancelCauseFunc
	lifetime    context.Context
	endLifetime context.CancelFunc
	// signaled is closed when SIGTERM arrives.
	signaled <-chan struct{}
	// podStopping makes onPodStopping act only once, since both the preStop hook and SIGTERM say that the pod is being stopped.
	podStopping sync.Once

	mu      sync.Mutex
	claimed bool
	// hooks has a connection for each preStop hook that is waiting.
	hooks []net.Conn
}

// New returns the context of the run, and the handler that cancels it. Cancelling parent does not stop the run.
func New(parent context.Context, request *protocol.Request, api API, log *runlog.Log) (run context.Context, h *Handler) {
	h = &Handler{request: request, api: api, log: log}
	h.lifetime, h.endLifetime = context.WithCancel(context.WithoutCancel(parent))
	run, h.cancelRun = context.WithCancelCause(h.lifetime)
	return run, h
}

// Lifetime returns a context that ends only when the process has to exit.
// It is for what a run must do even after it was stopped, such as reading the state and writing its report.
func (h *Handler) Lifetime() context.Context { return h.lifetime }

// Listen starts listening for SIGTERM and for the preStop hook. Either tells the handler that the pod is being stopped.
func (h *Handler) Listen(ctx context.Context) {
	// The signal handler is never removed, so that a second SIGTERM cannot end the process either.
	signaled, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	h.signaled = signaled.Done()
	context.AfterFunc(signaled, h.onPodStopping)
	h.listenForHooks(ctx)
}

// Claimed tells the handler that this pod has claimed the run, and may now change things.
// It starts the clock of spec.timeout, and the watch for a person's request to cancel.
func (h *Handler) Claimed() {
	h.mu.Lock()
	h.claimed = true
	h.mu.Unlock()
	if timeout := h.request.Timeout; timeout > 0 {
		time.AfterFunc(timeout, func() {
			h.Stop(failure.New(v1.ReasonTimedOut, "The operation was stopped after spec.timeout (%s).", timeout))
		})
	}
	go func() {
		if h.api.AwaitStop(h.lifetime) != "" {
			h.Stop(failure.Final(v1.ReasonCancelled, "The operation was cancelled."))
		}
	}()
}

// Stop cancels the run's context. Pulumi then finishes the steps that are in flight, and starts no more.
func (h *Handler) Stop(why *failure.Error) {
	h.log.Say("stopping: %s", why.Message)
	h.cancelRun(why)
}

// Close is called when the run is over. It lets the preStop hook return.
func (h *Handler) Close() {
	h.endLifetime()
	h.releaseHooks()
}

// ShortOfTime reports whether a run was stopped because its pod is about to be killed.
func ShortOfTime(run context.Context) bool {
	why, isFailure := errors.AsType[*failure.Error](context.Cause(run))
	if !isFailure {
		return false
	}
	return why.Reason == v1.ReasonGraceExceeded || why.Reason == v1.ReasonNodeShutdown || why.Reason == v1.ReasonEvicted
}

func (h *Handler) onPodStopping() {
	h.podStopping.Do(func() {
		if !h.stopIfHarmless() {
			h.log.Say("the pod is being stopped; the operation goes on")
		}
		h.followGracePeriod(time.Now())
	})
}

// stopIfHarmless stops the run if it has not been claimed yet, or if its kind may be stopped with its pod, as a preview may.
func (h *Handler) stopIfHarmless() (stopped bool) {
	// The mutex is held throughout, so that a claim cannot come between the check and the cancellation.
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.claimed && h.request.Kind().Stop < protocol.StopWithPod {
		return false
	}
	h.Stop(failure.New(v1.ReasonReplaced, "The pod was stopped before it changed anything."))
	return true
}
