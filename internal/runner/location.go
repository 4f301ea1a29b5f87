package runner

import (
	"slices"

	"github.com/stackjob/stackjob/internal/protocol"
)

// A run finds its state in one of two ways. Most runs follow the spec and the source as they are today: see locateBySpec.
// A run with a target, such as the destroy of a deleted Stack, is aimed at a state that the Stack's status has recorded,
// whatever the spec says by now: see target.go. Both give a location, and the later phases do not ask which way was taken.

// location says where a run's state is, and where the run gets the files that it needs to work on that state.
type location struct {
	project *project
	// backend is the URL that the CLI uses, with any credentials in it. An empty URL means Pulumi Cloud.
	backend string
	// backendIsSecret says that the URL comes from a Secret, so that no part of it may be shown.
	backendIsSecret bool
	// backendIsGuess says that nothing records the state's backend, and the source that may have named it is gone.
	backendIsGuess bool
	// stateID identifies the state in the Stack's status.
	stateID string
	// retained reads what earlier updates have kept for this state.
	retained retainedReader
	// settingsAreRetained says that the stack's settings are those of the last update, and not those of today's source.
	settingsAreRetained bool
	// asDeployed says that the run works on the resources as an earlier update left them, and does not deploy today's program.
	// Such a run must not fail because the configuration has gone bad since: a deleted Stack could then never be destroyed.
	asDeployed bool
}

// backendChoice has the settings, other than the project file, by which the CLI chooses its backend.
type backendChoice struct {
	// variable is the value of PULUMI_BACKEND_URL, in which the operator passes spec.backend.
	variable string
	// loggedIn is the backend of a `pulumi login` that the image or an init container has made.
	loggedIn string
}

// backendOf returns the URL that the CLI would choose for a project.
func (c backendChoice) backendOf(p *project) string {
	switch {
	case c.variable != "":
		return c.variable
	case p.Backend != nil && p.Backend.URL != "":
		return p.Backend.URL
	}
	return c.loggedIn
}

// locateBySpec takes the project from the source, and the backend from the spec, or else from the project file or the image's login.
func locateBySpec(request *protocol.Request, root rootDir, choice backendChoice, api kubeAPI) (location, error) {
	project, err := loadProject(root.path(protocol.WorkspaceDir))
	if err != nil {
		return location{}, err
	}
	backend := choice.backendOf(project)
	stateID := protocol.StateID(backend, project.name(), request.Stack)
	return location{
		project:         project,
		backend:         backend,
		backendIsSecret: slices.Contains(request.SecretEnv, envBackend),
		stateID:         stateID,
		retained: retainedInSecret{
			api:          api,
			secret:       request.RetainedSecret,
			stateID:      stateID,
			stateIsKnown: request.Known(stateID, project.name()) != nil,
		},
	}, nil
}
