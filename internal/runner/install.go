package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/depcache"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// installLogLines is how much of the log goes into the message of an install that fails.
const installLogLines = 20

// installer installs the packages and plugins of the program and of the policy packs, if the run needs them.
type installer struct {
	request   *protocol.Request
	root      rootDir
	workspace *workspace
	cli       pulumiCLI
	log       *runlog.Log

	// cache is nil if the Stack has no spec.cache.
	cache *depcache.Cache
	// executable is the linked program that the cache is to keep. It is nil unless the program is in Go.
	executable *depcache.Executable
	// failedInstall is the install's error if the install has failed, and the run has gone on without its source.
	failedInstall error
}

// openCache begins the run's use of the cache, if the Stack has one.
func (i *installer) openCache(ctx context.Context) {
	if !i.request.Cache {
		return
	}
	if i.request.CacheManaged && !i.request.CacheReadOnly {
		if err := unix.Access(i.root.path(protocol.CacheDir), unix.W_OK); err != nil {
			i.log.Say("this run goes without its cache, because the pod's user cannot write to the volume (%v). Give the pod an fsGroup", err)
			return
		}
	}
	i.cache = depcache.Open(ctx, depcache.Config{
		VolumeDir:     i.root.path(protocol.CacheDir),
		PrivateDir:    i.root.path(protocol.PrivateDir),
		SourceDir:     i.root.path(protocol.SourceDir),
		OSReleaseFile: i.root.path("/etc/os-release"),
		Image:         i.request.Image,
		Revision:      i.request.Revision,
		LimitBytes:    i.request.CacheLimit,
		ReadOnly:      i.request.CacheReadOnly,
		PreviewDirs:   protocol.PreviewCacheDirs,
		Log:           i.log,
	})
}

// closeCache ends the run's use of the cache, if the Stack has one.
func (i *installer) closeCache(ctx context.Context, runSucceeded bool) {
	if i.executable != nil && runSucceeded {
		i.executable.Keep()
	}
	if i.cache != nil {
		i.cache.Close(ctx)
	}
}

// installForProgram installs the program's packages, unless the run can do without them, as a destroy usually can. In that case Pulumi's
// engine itself fetches the providers that the state names. If the install fails in a run that does not need its source, the run goes on
// with the retained files alone.
func (i *installer) installForProgram(ctx context.Context) error {
	if i.request.Kind().Needs == protocol.NeedsOnlyState || !i.programNeedsInstall() {
		return nil
	}
	err := i.install(ctx)
	if err == nil || ctx.Err() != nil || i.request.NeedsSource() {
		return err
	}
	i.log.Say("the install failed, and the run goes without the source")
	i.failedInstall = err
	return i.workspace.leaveSource()
}

// programNeedsInstall reports whether the program is going to run, or the engine could not get its providers without an install.
func (i *installer) programNeedsInstall() bool {
	w := i.workspace
	return w.runsProgram() ||
		checksImports(i.request, w) ||
		w.project.hasLocalPlugins() ||
		w.env.IsTrue("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION")
}

// installForState installs the program's packages if the state has a dynamic provider and installForProgram has skipped them.
// The code of such a provider is stored in the state, and imports the program's packages. If the state has such a provider and the run
// has no source to install from, installForState fails. A destroy that needs no packages keeps the language host from installing them.
func (i *installer) installForState(ctx context.Context, state *pulumi.State) error {
	urn := dynamicResourceIn(state)
	switch {
	case i.request.SkipInstall || i.request.Kind().Needs == protocol.NeedsOnlyState:
		return nil
	case urn == "":
		// Pulumi ignores a host that fails in a destroy. It does not in an import, which may come first.
		if i.request.Operation == v1.OperationDestroy && i.request.Resolution == nil && len(state.Pending) == 0 && !i.programNeedsInstall() {
			i.workspace.project.doWithoutPackages(i.root)
		}
		return nil
	case i.workspace.project.withoutProgram:
		return i.explainMissingPackages(urn)
	case i.programNeedsInstall():
		return nil
	}
	i.log.Say("%s has a dynamic provider, which needs the program's packages", urn)
	return i.install(ctx)
}

// explainMissingPackages says why a run that goes without its source cannot work on a resource that has a dynamic provider.
func (i *installer) explainMissingPackages(urn string) error {
	if i.failedInstall != nil {
		return fmt.Errorf("%s has a dynamic provider, which needs the program's packages: %w", urn, i.failedInstall)
	}
	lastApplied := i.request.Revision
	if lastApplied == "" {
		lastApplied = "project " + i.workspace.project.name()
	}
	problem := fmt.Sprintf(
		"%s has a dynamic provider, which needs the source that was last applied (%s) and its packages. Nothing was changed.",
		urn, lastApplied)
	// sourceGoneFile is missing if the source was fetched but no longer has the project.
	// A retry cannot help in that case, so the failure is final.
	temporaryError, _ := os.ReadFile(i.root.path(sourceGoneFile))
	if len(temporaryError) > 0 {
		return failure.New(v1.ReasonSourceUnavailable, "%s The source cannot be fetched: %s", problem, temporaryError)
	}
	return failure.Final(v1.ReasonSourceUnavailable, "%s Bring that source back, and request a run.", problem)
}

// dynamicResourceIn returns the URN of a resource that has a dynamic provider, or "" if there is none.
func dynamicResourceIn(state *pulumi.State) string {
	for _, urn := range state.URNs() {
		if state.Resources[urn].IsDynamic() {
			return urn
		}
	}
	for _, op := range state.Pending {
		if op.Resource.IsDynamic() {
			return op.Resource.URN
		}
	}
	return ""
}

// install runs `pulumi install` for the program, or takes the result of an earlier install from the cache. It does nothing if the request
// says to skip installs, if there is no program, or if the program is YAML and declares no packages.
func (i *installer) install(ctx context.Context) error {
	project := i.workspace.project
	// A YAML program that declares no packages needs only providers, which the engine fetches by itself.
	needsOnlyProviders := project.Runtime.Name() == "yaml" && len(project.GetPackageSpecs()) == 0
	if i.request.SkipInstall || project.withoutProgram || needsOnlyProviders {
		return nil
	}
	installation, err := i.installThroughCache(ctx, i.cli.Install, depcache.Program{
		Name:       project.name(),
		ProjectDir: project.dir(),
		Main:       filepath.Join(project.dir(), project.Main),
		Runtime:    project.Runtime,
		Packages:   project.GetPackageSpecs(),
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, i.log.LastLines(installLogLines))
	}
	if project.linkOnce(i.root) && installation != nil {
		i.executable = installation.RestoreExecutable(i.root.path(goExecutable))
	}
	return nil
}

// installThroughCache calls install unless the cache makes that needless. The installation is nil if the Stack has no cache.
func (i *installer) installThroughCache(
	ctx context.Context, install func(context.Context) error, program depcache.Program,
) (*depcache.Installation, error) {
	if i.cache == nil {
		return nil, install(ctx)
	}
	installation := i.cache.Find(ctx, program, i.workspace.env)
	i.workspace.setVariables(installation.Variables())
	return installation, installation.Install(ctx, install)
}
