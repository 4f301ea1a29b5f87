package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source"
)

// teardownProject is the Pulumi.yaml of a destroy that has no source.
func teardownProject(teardown *protocol.Teardown) ([]byte, error) {
	retained, err := retainedOf(teardown)
	switch {
	case err != nil:
		return nil, err
	case retained != nil:
		return retained.Project, nil
	case teardown.State.Project == "":
		return nil, fail(v1.ReasonSourceUnavailable, "Without its source, the Stack's project is not known. Bring the source back.")
	}
	return source.RenderStub(v1.ProjectInfo{Name: teardown.State.Project, Runtime: teardown.Runtime})
}

// prepareTeardown sets the run up for the state that was written to, whatever the spec now says.
func (r *run) prepareTeardown(trySource bool) error {
	teardown := r.request.Teardown
	retained, err := retainedOf(teardown)
	if err != nil {
		return err
	}
	var found *project
	if trySource {
		found, _ = loadProject(protocol.WorkspaceDir) // the retained files do as well
	}
	if found == nil || (teardown.State.Project != "" && found.name() != teardown.State.Project) {
		if found, err = standIn(teardown); err != nil {
			return err
		}
	}
	if retained != nil && retained.Settings != nil {
		path := found.settingsPath(r.request.Stack)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, retained.Settings, 0o600)); err != nil {
			return err
		}
	}
	if err := aimAt(teardown, retained, found); err != nil {
		if !found.standIn { // the source may have come to name another backend
			return r.prepareTeardown(false)
		}
		return err
	}
	r.use(found)
	return nil
}

func standIn(teardown *protocol.Teardown) (*project, error) {
	content, err := teardownProject(teardown)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(protocol.PrivateDir, "retained")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, projectFile), content, 0o600)); err != nil {
		return nil, err
	}
	found, err := loadProject(dir)
	if err == nil {
		found.standIn = true
	}
	return found, err
}

// aimAt points the CLI at the state's backend. The present URL is kept if it leads there, since
// its credentials are the newer ones.
func aimAt(teardown *protocol.Teardown, retained *protocol.Retained, found *project) error {
	state := teardown.State
	leadsThere := func() bool { return protocol.StateID(found.backend(), found.name(), state.Stack) == state.ID }
	switch present, _ := protocol.SplitURL(found.backend()); {
	case teardown.BackendAdded:
		return os.Unsetenv(envBackend)
	case state.ID == v1.AdoptedStateID && state.Backend != "" && state.Backend != present:
		return os.Setenv(envBackend, state.Backend)
	case state.ID == v1.AdoptedStateID, leadsThere():
		return nil
	}
	backend := state.Backend
	if retained != nil {
		backend = retained.Backend
	}
	if err := os.Setenv(envBackend, backend); err != nil || leadsThere() {
		return err
	}
	return failForGood(v1.ReasonWorkspaceFailed, "The Stack wrote to the backend %s, whose retained settings are gone. Set spec.backend to it.",
		cmp.Or(state.Backend, "of Pulumi Cloud"))
}

// missingStack decides what it means for a destroy that the backend has no such stack.
func (r *run) missingStack(ctx context.Context) error {
	teardown := r.request.Teardown
	if teardown != nil && teardown.State.ID == v1.AdoptedStateID && r.project.standIn && r.project.backend() == "" {
		return fail(v1.ReasonDestroyIncomplete, "Pulumi Cloud has no stack %s, but the source, which is gone, may have named another backend. "+
			"Bring the source back, or set spec.backend.", r.request.Stack)
	}
	if err := r.checkOwnerVisible(ctx, v1.ReasonDestroyIncomplete); err != nil {
		return err
	}
	r.say("the backend has no stack %s, so there is nothing to destroy", r.request.Stack)
	r.result.Inspected = true
	if unlisted := protocol.Unlisted(r.request.Pending); len(unanswered(unlisted, r.request.Resolution)) > 0 && !r.request.ReadOnly() {
		r.result.PendingOperations = unlisted
		return errPending
	}
	return errNothingToDo
}
