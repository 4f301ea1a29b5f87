package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/runner/helm"
	"github.com/stackjob/stackjob/internal/runner/pulumi"
)

// adoptInstalls answers for the user where a pending create is the Helm install of a dead run,
// and returns those URNs. Helm's own record says whether the release exists.
func (r *run) adoptInstalls(ctx context.Context, state *pulumi.State) (adopted []string, problem error) {
	installing := func(op pulumi.PendingOperation) bool {
		return op.Resource.IsHelmRelease() && op.Type == v1.PendingCreate
	}
	if !slices.ContainsFunc(state.Pending, installing) {
		return nil, nil
	}
	if state = r.revealed(ctx); state == nil {
		return nil, nil
	}
	for _, op := range state.Pending {
		if !installing(op) {
			continue
		}
		done, err := r.adoptInstall(ctx, state, op.Resource, r.ofDeadRuns)
		if problem = cmp.Or(problem, err); done {
			adopted = append(adopted, op.Resource.URN)
		}
	}
	return adopted, problem
}

// adoptInstall settles the create of a release. If it cannot, that stays pending for the user to answer.
func (r *run) adoptInstall(ctx context.Context, state *pulumi.State, resource *pulumi.Resource, ours helm.Ours) (adopted bool, err error) {
	release, err := r.locate(state, resource)
	if old := state.Resources[resource.URN]; err == nil && old.Live() && old.ID != release.ID() {
		adopted, err = r.undoInstall(ctx, state, resource, release, ours)
	} else if err == nil {
		adopted, err = r.importInstall(ctx, state, resource, release, ours)
	}
	if err != nil {
		r.noteKill(err)
		r.say("the Helm release of %s cannot be mended from here: %v", resource.URN, err)
		return false, failForGood(v1.ReasonHelmReleasePending, "The install of the Helm release %s in the namespace %s was interrupted, and "+
			"cannot be mended from here: %v\nMend that and request a run. Or discard the create after this, in its cluster: helm -n %[2]s uninstall %[1]s",
			release.Name, release.Namespace, err)
	}
	return adopted, nil
}

// importInstall leaves a release as an install that failed would have: marked so, and in the state.
func (r *run) importInstall(ctx context.Context, state *pulumi.State, resource *pulumi.Resource, release helm.Release, ours helm.Ours) (bool, error) {
	if old := state.Resources[resource.URN]; old.Live() {
		return helm.HalfInstalled(old.Inputs), nil
	}
	secret := helm.HasSecrets(resource.Inputs)
	if secret && len(resource.IgnoreChanges) > 0 {
		return false, errors.New("its secret values cannot be imported, and ignoreChanges could keep an update from putting them back")
	}
	if failed, err := release.FailInstall(ctx, ours, !secret); !failed {
		return false, err
	}
	if err := r.importOver(ctx, state, resource.Pending(v1.PendingCreate), release.ID()); err != nil {
		return false, err
	}
	r.adopted = append(r.adopted, resource.URN)
	return true, nil
}

// undoInstall uninstalls a release that was to replace one that still stands. Giving it the other's
// place would have the good one uninstalled if the program were then reverted.
func (r *run) undoInstall(ctx context.Context, state *pulumi.State, resource *pulumi.Resource, release helm.Release, ours helm.Ours) (bool, error) {
	aside := resource.Pending(v1.PendingCreate)
	aside.URN += "-interrupted"
	if state.Resources[aside.URN] == nil {
		if failed, err := release.FailInstall(ctx, ours, false); !failed {
			return false, err
		}
		if err := r.importOver(ctx, state, aside, release.ID()); err != nil {
			return false, err
		}
	}
	r.adopted = slices.DeleteFunc(r.adopted, func(urn string) bool { return urn == aside.URN })
	op := pulumi.Operation{Type: v1.OperationDestroy}
	op.Targets, op.Message = []string{aside.URN}, "Recovery by run "+r.request.Run
	_, err := r.do(ctx, op)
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
