package runner

import (
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/files"
	"github.com/stackjob/stackjob/internal/source"
)

// retainedProjectDir is where a project is written from the retained files.
const retainedProjectDir = protocol.PrivateDir + "/retained"

// target is the entry of status.states that a run such as the destroy of a deleted Stack works on, whatever the spec says by now, with
// its retained files unpacked. It has nothing to do with Pulumi's --target.
type target struct {
	*protocol.Target
	// files is nil if no update has retained files for this state, for example because it was adopted from another operator.
	files *protocol.RetainedFiles
}

func readTarget(requested *protocol.Target) (*target, error) {
	if requested.Retained == nil {
		return &target{Target: requested}, nil
	}
	unpacked, err := protocol.Unpack[protocol.RetainedFiles](requested.Retained)
	if err != nil {
		return nil, failure.Final(v1.ReasonWorkspaceFailed, "The retained settings cannot be read: %v", err)
	}
	return &target{Target: requested, files: unpacked}, nil
}

// isAdopted reports whether the Pulumi Kubernetes Operator deployed the state. No run has worked out the ID of such a state yet.
func (t *target) isAdopted() bool { return t.State.ID == v1.AdoptedStateID }

// sourceProject returns the project of the fetched source, or nil if the source is gone, broken,
// or has a project of another name by now.
func (t *target) sourceProject(root rootDir) *project {
	if files.Exists(root.path(sourceGoneFile)) {
		return nil
	}
	fetched, err := loadProject(root.path(protocol.WorkspaceDir))
	if err != nil || (t.State.Project != "" && fetched.name() != t.State.Project) {
		return nil
	}
	return fetched
}

// retainedProject writes a project without a program, for a run that has to do without its source.
func (t *target) retainedProject(root rootDir) (*project, error) {
	content, err := t.projectFileContent()
	if err != nil {
		return nil, err
	}
	dir := root.path(retainedProjectDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, projectFile), content, 0o600); err != nil {
		return nil, err
	}
	written, err := loadProject(dir)
	if err != nil {
		return nil, err
	}
	written.withoutProgram = true
	written.doWithoutPackages(root)
	return written, nil
}

// projectFileContent returns the retained Pulumi.yaml, or else a minimal one with the project's name from the status.
func (t *target) projectFileContent() ([]byte, error) {
	if t.files != nil {
		return t.files.Project, nil
	}
	if t.State.Project == "" {
		return nil, failure.New(v1.ReasonSourceUnavailable, "Without its source, the Stack's project is not known. Bring the source back.")
	}
	return source.RenderStub(v1.ProjectInfo{Name: t.State.Project, Runtime: t.Runtime})
}

// restoreSettings puts the settings file of the last update into a project, in place of the file that the source has today. It does
// nothing if no settings were retained.
func (t *target) restoreSettings(into *project, stack string) error {
	if t.files == nil || t.files.Settings == nil {
		return nil
	}
	path := into.settingsPath(stack)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, t.files.Settings, 0o600)
}

// chooseBackend returns the backend settings with which the CLI reaches the target's state from a project. found is false if there are
// none. It prefers the current settings if they lead to that state, because their credentials are newer than the recorded ones.
func (t *target) chooseBackend(from *project, current backendChoice) (choice backendChoice, found bool) {
	choice = current
	switch {
	case t.BackendAdded:
		choice.variable = ""
		return choice, true
	case t.isAdopted():
		// An adopted state has no ID against which a backend could be checked, so the recorded backend is trusted.
		currentURL, _ := protocol.SplitURL(current.backendOf(from))
		if t.State.Backend != "" && t.State.Backend != currentURL {
			choice.variable = t.State.Backend
		}
		return choice, true
	case t.isIn(current.backendOf(from), from):
		return choice, true
	}
	choice.variable = t.recordedBackend()
	return choice, t.isIn(choice.backendOf(from), from)
}

// recordedBackend returns the URL of the target's backend. It prefers the URL in the retained files,
// because the URL in the status lacks its credentials.
func (t *target) recordedBackend() string {
	if t.files != nil {
		return t.files.Backend
	}
	return t.State.Backend
}

// isIn reports whether a backend and a project lead to the target's state.
func (t *target) isIn(backend string, p *project) bool {
	return protocol.StateID(backend, p.name(), t.State.Stack) == t.State.ID || t.matchesFirstReleaseID(backend, p)
}

// locate returns the location of the target's state. choice must come from chooseBackend for the same project.
func (t *target) locate(request *protocol.Request, p *project, choice backendChoice) location {
	backend := choice.backendOf(p)
	stateID := t.State.ID
	if t.isAdopted() {
		stateID = protocol.StateID(backend, p.name(), request.Stack)
	}
	return location{
		project:             p,
		backend:             backend,
		backendIsSecret:     slices.Contains(request.SecretEnv, envBackend) || t.State.Backend == protocol.SecretMask,
		backendIsGuess:      t.isAdopted() && p.withoutProgram && backend == "",
		stateID:             stateID,
		retained:            retainedInRequest{packed: t.Retained, unpacked: t.files},
		settingsAreRetained: t.files != nil,
		asDeployed:          true,
	}
}
