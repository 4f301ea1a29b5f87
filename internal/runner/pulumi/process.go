package pulumi

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A stopper ends a command whose context has been cancelled. exited is closed when the command has ended.
type stopper func(process *os.Process, exited <-chan struct{})

// kill ends a command and its child processes at once. It is for a command that holds no lock and does not change the state.
func kill(process *os.Process, _ <-chan struct{}) {
	_ = syscall.Kill(-process.Pid, syscall.SIGKILL) // This fails only if the process has just exited.
}

// killLater is for a short command that holds the stack's lock. Any signal would end the command without releasing the lock,
// so it is killed only if it has not finished after 30 seconds.
func killLater(process *os.Process, exited <-chan struct{}) {
	select {
	case <-exited:
	case <-time.After(30 * time.Second):
		kill(process, exited)
	}
}

// interrupt sends one SIGINT, upon which Pulumi finishes the steps in flight, saves the state and releases its lock.
// A second SIGINT would make it abandon those steps, so none is ever sent. The CLI takes its lock before it starts to handle signals,
// so the signal is delayed until the engine's first event, for at most 20 seconds.
func interrupt(engineStarted <-chan struct{}) stopper {
	return func(process *os.Process, exited <-chan struct{}) {
		select {
		case <-exited:
			return
		case <-engineStarted:
		case <-time.After(20 * time.Second):
		}
		_ = process.Signal(os.Interrupt) // This fails only if the process has just exited.
	}
}

// children tells ReapOrphans which process the function execute is waiting for.
// If ReapOrphans collected that process, its exit code would be lost.
var children struct {
	sync.Mutex
	awaited int
}

// execute runs a command to its end, and calls stop if ctx is cancelled. Pulumi's SDK would send SIGKILL ten seconds after
// a cancellation, which can leave resources that no state knows of.
func execute(ctx context.Context, cmd *exec.Cmd, stop stopper) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// A process that the program has left running may keep the output open, and Wait would then never return.
	cmd.WaitDelay = 5 * time.Second

	children.Lock()
	err := cmd.Start()
	if err == nil {
		children.awaited = cmd.Process.Pid
	}
	children.Unlock()
	if err != nil {
		return err
	}

	exited := make(chan struct{})
	defer close(exited)
	stopWatching := context.AfterFunc(ctx, func() { stop(cmd.Process, exited) })
	defer stopWatching()
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// ReapOrphans collects the processes that have exited after their parents, until ctx ends.
// The kernel hands such processes to a container's first process, and they would otherwise stay as zombies.
// ReapOrphans does nothing unless this is the container's first process.
func ReapOrphans(ctx context.Context) {
	if os.Getpid() != 1 {
		return
	}
	ticker := time.NewTicker(5 * time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			reapOnce()
		}
	}
}

func reapOnce() {
	children.Lock()
	defer children.Unlock()
	lists, _ := filepath.Glob("/proc/1/task/*/children") // Glob fails only on a malformed pattern.
	for _, list := range lists {
		text, _ := os.ReadFile(list) // Each thread has a list, and the thread may have ended by now.
		for word := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(word); err == nil && pid != children.awaited {
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
			}
		}
	}
}
