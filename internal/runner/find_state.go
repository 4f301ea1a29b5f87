package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// stateFinder reads the state that a run is for, and checks that it is the state that the Stack remembers.
// Without that check, an update of a stack that someone has removed would create all its resources a second time.
type stateFinder struct {
	request   *protocol.Request
	workspace *workspace
	cloud     *cloudStack
	locks     *stackLocks
	cli       pulumiCLI
	log       *runlog.Log
	secrets   *mask.Set
}

// foundState is what a stateFinder has found. If the finder fails, the fields hold what it had found until then.
type foundState struct {
	// state is nil if the backend has no such stack, and the finder has not created it.
	state *pulumi.State
	// seen describes the state for the operator. It is nil if the backend did not answer.
	seen *protocol.SeenState
	// hasRetainedFiles says that an earlier update has retained files for this state.
	hasRetainedFiles bool
	// pending is set only for a destroy that finds no stack. Such a run ends before the recover phase,
	// which usually lists the pending operations.
	pending *pendingOperations
}

// find reads the stack's state. If the backend has no such stack, find creates it, provided that the run is allowed to.
func (f *stateFinder) find(ctx context.Context) (foundState, error) {
	removeHalfWrittenFiles(f.workspace, f.request.DeadRuns, f.log)
	kind := f.request.Kind()
	mayCreate := f.request.CreateStack && kind.CreatesStack

	// For a new Stack, Pulumi's stack most likely does not exist yet either. Trying to create it first saves one start of the CLI.
	if mayCreate && f.request.ExpectNewStack && f.remembered() == nil {
		err := f.workspace.createStack(ctx)
		if err == nil {
			return foundState{state: &pulumi.State{}, seen: &protocol.SeenState{Contents: protocol.NoStack}}, nil
		}
		if !pulumi.ExitedWithError(err) {
			return foundState{}, err
		}
	}

	found, err := f.read(ctx)
	if err != nil || found.state != nil {
		return found, err
	}
	switch {
	case f.request.Operation == v1.OperationDestroy:
		found.pending, err = f.nothingToDestroy()
		return found, err
	case kind.Yields == protocol.YieldsCleanup:
		return found, errNothingToDo
	case !mayCreate && kind.For == protocol.ForStackOperation:
		return found, invalid("The backend has no stack %s.", f.request.Stack)
	case kind.Name == protocol.KindPersonal:
		return found, failure.Final(v1.ReasonWorkspaceFailed, "There is no %s, and this preview never creates one. "+
			"Check the project's name in Pulumi.yaml, or wait for the Stack's first run.", f.describeStack())
	case kind.Name == protocol.KindPullRequest:
		return found, failure.Final(v1.ReasonWorkspaceFailed, "There is no %s, and a preview never creates one. "+
			"The pull request is previewed again once the Stack has created it. "+
			"If the Stack has run already, check the project's name in Pulumi.yaml.", f.describeStack())
	case !mayCreate:
		return found, failure.Final(v1.ReasonWorkspaceFailed,
			"The backend has no stack %s. Create it, or clear spec.useLocalStackOnly so that an update does.", f.request.Stack)
	}
	found.state = &pulumi.State{}
	return found, f.locks.run(ctx, func() (bool, error) { return false, f.workspace.createStack(ctx) })
}

// read exports the state. It fails if the state, or the absence of the stack, contradicts what the Stack's status remembers.
func (f *stateFinder) read(ctx context.Context) (found foundState, err error) {
	retained, err := f.workspace.retained.files(ctx)
	if err != nil {
		return found, err
	}
	if retained != nil {
		found.hasRetainedFiles = true
		// In Pulumi Cloud a name such as dev belongs to the token's default organization, so a new token could lead to another stack.
		// The organization that an earlier update has retained prevents that.
		f.workspace.qualifyStack(retained.Owner)
	}
	if err := f.cloud.cancelDeadUpdate(ctx); err != nil {
		return found, err
	}

	state, err := f.cli.Export(ctx, false)
	switch {
	case err == nil:
		found.state = state
		found.seen = describeContents(state, f.request.Pending)
	case !errors.Is(err, pulumi.ErrNoStack) && !f.backendDirIsLost(found.hasRetainedFiles):
		return found, err
	case f.workspace.backendIsGuess:
		return found, failure.New(v1.ReasonDestroyIncomplete,
			"Pulumi Cloud has no stack %s, but the source, which is gone, may have named another backend. "+
				"Bring the source back, or set spec.backend.", f.request.Stack)
	default:
		found.seen = &protocol.SeenState{Contents: protocol.NoStack}
	}
	if err := f.checkAgainstStatus(ctx, found); err != nil {
		return found, err
	}
	if found.state != nil {
		maskSecretIDs(ctx, state.IDsBesideSecrets, f.cli, f.secrets, f.log)
	}
	return found, nil
}

// backendDirIsLost reports whether the directory of a file backend has gone, although the state in it had resources.
// In that case the CLI fails to open the backend, and does not say that the stack is missing.
func (f *stateFinder) backendDirIsLost(hasRetainedFiles bool) bool {
	dir, isFile := f.workspace.backendDir()
	if !isFile {
		return false
	}
	if _, err := os.Stat(filepath.Dir(dir)); !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	return f.compare(protocol.SeenState{Contents: protocol.NoStack}, hasRetainedFiles) == protocol.Missing
}

