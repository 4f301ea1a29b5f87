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

// A stopper ends a command whose context is cancelled, unless exited is closed first.
type stopper func(process *os.Process, exited <-chan struct{})

// kill is for a command that holds no lock and changes nothing.
func kill(process *os.Process, _ <-chan struct{}) {
	_ = syscall.Kill(-process.Pid, syscall.SIGKILL) // it may have just exited
}

// killLater is for a short command that holds the lock and has no handler for signals.
func killLater(process *os.Process, exited <-chan struct{}) {
	select {
	case <-exited:
	case <-time.After(30 * time.Second):
		kill(process, exited)
	}
}

// interrupt sends the one SIGINT that makes Pulumi finish what is in flight, checkpoint and
// unlock. A second would abandon resources, so none is ever sent. The CLI takes its lock before
// it handles signals, so the signal waits for the engine's first event.
func interrupt(engineStarted <-chan struct{}) stopper {
	return func(process *os.Process, exited <-chan struct{}) {
		select {
		case <-exited:
			return
		case <-engineStarted:
		case <-time.After(20 * time.Second):
		}
		_ = process.Signal(os.Interrupt) // it may have just exited
	}
}

// children keeps the reaper away from the process that execute is waiting for.
var children struct {
	sync.Mutex
	awaited int
}

// execute runs a command to its end. The SDK's own runner follows a cancellation with SIGKILL
// after ten seconds, which is what orphans resources.
func execute(ctx context.Context, cmd *exec.Cmd, stop stopper) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 5 * time.Second // for a grandchild that keeps the output open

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
	defer context.AfterFunc(ctx, func() { stop(cmd.Process, exited) })()
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// ReapOrphans does the duty of a container's first process until the context ends.
func ReapOrphans(ctx context.Context) {
	for ticker := time.Tick(5 * time.Second); os.Getpid() == 1; {
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
		lists, _ := filepath.Glob("/proc/1/task/*/children") // the pattern is valid
		children.Lock()
		for _, list := range lists {
			text, _ := os.ReadFile(list) // a thread may have ended
			for word := range strings.FieldsSeq(string(text)) {
				if pid, err := strconv.Atoi(word); err == nil && pid != children.awaited {
					_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
				}
			}
		}
		children.Unlock()
	}
}
