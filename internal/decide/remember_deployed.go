package decide

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// maxDeployed is how many revisions status.deployed keeps, including the current one. It limits how far back rollbacks can go.
const maxDeployed = 10

// rememberDeployment keeps the revisions that a rollback can go back to. The run history cannot serve for that, since
// failures push the good runs out of it. Going back to a revision drops the later ones, so the next rollback goes further back.
func (d *draft) rememberDeployment(run *v1.CurrentUpdate, before *v1.LastUpdate) {
	if run.Purpose != v1.PurposeApply || run.Type != v1.OperationUp || !d.Stack.Spec.FromGit() || run.Commit == "" {
		return
	}
	deployed := d.Status.Deployed
	if len(deployed) == 0 {
		deployed = deployedBefore(before, run.SourceID)
	}
	deployed = slices.DeleteFunc(deployed, func(old v1.Deployment) bool { return old.SourceID != run.SourceID })

	if i := slices.IndexFunc(deployed, func(old v1.Deployment) bool { return old.Revision == run.Commit }); i >= 0 {
		deployed = deployed[:i+1]
	} else {
		deployed = append(deployed, v1.Deployment{Revision: run.Commit, Run: run.Name, Generation: run.Generation, SourceID: run.SourceID})
	}
	d.Status.Deployed = deployed[max(len(deployed)-maxDeployed, 0):]
}
