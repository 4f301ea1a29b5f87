package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

// helmClockSkew is how far the clock of a release's cluster may differ from the clock of a run's node.
const helmClockSkew = 2 * time.Second

// helmRepair repairs the Helm releases that a killed run or a crashed provider has left in the middle of an operation.
// Helm refuses to touch such a release again until its last revision is no longer pending.
type helmRepair struct {
	run       string
	runStart  time.Time
	deadRuns  []v1.DeadRun
	workspace *workspace
	engine    *engine
	importer  *importer
	cli       pulumiCLI
	log       *runlog.Log

	// halfInstalled has the URNs of the releases that were imported after an interrupted install, and not upgraded since.
	halfInstalled []string
	// lockMayRemain says that a Pulumi command was killed during a repair, and may have left the stack locked.
	// It is recorded here because a failed repair need not fail the run, so the run's error might not show it.
	lockMayRemain bool
}

// begunByDeadRun reports whether a revision was begun while one of this Stack's dead runs was at work on the state.
// If the run's node was lost, that period lasts until someone confirmed the run's death, and a person may have used Helm meanwhile.
// So in that case a revision that succeeded does not count.
func (h *helmRepair) begunByDeadRun(revision helm.Revision) bool {
	return slices.ContainsFunc(h.deadRuns, func(dead v1.DeadRun) bool {
		if dead.StateID != h.workspace.stateID || !wasRunningAt(dead, revision.Begun(), helmClockSkew) {
			return false
		}
		return dead.Proof == v1.ProofContainerEnded || !revision.Deployed()
	})
}

func (h *helmRepair) begunByThisRun(revision helm.Revision) bool {
	return revision.Begun().After(h.runStart.Add(-helmClockSkew))
}

// stateWithSecrets reads the state with its secrets decrypted, since a provider's kubeconfig is usually a secret.
// It returns nil if that fails.
func (h *helmRepair) stateWithSecrets(ctx context.Context) *pulumi.State {
	state, err := h.cli.Export(ctx, true)
	if err != nil {
		h.log.Say("the Helm releases cannot be looked at: %v", err)
		return nil
	}
	return state
}

// repairUpgrades finds the Helm upgrades and rollbacks that this Stack's dead runs have left pending, and marks each as failed.
func (h *helmRepair) repairUpgrades(ctx context.Context, state *pulumi.State, pending []v1.PendingOperation) {
	var urns []string
	for _, op := range pending {
		resource := state.Resources[op.URN]
		if op.Type == pendingUpdate && resource != nil && resource.IsHelmRelease() {
			urns = append(urns, op.URN)
		}
	}
	if len(urns) == 0 || len(h.deadRuns) == 0 {
		return
	}
	inClear := h.stateWithSecrets(ctx)
	if inClear == nil {
		return
	}
	for _, urn := range urns {
		h.repairUpgrade(ctx, inClear, urn, h.begunByDeadRun)
	}
}

