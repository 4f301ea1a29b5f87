package runner

import (
	"context"
	"regexp"
	"slices"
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
		release, err := locate(state, op.Resource)
		install := op.Type == v1.PendingCreate
		updates := r.request.Purpose == v1.PurposeApply && r.request.Operation == v1.OperationUp
		if install && (!updates || autoNamed(release, op.Resource) || state.Resources[op.Resource.URN] != nil) {
			continue // its revision is all that knows of its objects, so it is the user's to uninstall
		}
		var removed []string
		if err == nil {
			removed, err = release.Mend(ctx, ours)
		}
		if err != nil {
			r.say("the Helm release of %s cannot be mended from here: %v", op.Resource.URN, err)
		} else if len(removed) > 0 {
			r.say("mended the Helm release %s/%s by removing %v", release.Namespace, release.Name, removed)
			if install {
				redone = append(redone, op.Resource.URN)
			}
		}
	}
	return redone
}

func locate(state *pulumi.State, release *pulumi.Resource) (helm.Release, error) {
	if provider := state.Resources[release.ProviderURN()]; provider != nil {
		return helm.Locate(release.Inputs, provider.Inputs)
	}
	return helm.Locate(release.Inputs, nil)
}

func autoNamed(release helm.Release, resource *pulumi.Resource) bool {
	_, name := protocol.SplitURN(resource.URN)
	return regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `-[0-9a-f]{8}$`).MatchString(release.Name)
}

// helmPending reports a release that is stuck through no dead run of ours, or beyond our reach.
func (r *run) helmPending(ctx context.Context, resource *pulumi.Resource) error {
	// Without the state or the provider's kubeconfig, the release's own inputs still name it.
	state, _ := r.cli.Export(ctx, true)
	release, _ := locate(state, resource)
	return failForGood(v1.ReasonHelmReleasePending, "The Helm release %s in the namespace %s is in mid-operation: %s. "+
		"If no Helm is working on it, mend it in its cluster with: %s", release.Name, release.Namespace, helm.InProgress, release.MendCommand())
}
