package runner

import (
	"context"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

const (
	hookSocket = protocol.PrivateDir + "/pre-stop.sock"
	// pollInterval is how often the runner looks for a cancellation, or a nearer deadline.
	pollInterval = time.Second
	// longestMargin is how long before the pod's deadline Pulumi is told to stop, at most.
	longestMargin = 5 * time.Minute
	// exitMargin is what the runner keeps for itself, to exit with the true code.
	exitMargin = 2 * time.Second
	// exitKilled is the code of a container that SIGKILL ended.
	exitKilled = 128 + int(syscall.SIGKILL)
)

// PreStop is the container's preStop hook. It tells the runner that the pod is being stopped,
// and returns when the runner is done. If no runner listens yet, SIGTERM tells it the same.
func PreStop(ctx context.Context) {
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", hookSocket); err == nil {
		_, _ = io.Copy(io.Discard, conn) // however the connection ends, the wait is over
	}
}

// guard stands between the pod's termination and the operation. It cancels the run's context,
// with a failure as the cause, only when nothing is at stake or time has run out.
type guard struct {
	request *protocol.Request
	api     *api
	say     func(string, ...any)
	cancel  context.CancelCauseFunc
	// alive ends when the runner has to exit.
	alive    context.Context //nolint:containedctx // it is the guard's own lifetime
	die      context.CancelFunc
	signals  chan os.Signal
	signaled chan struct{}
	stopping sync.Once

	mu      sync.Mutex
	claimed bool
	hooks   []net.Conn
}

func newGuard(parent context.Context, request *protocol.Request, api *api, say func(string, ...any)) (context.Context, *guard) {
	g := &guard{request: request, api: api, say: say, signals: make(chan os.Signal, 1), signaled: make(chan struct{})}
	g.alive, g.die = context.WithCancel(context.WithoutCancel(parent))
	ctx, cancel := context.WithCancelCause(g.alive)
	g.cancel = cancel

	signal.Notify(g.signals, syscall.SIGTERM, os.Interrupt)
	go func() {
		<-g.signals
		close(g.signaled)
		g.podStopping()
	}()
	if listener, err := new(net.ListenConfig).Listen(ctx, "unix", hookSocket); err == nil {
		go g.acceptHooks(listener)
	} else {
		say("the preStop hook cannot wait (%v); SIGTERM is held off all the same", err)
	}
	return ctx, g
}

func (g *guard) acceptHooks(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		g.mu.Lock()
		g.hooks = append(g.hooks, conn)
		g.mu.Unlock()
		go g.podStopping()
	}
}

// release lets the hook return. Waiting for the SIGTERM that follows spares the pod an Event
// about a hook that was killed with its container.
func (g *guard) release() {
	g.die()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, hook := range g.hooks {
		_ = hook.Close() // the hook needs only the end of the connection
	}
	if len(g.hooks) > 0 {
		select {
		case <-g.signaled:
		case <-time.After(exitMargin / 2):
		}
	}
}

func (g *guard) isClaimed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.claimed
}

// protect is called once the run is claimed. From then on only a person or a deadline ends it.
func (g *guard) protect() {
	g.mu.Lock()
	g.claimed = true
	g.mu.Unlock()
	if timeout := g.request.Timeout; timeout > 0 {
		time.AfterFunc(timeout, func() { g.stop(fail(v1.ReasonTimedOut, "The operation was stopped after spec.timeout (%s).", timeout)) })
	}
	go func() {
		for sleep(g.alive, pollInterval) {
			if record, err := g.api.readRecord(g.alive); err == nil && record.Stop != "" {
				g.stop(failForGood(v1.ReasonCancelled, "The operation was cancelled."))
				return
			}
		}
	}()
}

func (g *guard) stop(why *failure) {
	g.say("stopping: %s", why.message)
	g.cancel(why)
}

func (g *guard) podStopping() {
	g.stopping.Do(func() {
		g.mu.Lock()
		expendable := !g.claimed || g.request.ReadOnly()
		if expendable { // under the lock, so that a claim comes either before this or after the cancellation
			g.stop(fail(v1.ReasonReplaced, "The pod was stopped before it changed anything."))
		}
		g.mu.Unlock()
		if !expendable {
			g.say("the pod is being stopped; the operation goes on")
		}
		g.countDown(time.Now())
	})
}

// countDown follows the pod's real deadline, which whoever deletes it can bring forward.
func (g *guard) countDown(began time.Time) {
	grace := g.request.GracePeriod
	deadline, told := began.Add(grace), false
	for lastLook := began; ; {
		look := time.Now()
		ctx, cancel := context.WithTimeout(g.alive, 2*pollInterval)
		pod, err := g.api.pods.Get(ctx, g.api.pod, metav1.GetOptions{})
		cancel()
		if err == nil && pod.DeletionGracePeriodSeconds != nil {
			// The kubelet counts a period from when it learns of it, which was after the last look.
			if given := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second; given < grace || lastLook.Equal(began) {
				grace, deadline = given, lastLook.Add(given)
				// A kubelet that is waiting out a longer period keeps to that one, and would leave a stuck operation running.
				time.AfterFunc(given+exitMargin, func() { os.Exit(exitKilled) })
			}
			lastLook = look
		}
		left := time.Until(deadline)
		if why := g.reasonToStop(err == nil && pod.DeletionTimestamp == nil, grace, left); why != nil && !told {
			told = true
			g.stop(why)
		}
		if left <= exitMargin {
			g.die()
			return
		}
		if !sleep(g.alive, min(pollInterval, left-exitMargin)) {
			return
		}
	}
}

// reasonToStop says why an operation in a pod that is being stopped cannot go on, if it cannot.
func (g *guard) reasonToStop(undeleted bool, grace, left time.Duration) *failure {
	switch {
	case undeleted:
		// The kubelet acts by itself, and gives a short time that shows nowhere.
		return fail(v1.ReasonNodeShutdown, "The operation was stopped because its node is shutting down or short of resources.")
	case g.request.OnEviction == v1.EvictionCancel:
		return fail(v1.ReasonEvicted, "The operation was stopped because its pod was evicted, and spec.onEviction is Cancel.")
	case left <= min(grace/2, longestMargin):
		return fail(v1.ReasonGraceExceeded, "The operation was stopped because its pod's grace period (%s) was running out.", grace.Round(time.Second))
	}
	return nil
}
