package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// selectStack reads the stack's state, and creates the stack if it is missing and may be.
func (r *run) selectStack(ctx context.Context) (*pulumi.State, error) {
	if err := r.checkStateSurvives(); err != nil {
		return nil, err
	}
	create := r.request.CreateStack && !r.request.Aside()
	// A new Stack's stack is most likely new too, and trying that first saves a start of the CLI.
	if create && r.request.ExpectNewStack {
		if err := r.createStack(ctx); err == nil {
			return &pulumi.State{}, nil
		} else if command, ran := errors.AsType[*pulumi.Error](err); !ran || command.Killed {
			return nil, err
		}
	}
	state, err := r.cli.Export(ctx, false)
	switch {
	case !errors.Is(err, pulumi.ErrNoStack):
		return state, err
	case r.request.Operation == v1.OperationDestroy:
		return nil, r.missingStack()
	case r.request.Purpose == v1.PurposeRecover:
		return nil, errNothingToDo
	case !create:
		return nil, failForGood(v1.ReasonWorkspaceFailed,
			"The backend has no stack %s. Create it, or clear spec.useLocalStackOnly so that an update does.", r.request.Stack)
	}
	return &pulumi.State{}, r.unlocking(ctx, func() (bool, error) { return false, r.createStack(ctx) })
}

// createStack leaves the settings file as it was if it fails, since the CLI may have put a new
// salt or key into it by then.
func (r *run) createStack(ctx context.Context) error {
	path := r.project.settingsPath(r.request.Stack)
	if err := normalizeText(path); err != nil {
		return err
	}
	before, unreadable := os.ReadFile(path)
	err := r.cli.CreateStack(ctx, r.request.SecretsProvider)
	switch {
	case err == nil:
		return nil
	case unreadable == nil:
		return errors.Join(err, os.WriteFile(path, before, 0o600))
	}
	return errors.Join(err, os.RemoveAll(path))
}

// checkStateSurvives refuses a file backend that has lost a state which the Stack wrote. An
// emptyDir does that at the end of each run. An update would then create everything again, and
// a destroy would find nothing and succeed.
func (r *run) checkStateSurvives() error {
	dir, isFile := strings.CutPrefix(r.project.backend(), "file://")
	known := slices.Contains(r.request.KnownStates, r.stateID) || slices.Contains(r.request.KnownStates, v1.AdoptedStateID)
	if !isFile || !known {
		return nil
	}
	dir, _, _ = strings.Cut(dir, "?")
	if rest, inHome := strings.CutPrefix(dir, "~"); inHome {
		dir = os.Getenv("HOME") + rest
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.cli.Dir, dir)
	}
	if exists(filepath.Join(dir, ".pulumi", "stacks")) {
		return nil
	}
	return failForGood(v1.ReasonStateMissing, "An earlier run wrote its state to %s, and there is none now. Each run has a new pod, "+
		"so a file backend must be on a persistent volume. Put the state back there. To start afresh, abandon the Stack and apply it anew.",
		r.project.backend())
}
