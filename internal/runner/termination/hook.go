package termination

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/stackjob/stackjob/internal/protocol"
)

// hookSocket connects the process of the preStop hook with that of the runner.
const hookSocket = protocol.PrivateDir + "/pre-stop.sock"

// PreStop is the container's preStop hook. It tells the runner that the pod is being stopped, and returns when the runner is done.
// If the runner is not listening yet, the hook returns at once, and SIGTERM tells the runner instead.
func PreStop(ctx context.Context) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", hookSocket)
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, conn) // An error also means that the connection has ended, which is all that the hook waits for.
}

func (h *Handler) listenForHooks(ctx context.Context) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", hookSocket)
	if err != nil {
		h.log.Say("the preStop hook cannot wait (%v); SIGTERM is held off all the same", err)
		return
	}
	go h.acceptHooks(listener)
}

func (h *Handler) acceptHooks(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		h.mu.Lock()
		h.hooks = append(h.hooks, conn)
		h.mu.Unlock()
		go h.onPodStopping()
	}
}

// releaseHooks lets the waiting hooks return, and then waits briefly for the SIGTERM that the kubelet sends after a hook.
// If the runner exited first, the hook would be killed with the container, and the pod would get an Event about a failed hook.
func (h *Handler) releaseHooks() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.hooks) == 0 {
		return
	}
	for _, hook := range h.hooks {
		_ = hook.Close() // Nothing was written, so an error loses nothing.
	}
	select {
	case <-h.signaled:
	case <-time.After(exitMargin / 2):
	}
}
