package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	sdk "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/depcache"
	"github.com/stackjob/stackjob/internal/runner/environ"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/mask"
)

const envBackend = "PULUMI_BACKEND_URL"

// workspace is where the CLI runs: in which project, with which variables, and on which stack of which backend.
// The other parts of the runner read its fields, and change them only through its methods, which tell the CLI of each change.
type workspace struct {
	request   *protocol.Request
	root      rootDir
	cli       pulumiCLI
	api       kubeAPI
	secrets   *mask.Set
	exportEnv func(environ.Variables) error

	// location is empty until open has found the project.
	location
	// env has the variables that the CLI and the program get.
	env environ.Variables
	// stack is the stack's name as it is passed to the CLI. qualifyStack may put an organization in front of it.
	stack string
	// loggedIn is the backend that the image was logged in to. It is read once, because the CLI changes the login as it runs.
	loggedIn string
	// target is nil for a run without a target.
	target *target
}

// open builds the CLI's variables, and works out the run's location. cache is nil if the Stack has no spec.cache.
func (w *workspace) open(cache *depcache.Cache) error {
	if err := w.prepareEnvironment(cache); err != nil {
		return err
	}
	w.loggedIn = w.env.LoggedInBackend()
	if w.request.Target != nil {
		return w.openTarget()
	}
	found, err := locateBySpec(w.request, w.root, w.backendChoice(), w.api)
	if err != nil {
		return err
	}
	w.moveTo(found)
	return w.refuseEphemeralState()
}

// openTarget opens the workspace for a run with a target. It prefers the source's project to the retained files,
// because only the source has the program and its plugins.
func (w *workspace) openTarget() (err error) {
	w.target, err = readTarget(w.request.Target)
	if err != nil {
		return err
	}
	fetched := w.target.sourceProject(w.root)
	if fetched == nil {
		return w.leaveSource()
	}
	reached, err := w.aimAtTarget(fetched)
	if err != nil || reached {
		return err
	}
	// The source's project does not lead to the target's state, for example because its Pulumi.yaml now names another backend.
	return w.leaveSource()
}

// leaveSource makes a run with a target go on with the retained files alone.
func (w *workspace) leaveSource() error {
	retained, err := w.target.retainedProject(w.root)
	if err != nil {
		return err
	}
	reached, err := w.aimAtTarget(retained)
	if err != nil || reached {
		return err
	}
	return failure.Final(v1.ReasonWorkspaceFailed,
		"The Stack wrote to the backend %s, whose retained settings are gone. Set spec.backend to it.",
		cmp.Or(w.target.State.Backend, "of Pulumi Cloud"))
}

// aimAtTarget points the CLI at the target's state, working in the given project.
// reached is false if the state cannot be reached from that project.
func (w *workspace) aimAtTarget(from *project) (reached bool, err error) {
	if err := w.target.restoreSettings(from, w.request.Stack); err != nil {
		return false, err
	}
	choice, found := w.target.chooseBackend(from, w.backendChoice())
	if !found {
		return false, nil
	}
	if choice.variable == "" {
		delete(w.env, envBackend)
	} else {
		w.env[envBackend] = choice.variable
	}
	w.moveTo(w.target.locate(w.request, from, choice))
	return true, nil
}

func (w *workspace) backendChoice() backendChoice {
	return backendChoice{variable: w.env[envBackend], loggedIn: w.loggedIn}
}

func (w *workspace) moveTo(found location) {
	w.location = found
	w.stack = w.request.Stack
	_, credentials := protocol.SplitURL(found.backend)
	w.secrets.Add(credentials...)
	w.aimCLI()
}

// setVariables adds variables for all later commands.
func (w *workspace) setVariables(added environ.Variables) {
	maps.Copy(w.env, added)
	w.aimCLI()
}

// qualifyStack turns a stack's name such as dev into acme/dev, unless the name has an organization already.
func (w *workspace) qualifyStack(organization string) {
	if organization != "" && !strings.Contains(w.stack, "/") {
		w.stack = organization + "/" + w.stack
		w.aimCLI()
	}
}

func (w *workspace) aimCLI() { w.cli.Aim(w.project.dir(), w.stack, w.env) }

// isOpen is false if the run has failed before it found its project.
func (w *workspace) isOpen() bool { return w.project != nil }

func (w *workspace) projectInfo() v1.ProjectInfo {
	if !w.isOpen() {
		return v1.ProjectInfo{}
	}
	return v1.ProjectInfo{Name: w.project.name(), Runtime: w.project.Runtime.Name()}
}

// describeState names the run's state as the Stack's status lists it.
func (w *workspace) describeState() v1.State {
	return v1.State{ID: w.stateID, Backend: w.shownBackend(), Project: w.project.name(), Stack: w.request.Stack}
}

// shownBackend is the backend's URL without its credentials, or a mask if the URL comes from a Secret.
func (w *workspace) shownBackend() string {
	if w.backendIsSecret {
		return protocol.SecretMask
	}
	withoutCredentials, _ := protocol.SplitURL(w.backend)
	return w.secrets.String(withoutCredentials)
}

// runsProgram reports whether the run's operation starts the user's program.
func (w *workspace) runsProgram() bool {
	switch {
	case w.project.withoutProgram:
		return false
	case w.env.IsTrue("PULUMI_RUN_PROGRAM"), w.env.IsTrue("PULUMI_OPTION_RUN_PROGRAM"):
		return true
	case w.request.Kind().Yields == protocol.YieldsCleanup:
		return false
	}
	return w.request.Options.RunProgram || !programIsOptional(w.request.Operation)
}

// programIsOptional reports whether an operation skips the program unless it is given --run-program.
func programIsOptional(operation v1.Operation) bool {
	return operation == v1.OperationRefresh || operation == v1.OperationDestroy
}

func (w *workspace) settingsPath() string { return w.project.settingsPath(w.request.Stack) }

// loadSettings reads the stack's Pulumi.<stack>.yaml. A missing file gives empty settings.
func (w *workspace) loadSettings() (*sdk.ProjectStack, error) {
	path := w.settingsPath()
	if err := removeByteOrderMark(path); err != nil {
		return nil, err
	}
	sink := diag.DefaultSink(io.Discard, io.Discard, diag.FormatOptions{Color: colors.Never})
	loaded, err := sdk.LoadProjectStack(sink, w.project.Project, path)
	if err != nil {
		return nil, failure.Final(v1.ReasonWorkspaceFailed, "The stack's settings file cannot be used: %v", err)
	}
	// The SDK saves a loaded file by editing its text, and gives a new value the YAML style of the old value, which may not suit it.
	// So the settings are copied into a new value, which has no text and is written from scratch.
	settings := &sdk.ProjectStack{
		SecretsProvider: loaded.SecretsProvider,
		EncryptedKey:    loaded.EncryptedKey,
		EncryptionSalt:  loaded.EncryptionSalt,
		Environment:     loaded.Environment,
		Config:          config.Map{},
	}
	maps.Copy(settings.Config, loaded.Config)
	return settings, nil
}

// createStack runs `pulumi stack init`. If that fails, it restores the settings file,
// because the CLI may already have written a new salt or key into it.
func (w *workspace) createStack(ctx context.Context) error {
	path := w.settingsPath()
	if err := removeByteOrderMark(path); err != nil {
		return err
	}
	original, readErr := os.ReadFile(path)
	err := w.cli.CreateStack(ctx, w.request.SecretsProvider)
	if err == nil {
		return nil
	}
	if readErr != nil {
		return errors.Join(err, os.RemoveAll(path))
	}
	return errors.Join(err, os.WriteFile(path, original, 0o600))
}