// describeContents tells the operator whether a state has resources. A pending operation counts as a resource even if
// only the Stack's status lists it, because the interrupted operation may have created something.
func describeContents(state *pulumi.State, pending []v1.PendingOperation) *protocol.SeenState {
	if state.Bare() && len(protocol.Unlisted(pending)) == 0 {
		return &protocol.SeenState{Contents: protocol.NoResources, Identity: state.Identity}
	}
	return &protocol.SeenState{Contents: protocol.HasResources, Identity: state.Identity}
}

// remembered returns the entry of status.states for this run's state, or nil if the Stack has never written to that state.
func (f *stateFinder) remembered() *v1.State {
	return f.request.Known(f.workspace.stateID, f.workspace.project.name())
}

func (f *stateFinder) compare(seen protocol.SeenState, hasRetainedFiles bool) protocol.Match {
	return f.request.Judge(f.workspace.stateID, f.workspace.project.name(), seen, hasRetainedFiles)
}

func (f *stateFinder) checkAgainstStatus(ctx context.Context, found foundState) error {
	switch f.compare(*found.seen, found.hasRetainedFiles) {
	case protocol.Missing:
		why := "It was renamed or removed, or the credential is of another account or may not see it."
		if _, isFile := f.workspace.backendDir(); isFile {
			why = "It was renamed or removed, or went with its volume: " +
				"each run has a new pod, so a file backend must be on a persistent volume."
		}
		return failure.Final(v1.ReasonStateMissing, "The %s held resources, and is not found. %s", f.describeStack(), why)
	case protocol.Another:
		return failure.Final(v1.ReasonStateMissing,
			"The %s holds another state than the one that had the resources. This one was created at %s, and that one at %s.",
			f.describeStack(), found.seen.Identity, f.remembered().Identity)
	case protocol.Emptied:
		return f.checkEmptied(ctx, found.state)
	case protocol.StaleCopy:
		if f.request.Kind().For == protocol.ForStackOperation {
			return invalid("The %s is a stale copy of a state that was moved.", f.describeStack())
		}
		f.log.Say("the %s is a stale copy of a state that was moved, so nothing is destroyed from it", f.describeStack())
		return errNothingToDo
	}
	return nil
}

// describeStack names the stack for a message.
func (f *stateFinder) describeStack() string {
	backend := f.workspace.shownBackend()
	if backend == "" {
		backend = "Pulumi Cloud"
	}
	return fmt.Sprintf("stack %s of project %s in %s", f.workspace.stack, f.workspace.project.name(), backend)
}

// checkEmptied checks a stack that had resources, and now has neither resources nor an identity. It passes if someone has destroyed the
// resources. It fails if someone may have removed the stack and created it again, because the resources then still exist.
func (f *stateFinder) checkEmptied(ctx context.Context, state *pulumi.State) error {
	if state.Root != "" {
		// The stack's root resource is still there. It gives no identity only because it was created by an old Pulumi,
		// which recorded no creation times.
		return nil
	}
	history, err := f.cli.History(ctx)
	if err != nil {
		return err
	}
	if f.isHistoryOfRememberedState(history) && f.endsWithDestroy(history) {
		return nil
	}
	return failure.Final(v1.ReasonStateMissing,
		"The %s held resources and is empty, but its history does not show that they were destroyed. "+
			"It may have been removed and made again, and then the resources still exist.", f.describeStack())
}

// isHistoryOfRememberedState reports whether a history reaches back to the creation of the state that the Stack remembers,
// or has an update that one of this Stack's pods made.
func (f *stateFinder) isHistoryOfRememberedState(history []pulumi.PastUpdate) bool {
	created, err := time.Parse(time.RFC3339Nano, f.remembered().Identity)
	if err != nil {
		// The Stack has adopted the state from another operator, and has no identity to check the history against.
		// So any history passes.
		return true
	}
	// A run is named like shop-7, and its pod like shop-7-abcde, so all the Stack's pods begin with "shop-".
	run := f.request.Run
	ownPods := podInAgent(run[:strings.LastIndex(run, "-")+1])
	return slices.ContainsFunc(history, func(update pulumi.PastUpdate) bool {
		return !update.Started.After(created) || strings.Contains(update.Environment.Agent, ownPods)
	})
}

// endsWithDestroy reports whether the last operation that could change resources was a destroy.
func (f *stateFinder) endsWithDestroy(history []pulumi.PastUpdate) bool {
	// A self-managed backend writes the history at the end of an operation, so a destroy that was killed may be missing from it.
	// A dead run on this state therefore counts as that destroy.
	if slices.ContainsFunc(f.request.DeadRuns, func(dead v1.DeadRun) bool { return dead.StateID == f.workspace.stateID }) {
		return true
	}
	for _, update := range history {
		if update.Kind != "refresh" && update.Kind != "rename" {
			return update.Kind == "destroy"
		}
	}
	return false
}

// nothingToDestroy ends a destroy that finds no stack, when the Stack does not expect any resources either.
// The destroy still fails if the status has an unanswered pending create, since that resource may exist without any state.
func (f *stateFinder) nothingToDestroy() (*pendingOperations, error) {
	f.log.Say("the backend has no stack %s, so there is nothing to destroy", f.request.Stack)
	unlisted := protocol.Unlisted(f.request.Pending)
	if f.request.Kind().TakesLock() && hasUnansweredCreate(unlisted, f.request.Resolution, f.secrets) {
		return allPending(unlisted), errPending
	}
	return allPending(nil), errNothingToDo
}
