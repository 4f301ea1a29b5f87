package runner

import (
	"context"
	"errors"
	"os"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// selectStack reads the stack's state, and creates the stack if it is missing and may be.
func (r *run) selectStack(ctx context.Context) (*pulumi.State, error) {
	if err := r.checkStateSurvives(); err != nil {
		return nil, err
	}
	r.mendTornFiles()
	create := r.request.CreateStack && !r.request.Purpose.Aside()
	// A new Stack's stack is most likely new too, and trying that first saves a start of the CLI.
	if create && r.request.ExpectNewStack {
		if err := r.createStack(ctx); err == nil {
			return &pulumi.State{}, nil
		} else if command, ran := errors.AsType[*pulumi.Error](err); !ran || command.Killed {
			return nil, err
		}
	}
	state, err := r.findState(ctx)
	switch {
	case !errors.Is(err, pulumi.ErrNoStack):
		return state, err
	case r.request.Operation == v1.OperationDestroy:
		return nil, r.missingStack(ctx)
	case r.request.Purpose == v1.PurposeRecover:
		return nil, errNothingToDo
	case !create:
		return nil, failForGood(v1.ReasonWorkspaceFailed,
			"The backend has no stack %s. Create it, or clear spec.useLocalStackOnly so that an update does.", r.request.Stack)
	}
	return &pulumi.State{}, r.unlocking(ctx, func() (bool, error) { return false, r.createStack(ctx) })
}

// findState looks first where the last update went. Only an update looks further, once it has
// seen that the stack is no longer there.
func (r *run) findState(ctx context.Context) (*pulumi.State, error) {
	if err := r.keepToOwner(ctx); err != nil {
		return nil, err
	}
	state, err := r.cli.Export(ctx, false)
	if !errors.Is(err, pulumi.ErrNoStack) || r.cli.Stack == r.request.Stack || r.request.Operation == v1.OperationDestroy {
		return state, err
	}
	if err := r.checkOwnerVisible(ctx, v1.ReasonWorkspaceFailed); err != nil {
		return nil, err
	}
	r.cli.Stack = r.request.Stack
	return r.cli.Export(ctx, false)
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
