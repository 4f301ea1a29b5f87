package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// stackLocks removes the lock that a killed run has left on the stack, so that a command can run. Other people's locks are left alone.
type stackLocks struct {
	deadRuns  []v1.DeadRun
	workspace *workspace
	cloud     *cloudStack
	cli       pulumiCLI
	log       *runlog.Log
}

// run runs a command that takes the stack's lock. If the stack is locked, and every lock belongs to a dead run of this Stack,
// it removes the locks and runs the command once more. The command reports whether Pulumi's engine began,
// which proves that it got the lock.
func (l *stackLocks) run(ctx context.Context, command func() (engineBegan bool, err error)) error {
	locks, conflict, err := tryCommand(command)
	if !conflict {
		return err
	}
	if isCloud(l.workspace.backend) {
		return l.cloud.explainConflict(ctx, err)
	}
	if len(locks) == 0 || len(l.otherHolders(locks)) > 0 {
		return l.conflictFailure(locks, err)
	}

	l.log.Say("removing the lock of %s, which is dead", locks[0].Hostname)
	if err := l.cli.RemoveLocks(ctx); err != nil {
		return err
	}
	locks, conflict, err = tryCommand(command)
	if conflict {
		return l.conflictFailure(locks, err)
	}
	return err
}

// tryCommand runs a command, and reports whether it failed because someone else has locked the stack.
// It returns the locks that the CLI's error lists, if any.
func tryCommand(command func() (engineBegan bool, err error)) (locks []pulumi.Lock, conflict bool, err error) {
	engineBegan, err := command()
	failed, isCLIError := errors.AsType[*pulumi.Error](err)
	// Once the engine has begun, text that looks like a conflict can only be something that the program printed.
	if !isCLIError || engineBegan {
		return nil, false, err
	}
	locks, conflict = pulumi.ParseConflict(failed.Stderr)
	return locks, conflict, err
}

func (l *stackLocks) conflictFailure(locks []pulumi.Lock, err error) error {
	conflict := failure.New(v1.ReasonUpdateConflict, "Someone else holds the stack, and their lock is left alone. %v", err)
	return conflict.BlockedBy(l.otherHolders(locks)...)
}

// otherHolders names the holders of the locks that do not belong to a dead run.
func (l *stackLocks) otherHolders(locks []pulumi.Lock) (holders []string) {
	for _, lock := range locks {
		if !l.belongsToDeadRun(lock) {
			holders = append(holders, lock.Holder())
		}
	}
	return holders
}

// belongsToDeadRun reports whether one of this Stack's dead runs took a lock. A lock names only a hostname.
// The hostname is proof enough if it is the name of the dead pod. But a pod on the host's network has its node's hostname,
// which other pods share, so then the dead run must also have been at work on this state when the lock was taken.
func (l *stackLocks) belongsToDeadRun(lock pulumi.Lock) bool {
	return slices.ContainsFunc(l.deadRuns, func(dead v1.DeadRun) bool {
		if dead.Hostname != lock.Hostname {
			return false
		}
		return dead.Hostname == dead.Pod || (dead.StateID == l.workspace.stateID && wasRunningAt(dead, lock.Taken, 0))
	})
}

// wasRunningAt reports whether a time lies between a dead run's claim and the proof of its death, give or take clockSkew.
func wasRunningAt(dead v1.DeadRun, at time.Time, clockSkew time.Duration) bool {
	return !at.Before(dead.Since.Add(-clockSkew)) && !at.After(dead.Until.Add(clockSkew))
}

// commandsWithoutLock are the commands of the CLI that never take the stack's lock.
var commandsWithoutLock = []string{
	"version", "install", "preview", "stack export", "stack output", "stack history", "stack --show-name", "config set", "config set-all",
}

// leavesLock reports whether err comes from a command that was killed, and so may have left the stack locked.
func leavesLock(err error) bool {
	failed, isCLIError := errors.AsType[*pulumi.Error](err)
	return isCLIError && failed.Killed && !slices.Contains(commandsWithoutLock, failed.Command)
}
