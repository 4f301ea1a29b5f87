package runner

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// clockSkew allows for a release's cluster keeping other time than the dead run's node.
const clockSkew = 2 * time.Second

// mendHelm removes the pending revisions that this Stack's dead runs left. It returns the URNs of
// the releases whose install was interrupted and can simply be done again: Helm adopts what the
// first attempt created, provided that the release gets the same name.
func (r *run) mendHelm(ctx context.Context, state *pulumi.State) (redone []string) {
	isRelease := func(op pulumi.PendingOperation) bool { return op.Resource.Type == pulumi.HelmReleaseType }
	if len(r.request.DeadRuns) == 0 || !slices.ContainsFunc(state.Pending, isRelease) {
		return nil
	}
	state, err := r.cli.Export(ctx, true) // a provider's kubeconfig is usually a secret
	if err != nil {
		r.say("the Helm releases cannot be looked at: %v", err)
		return nil
	}
	ours := func(begun time.Time) bool {
		return slices.ContainsFunc(r.request.DeadRuns, func(dead v1.DeadRun) bool { return dead.StateID == r.stateID && during(dead, begun, clockSkew) })
	}
	for _, op := range state.Pending {
		if !isRelease(op) {
			continue
		}
		install := op.Type == v1.PendingCreate
		updates := r.request.Purpose == v1.PurposeApply && r.request.Operation == v1.OperationUp
		if install && (!updates || autoNamed(op.Resource) || state.Resources[op.Resource.URN] != nil) {
			continue // its revision is all that knows of its objects, so it is the user's to uninstall
		}
		if r.mendRelease(ctx, state, op.Resource, ours) && install {
			redone = append(redone, op.Resource.URN)
		}
	}
	return redone
}

// mendHelmAfterCrash removes the pending revisions of the upgrades that a provider of this run died
// in. No later run could tell that they are ours: the state has no trace of them, and this run is not dead.
func (r *run) mendHelmAfterCrash(ctx context.Context, report *pulumi.Report) {
	ours := func(begun time.Time) bool { return begun.After(r.result.StartTime.Add(-clockSkew)) }
	var state *pulumi.State
	for _, step := range report.Steps {
		if step.Op != "update" || !providerDiedIn(report, step) || step.Resource.Type != pulumi.HelmReleaseType {
			continue
		}
		if state == nil {
			var err error
			if state, err = r.cli.Export(ctx, true); err != nil {
				r.say("the Helm releases cannot be looked at: %v", err)
				return
			}
		}
		// An event has the release's inputs with secrets blinded.
		r.mendRelease(ctx, state, cmp.Or(state.Resources[step.URN], step.Resource), ours)
	}
}

// mendRelease reports whether it removed a revision. If it cannot, the update fails and says how to.
func (r *run) mendRelease(ctx context.Context, state *pulumi.State, resource *pulumi.Resource, ours func(begun time.Time) bool) bool {
	var removed []string
	release, err := locate(state, resource)
	if err == nil {
		removed, err = release.Mend(ctx, ours)
	}
	if err != nil {
		r.say("the Helm release of %s cannot be mended from here: %v", resource.URN, err)
	} else if len(removed) > 0 {
		r.say("mended the Helm release %s/%s by removing %v", release.Namespace, release.Name, removed)
	}
	return err == nil && len(removed) > 0
}

func locate(state *pulumi.State, release *pulumi.Resource) (helm.Release, error) {
	if provider := state.Resources[release.ProviderURN()]; provider != nil {
		return helm.Locate(release.Inputs, provider.Inputs)
	}
	return helm.Locate(release.Inputs, nil)
}

func autoNamed(resource *pulumi.Resource) bool {
	release, _ := helm.Locate(resource.Inputs, nil) // mending it would fail for the same reason, and say so
	_, name := protocol.SplitURN(resource.URN)
	return regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `-[0-9a-f]{8}$`).MatchString(release.Name)
}

// helmPending explains a step's failure if its release is stuck through no dead run of ours, or beyond our reach.
func (r *run) helmPending(ctx context.Context, resource *pulumi.Resource, problem string) error {
	certain := strings.Contains(problem, helm.InProgress)
	if resource.Type != pulumi.HelmReleaseType || (!certain && !strings.Contains(problem, helm.NameInUse)) {
		return nil
	}
	// Without the state or the provider's kubeconfig, the release's own inputs still name it.
	state, _ := r.cli.Export(ctx, true)
	release, err := locate(state, resource)
	if !certain && err == nil {
		certain, _ = release.Pending(ctx) // if the cluster does not say, Helm's own error stands
	}
	if !certain {
		return nil
	}
	return failForGood(v1.ReasonHelmReleasePending, "The Helm release %s in the namespace %s is in mid-operation: %s. "+
		"If no Helm is working on it, mend it in its cluster with: %s", release.Name, release.Namespace, helm.InProgress, release.MendCommand())
}
