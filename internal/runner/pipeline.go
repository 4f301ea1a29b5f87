package runner

import (
	"context"
	"errors"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/failure"
	"github.com/stackjob/stackjob/internal/runner/kube"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
	"github.com/stackjob/stackjob/internal/runner/runlog"
	"github.com/stackjob/stackjob/internal/runner/termination"
)

// errNothingToDo ends a run early, as a success.
var errNothingToDo = errors.New("nothing to do")

// pipeline takes one pod through a run. It calls the parts of the runner in order, and passes what one returns to the next.
// newPipeline in wiring.go makes the parts.
type pipeline struct {
	request *protocol.Request
	cli     pulumiCLI
	log     *runlog.Log
	stopper *termination.Handler

	workspace  *workspace
	login      *cloudLogin
	installer  *installer
	finder     *stateFinder
	configurer *configurer
	planner    *planner
	retainer   *retainer
	recovery   *recovery
	helm       *helmRepair
	operation  *operation
	reporter   *reporter

	// work is what the operate phase is to do.
	work work
	// record collects what the phases have returned. Only the pipeline writes it, and the report is made from it.
	record runRecord
}

// run carries out the phases, and reports how they ended. If another pod has claimed the run, or the operator has withdrawn it, this pod
// reports nothing: it waits for the run's result, and succeeds or fails as the run did.
func (p *pipeline) run(ctx context.Context) error {
	p.installer.openCache(ctx)
	err := p.runPhases(ctx)
	defer p.installer.closeCache(ctx, err == nil)

	if errors.Is(err, kube.ErrTaken) {
		return p.reporter.awaitOtherPod(ctx)
	}
	p.record.failure, _ = errors.AsType[*failure.Error](err)
	p.record.project = p.workspace.projectInfo()
	p.record.lockMayRemain = p.record.lockMayRemain || p.helm.lockMayRemain
	return p.reporter.conclude(ctx, p.record)
}

// runPhases goes through the phases until one ends the run. It returns nil, kube.ErrTaken or a *failure.Error.
func (p *pipeline) runPhases(ctx context.Context) error {
	phases := []phase{
		// Until the claim nothing outside the pod is changed, so the run can be stopped at any moment.
		{phasePrepare, v1.ReasonWorkspaceFailed, p.prepare},
		{phasePrepare, v1.ReasonWorkspaceFailed, p.checkCLIVersion},
		{phaseInstall, v1.ReasonWorkspaceFailed, p.installer.installForProgram},
		{phaseInstall, v1.ReasonWorkspaceFailed, p.installer.installPolicyPacks},
		{phaseClaim, v1.ReasonWorkspaceFailed, p.claim},
		{phaseSelect, v1.ReasonWorkspaceFailed, p.findState},
		{phaseInstall, v1.ReasonWorkspaceFailed, p.installForState},
		{phaseConfigure, v1.ReasonWorkspaceFailed, p.configure},
		{phaseConfigure, v1.ReasonUpdateFailed, p.defineWork},
		{phaseRecover, v1.ReasonUpdateFailed, p.recover},
		{phaseOperate, v1.ReasonUpdateFailed, p.operate},
	}
	for _, next := range phases {
		p.login.renew(ctx)
		took, err := next.runTimed(ctx, p.log)
		p.record.phaseSeconds[string(next.name)] += took.Round(time.Millisecond).Seconds()
		switch {
		case errors.Is(err, errNothingToDo):
			return nil
		case errors.Is(err, kube.ErrTaken):
			return err
		case err != nil:
			p.record.lockMayRemain = leavesLock(err)
			return explain(ctx, err, next.defaultReason)
		}
	}
	return nil
}

// prepare sets up the CLI's variables, finds the project and the backend, and logs in under spec.oidc. It returns kube.ErrTaken if
// another pod has claimed the run, or the operator has withdrawn it.
func (p *pipeline) prepare(ctx context.Context) error {
	// Kubernetes may start a second pod for a Job. The claim would stop that pod too, but only after minutes of installing.
	if p.reporter.runIsTaken(ctx) {
		return kube.ErrTaken
	}
	if err := p.workspace.open(p.installer.cache); err != nil {
		return err
	}
	return p.login.logIn(ctx)
}

// checkCLIVersion ends the run, before it changes anything, if the image's CLI lacks a flag that the run needs.
func (p *pipeline) checkCLIVersion(ctx context.Context) error {
	if p.request.Options.RunProgram && programIsOptional(p.request.Operation) && p.workspace.runsProgram() {
		return requireCLI(ctx, p.cli, pulumi.WithRunProgram, "runProgram")
	}
	// If the spec has targets, the resources are left out of those, and --exclude is not used.
	if stackOp := p.request.StackOperation; stackOp != nil && len(stackOp.Exclude) > 0 && len(p.request.Options.Targets) == 0 {
		return requireCLI(ctx, p.cli, pulumi.WithExclude, "--exclude")
	}
	return requireCLI(ctx, p.cli, pulumi.Oldest, "stackjob")
}

// claim records in the logbook that this pod carries out the run, and starts the clock of spec.timeout. From here on, a run that changes
// the state goes on while its pod is being deleted, for as long as the grace period allows.
func (p *pipeline) claim(ctx context.Context) error {
	if err := p.reporter.claim(ctx, p.workspace.env[protocol.EnvNode], p.workspace.describeState()); err != nil {
		return err
	}
	p.stopper.Claimed()
	return context.Cause(ctx)
}

// findState reads the stack's state, and checks that it is the state that the Stack remembers. It creates the stack if there is none and
// the run is allowed to.
func (p *pipeline) findState(ctx context.Context) (err error) {
	p.record.found, err = p.finder.find(ctx)
	return err
}

// installForState installs the program's packages after all, if the state turns out to need them.
func (p *pipeline) installForState(ctx context.Context) error {
	return p.installer.installForState(ctx, p.record.found.state)
}

// configure writes the stack's settings file, loads the approved plan if there is one, and retains the files for a later destroy.
func (p *pipeline) configure(ctx context.Context) error {
	if p.request.Kind().Needs == protocol.NeedsOnlyState {
		return nil
	}
	found := p.record.found
	settings, err := p.configurer.load(ctx)
	if err != nil {
		return err
	}
	planKey, err := p.planner.loadApproved(ctx, p.request.Plan)
	if err != nil {
		return err
	}
	if err := p.configurer.write(ctx, settings, found.state, planKey); err != nil {
		return err
	}
	return p.retainer.beforeUpdate(ctx, found.hasRetainedFiles)
}

// defineWork works out the options of Pulumi's operation, including the resources that a StackOperation names.
func (p *pipeline) defineWork(ctx context.Context) (err error) {
	p.work, err = p.operation.define(ctx, p.record.found.state)
	return err
}

// recover cleans up the pending operations that a killed run or a crashed provider has left. It fails if a person has yet to say whether
// the resource of a pending create exists.
func (p *pipeline) recover(ctx context.Context) (err error) {
	p.record.pendingAfterRecovery, err = p.recovery.clearPending(ctx, p.record.found.state)
	return err
}

// operate does what this kind of run is for, such as the update, the plan or the drift check, and records the result.
func (p *pipeline) operate(ctx context.Context) (err error) {
	p.record.operation, err = p.operation.carryOut(ctx, p.work)
	return err
}
