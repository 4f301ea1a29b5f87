package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// unlocking runs a command that takes the stack's lock. If every holder is a run of this Stack
// that is proven dead, it removes their locks and runs the command again.
func (r *run) unlocking(ctx context.Context, attempt func() (began bool, err error)) error {
	for mayUnlock := true; ; mayUnlock = false {
		began, err := attempt()
		command, ran := errors.AsType[*pulumi.Error](err)
		if !ran || began { // once the engine runs, the program could print anything
			return err
		}
		conflict := pulumi.ParseConflict(command.Stderr)
		if conflict == nil {
			return err
		}
		if !mayUnlock || len(conflict.Locks) == 0 || slices.ContainsFunc(conflict.Locks, r.heldByStranger) {
			return fail(v1.ReasonUpdateConflict, "Someone else holds the stack, and their lock is left alone. %v", err)
		}
		r.say("removing the lock of %s, which is dead", conflict.Locks[0].Hostname)
		if err := r.cli.RemoveLocks(ctx); err != nil {
			return err
		}
	}
}

// heldByStranger holds unless the lock is a dead run's. A pod's own name is proof enough. Any
// other hostname, such as the node's, may be shared, and the state and the time have to fit too.
func (r *run) heldByStranger(lock pulumi.Lock) bool {
	return !slices.ContainsFunc(r.request.DeadRuns, func(dead v1.DeadRun) bool {
		return dead.Hostname == lock.Hostname && (dead.Hostname == dead.Pod || (dead.StateID == r.stateID && during(dead, lock.Taken, 0)))
	})
}

func during(dead v1.DeadRun, at time.Time, slack time.Duration) bool {
	return !at.Before(dead.Since.Add(-slack)) && !at.After(dead.Until.Add(slack))
}
