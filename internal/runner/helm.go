package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// clockSkew allows for a release's cluster keeping other time than the dead run's node.
const clockSkew = 2 * time.Second

// ofDeadRuns holds for a revision that was begun while one of this Stack's dead runs was at work on the state.
// A lost run counts as at work until it is proven dead, by when someone may have deployed the release by hand.
func (r *run) ofDeadRuns(revision helm.Revision) bool {
	return slices.ContainsFunc(r.request.DeadRuns, func(dead v1.DeadRun) bool {
		return dead.StateID == r.stateID && during(dead, revision.Begun(), clockSkew) && (dead.Proof == v1.ProofContainerEnded || !revision.Deployed())
	})
}

func (r *run) ofThisRun(revision helm.Revision) bool {
	return revision.Begun().After(r.result.StartTime.Add(-clockSkew))
}

// revealed reads the state with its secrets, since a provider's kubeconfig is usually one. It returns nil if it cannot.
func (r *run) revealed(ctx context.Context) *pulumi.State {
	state, err := r.cli.Export(ctx, true)
	if err != nil {
		r.say("the Helm releases cannot be looked at: %v", err)
		return nil
	}
	return state
}

// mendHelm ends the upgrades and rollbacks that this Stack's dead runs were in.
func (r *run) mendHelm(ctx context.Context, state *pulumi.State, pending []v1.PendingOperation) {
	revealed := sync.OnceValue(func() *pulumi.State { return r.revealed(ctx) })
	for _, op := range pending {
		resource := state.Resources[op.URN]
		if len(r.request.DeadRuns) > 0 && op.Type == pendingUpdate && resource != nil && resource.IsHelmRelease() && revealed() != nil {
			r.mendUpgrade(ctx, revealed(), op.URN, r.ofDeadRuns)
		}
	}
}

// mendHelmAfterCrash mends the releases that a provider of this run died in, and returns the URNs of those that it adopted.
// No later run could tell that they are ours: the state has no trace of them, and this run is not dead.
func (r *run) mendHelmAfterCrash(ctx context.Context, report *pulumi.Report) (adopted []string) {
	revealed := sync.OnceValue(func() *pulumi.State { return r.revealed(ctx) })
	for _, step := range report.Steps {
		if !providerDiedIn(report, step) || !step.Resource.IsHelmRelease() || revealed() == nil {
			continue
		}
		switch pendingTypes[step.Op] {
		case pendingUpdate:
			r.mendUpgrade(ctx, revealed(), step.URN, r.ofThisRun)
		case v1.PendingCreate:
			if done, _ := r.adoptInstall(ctx, revealed(), step.Resource, r.ofThisRun); done { // it has logged why not
				adopted = append(adopted, step.URN)
			}
		}
	}
	return adopted
}

// mendUpgrade only logs a failure. The update then fails, and says how to mend the release by hand.
func (r *run) mendUpgrade(ctx context.Context, state *pulumi.State, urn string, ours helm.Ours) {
	resource := state.Resources[urn]
	if resource == nil {
		return
	}
	var failed bool
	release, err := r.locate(state, resource)
	if err == nil {
		failed, err = release.FailUpgrade(ctx, ours)
	}
	if err != nil {
		r.say("the Helm release of %s cannot be mended from here: %v", urn, err)
	} else if failed {
		r.say("mended the Helm release %s by marking its pending revision as failed", release.ID())
	}
}

func (r *run) locate(state *pulumi.State, release *pulumi.Resource) (helm.Release, error) {
	provider := cmp.Or(state.Resources[release.ProviderURN()], &pulumi.Resource{})
	return helm.Locate(release.Inputs, provider.Inputs, r.cli.Dir)
}

// helmPending explains a step's failure if its release is stuck through no dead run of ours, or beyond our reach.
func (r *run) helmPending(ctx context.Context, resource *pulumi.Resource, problem string) error {
	certain := strings.Contains(problem, helm.InProgress)
	if !resource.IsHelmRelease() || (!certain && !strings.Contains(problem, helm.NameInUse)) {
		return nil
	}
	// Without the state or the provider's kubeconfig, the release's own inputs still name it.
	state, _ := r.cli.Export(ctx, true)
	release, err := r.locate(state, resource)
	if !certain && err == nil {
		certain, _ = release.Pending(ctx) // if the cluster does not say, Helm's own error stands
	}
	if !certain {
		return nil
	}
	return failForGood(v1.ReasonHelmReleasePending, "The Helm release %s in the namespace %s is in mid-operation: %s. "+
		"If no Helm is working on it, mend it in its cluster with: %s", release.Name, release.Namespace, helm.InProgress, release.MendCommand())
}

// staleRelease holds for a step that only a refresh gets past: an upgrade of a release that is going to
// be mended by hand, or the uninstall of a half-installed one that has gone with its namespace.
func staleRelease(report *pulumi.Report, step *pulumi.Step) bool {
	if step.State != protocol.StepFailed {
		return false
	}
	problem := report.ProblemOf(step.URN)
	return (step.Op == "update" && strings.Contains(problem, helm.InProgress)) ||
		(step.Op == "delete" && strings.Contains(problem, helm.NotFound) && helm.HalfInstalled(step.Resource.Inputs))
}