// repairInstalls repairs the Helm installs that a dead run has left as pending creates, and returns their URNs.
// No person has to answer these creates, because Helm's history says whether the release exists.
func (h *helmRepair) repairInstalls(ctx context.Context, state *pulumi.State) (repaired []string, firstErr error) {
	isInstall := func(op pulumi.PendingOperation) bool {
		return op.Resource.IsHelmRelease() && op.Type == v1.PendingCreate
	}
	if !slices.ContainsFunc(state.Pending, isInstall) {
		return nil, nil
	}
	inClear := h.stateWithSecrets(ctx)
	if inClear == nil {
		return nil, nil
	}
	for _, op := range inClear.Pending {
		if !isInstall(op) {
			continue
		}
		done, err := h.repairInstall(ctx, inClear, op.Resource, h.begunByDeadRun)
		if done {
			repaired = append(repaired, op.Resource.URN)
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return repaired, firstErr
}

// repairAfterCrash repairs the releases that this run's provider was working on when it crashed,
// and returns the URNs of the installs that it has repaired. A later run could not do this,
// because the state has no trace of these releases, and this run will not be listed as a dead run.
func (h *helmRepair) repairAfterCrash(ctx context.Context, report *pulumi.Report) (repaired []string) {
	var steps []*pulumi.Step
	for _, step := range report.Steps {
		if providerDiedIn(report, step) && step.Resource.IsHelmRelease() {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	inClear := h.stateWithSecrets(ctx)
	if inClear == nil {
		return nil
	}
	for _, step := range steps {
		switch pendingTypeOfStep[step.Op] {
		case pendingUpdate:
			h.repairUpgrade(ctx, inClear, step.URN, h.begunByThisRun)
		case v1.PendingCreate:
			// repairInstall logs its error, and the run fails anyway because of the crash.
			done, _ := h.repairInstall(ctx, inClear, step.Resource, h.begunByThisRun)
			if done {
				repaired = append(repaired, step.URN)
			}
		}
	}
	return repaired
}

// repairUpgrade marks a release's pending upgrade as failed. If it cannot, it only logs why.
// The update then fails on the release, with a message that says how to repair it by hand.
func (h *helmRepair) repairUpgrade(ctx context.Context, state *pulumi.State, urn string, isOurs helm.IsOurs) {
	resource := state.Resources[urn]
	if resource == nil {
		return
	}
	changed := false
	release, err := locateRelease(state, resource, h.workspace.project)
	if err == nil {
		changed, err = release.FailUpgrade(ctx, isOurs)
	}
	if err != nil {
		h.log.Say("the Helm release of %s cannot be mended from here: %v", urn, err)
	} else if changed {
		h.log.Say("mended the Helm release %s by marking its pending revision as failed", release.ID())
	}
}

// repairInstall imports or uninstalls a release whose create is pending. If it cannot, the create stays pending for a person to answer.
func (h *helmRepair) repairInstall(
	ctx context.Context, state *pulumi.State, resource *pulumi.Resource, isOurs helm.IsOurs,
) (done bool, err error) {
	release, err := locateRelease(state, resource, h.workspace.project)
	if err == nil {
		predecessor := state.Resources[resource.URN]
		if predecessor.Live() && predecessor.ID != release.ID() {
			done, err = h.uninstallReplacement(ctx, state, resource, release, isOurs)
		} else {
			done, err = h.importInstall(ctx, state, resource, release, isOurs)
		}
	}
	if err == nil {
		return done, nil
	}
	if leavesLock(err) {
		h.lockMayRemain = true
	}
	h.log.Say("the Helm release of %s cannot be mended from here: %v", resource.URN, err)
	return false, failure.Final(v1.ReasonHelmReleasePending,
		"The install of the Helm release %s in the namespace %s was interrupted, and cannot be mended from here: %v\n"+
			"Mend that and request a run. Or discard the create after this, in its cluster: %s",
		release.Name, release.Namespace, err, release.UninstallCommand())
}

// importInstall marks a release as failed and imports it. The state is then as after an install that failed in the ordinary way.
func (h *helmRepair) importInstall(
	ctx context.Context, state *pulumi.State, resource *pulumi.Resource, release helm.Release, isOurs helm.IsOurs,
) (done bool, err error) {
	if existing := state.Resources[resource.URN]; existing.Live() {
		// An earlier run may have imported the release, and been killed before it cleared the pending create.
		return helm.HalfInstalled(existing.Inputs), nil
	}
	hasSecrets := helm.HasSecrets(resource.Inputs)
	if hasSecrets && len(resource.IgnoreChanges) > 0 {
		return false, errors.New("its secret values cannot be imported, and ignoreChanges could keep an update from putting them back")
	}
	if changed, err := release.FailInstall(ctx, isOurs, !hasSecrets); !changed {
		return false, err
	}
	if err := h.importer.importCreate(ctx, state, resource.Pending(v1.PendingCreate), release.ID()); err != nil {
		return false, err
	}
	h.halfInstalled = append(h.halfInstalled, resource.URN)
	return true, nil
}

// uninstallReplacement removes a half-installed release that was meant to replace a release that still works.
// It imports the new release under a temporary URN, and then destroys it. If the new release took the old one's URN,
// reverting the program would uninstall the old one.
func (h *helmRepair) uninstallReplacement(
	ctx context.Context, state *pulumi.State, resource *pulumi.Resource, release helm.Release, isOurs helm.IsOurs,
) (done bool, err error) {
	temporary := resource.Pending(v1.PendingCreate)
	temporary.URN += "-interrupted"
	if state.Resources[temporary.URN] == nil {
		if changed, err := release.FailInstall(ctx, isOurs, false); !changed {
			return false, err
		}
		if err := h.importer.importCreate(ctx, state, temporary, release.ID()); err != nil {
			return false, err
		}
	}
	h.halfInstalled = slices.DeleteFunc(h.halfInstalled, func(urn string) bool { return urn == temporary.URN })
	destroy := pulumi.Operation{Type: v1.OperationDestroy}
	destroy.Targets = []string{temporary.URN}
	destroy.Message = recoveryMessage(h.run)
	_, err = h.engine.do(ctx, destroy)
	return true, err
}

// noteHalfInstalled remembers the half-installed releases that earlier runs have imported.
func (h *helmRepair) noteHalfInstalled(state *pulumi.State) {
	for urn, resource := range state.Resources {
		if resource.IsHelmRelease() && helm.HalfInstalled(resource.Inputs) {
			h.halfInstalled = append(h.halfInstalled, urn)
		}
	}
}

// uninstallHalfInstalled destroys the half-installed releases before a destroy of the whole stack, and does nothing before any
// other operation. An imported release has no dependencies, so Pulumi could delete its namespace first, and could then never
// uninstall the release.
func (h *helmRepair) uninstallHalfInstalled(ctx context.Context, op pulumi.Operation) error {
	if op.Type != v1.OperationDestroy || len(op.Targets) > 0 || len(h.halfInstalled) == 0 {
		return nil
	}
	op.Previewed = nil
	op.Targets = h.halfInstalled
	op.TargetDependents = true
	_, err := h.engine.do(ctx, op)
	return err
}

// locateRelease works out in which cluster and namespace a release is.
func locateRelease(state *pulumi.State, release *pulumi.Resource, p *project) (helm.Release, error) {
	var providerInputs json.RawMessage
	if provider := state.Resources[release.ProviderURN()]; provider != nil {
		providerInputs = provider.Inputs
	}
	return helm.Locate(release.Inputs, providerInputs, p.dir())
}
