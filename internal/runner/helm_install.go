package runner

import (
	"context"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// adoptInstalls answers for the user where a pending create is the Helm install of a dead run,
// and returns those URNs. Helm's own record says whether the release exists.
func (r *run) adoptInstalls(ctx context.Context, state *pulumi.State) (adopted []string) {
	installing := func(op pulumi.PendingOperation) bool {
		return op.Resource.IsHelmRelease() && op.Type == v1.PendingCreate
	}
	if !slices.ContainsFunc(state.Pending, installing) {
		return nil
	}
	if state = r.revealed(ctx); state == nil {
		return nil
	}
	for _, op := range state.Pending {
		if installing(op) && r.adoptInstall(ctx, state, op.Resource, r.ofDeadRuns) {
			adopted = append(adopted, op.Resource.URN)
		}
	}
	return adopted
}

// adoptInstall only logs a failure. The create then stays pending, for the user to answer.
func (r *run) adoptInstall(ctx context.Context, state *pulumi.State, resource *pulumi.Resource, ours helm.Ours) bool {
	adopted, err := r.importInstall(ctx, state, resource, ours)
	if err != nil {
		r.noteKill(err)
		r.say("the Helm release of %s cannot be mended from here: %v", resource.URN, err)
		return false
	}
	if adopted {
		r.adopted = append(r.adopted, resource.URN)
	}
	return adopted
}

// importInstall leaves a release as an install that failed would have: marked so, and in the state.
func (r *run) importInstall(ctx context.Context, state *pulumi.State, resource *pulumi.Resource, ours helm.Ours) (bool, error) {
	release, err := locate(state, resource)
	if err != nil {
		return false, err
	}
	old := state.Resources[resource.URN]
	if old != nil && old.ID == release.ID() && !old.PendingReplacement {
		return helm.HalfInstalled(old.Inputs), nil
	}
	if failed, err := release.FailInstall(ctx, ours); !failed {
		return false, err
	}
	// The install was to replace a release. Under a name that the program does not have, that one is deleted all the same.
	if old != nil {
		_, name := protocol.SplitURN(old.URN)
		if err := r.cli.Rename(ctx, old.URN, name+"-replaced-in-"+r.request.Run); err != nil {
			return false, err
		}
	}
	r.say("importing the half-installed Helm release %s as %s", release.ID(), resource.URN)
	_, err = r.engine(ctx, func() (*pulumi.Report, error) {
		return r.cli.Import(ctx, resource.Pending(v1.PendingCreate), release.ID())
	})
	return true, err
}

func adoptedIn(state *pulumi.State) (urns []string) {
	for urn, resource := range state.Resources {
		if resource.IsHelmRelease() && helm.HalfInstalled(resource.Inputs) {
			urns = append(urns, urn)
		}
	}
	return urns
}

// uninstallAdopted goes before a whole destroy. An import records no dependencies, and an
// uninstall fails for good if the release's namespace goes first.
func (r *run) uninstallAdopted(ctx context.Context, op pulumi.Operation) error {
	if op.Type != v1.OperationDestroy || r.request.ReadOnly() || len(op.Targets) > 0 || len(r.adopted) == 0 {
		return nil
	}
	op.Targets, op.TargetDependents = r.adopted, true
	r.result.Touched = true
	_, err := r.do(ctx, op)
	return err
}
