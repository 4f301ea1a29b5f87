package view

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Earlier returns the deployment that a rollback goes back to if the person names no run, or nil if there is none. It is the entry of
// status.deployed before the one for the revision that the last update tried, or the newest entry if that revision was never deployed. If
// A, B and C were deployed in turn and the Stack was rolled back to B, a second rollback therefore goes to A, and not to C.
func Earlier(history []Run, stack *v1.Stack) *v1.Deployment {
	update := stack.Status.LastUpdate
	if update == nil {
		return nil
	}
	deployed := stack.Status.Deployed
	present := slices.IndexFunc(deployed, func(d v1.Deployment) bool { return d.Revision == update.LastAttemptedCommit })
	if present >= 0 {
		deployed = deployed[:present]
	}
	if len(deployed) > 0 {
		return &deployed[len(deployed)-1]
	}
	return earlierThanListed(history, stack)
}

// DeployedBy returns the revision that a run has deployed or tried to deploy, or nil if that is not known.
func DeployedBy(history []Run, stack *v1.Stack, nameOrNumber string) *v1.Deployment {
	if run := Named(history, nameOrNumber); run != nil {
		return run.deployment()
	}
	// The status remembers a deployment for longer than its logbook is kept.
	for _, deployment := range stack.Status.Deployed {
		if deployment.Run != "" && RefersTo(nameOrNumber, deployment.Run) {
			return &deployment
		}
	}
	return nil
}

// CanRollBackTo reports whether a rollback to this revision would deploy another commit than the Stack has last tried.
func CanRollBackTo(stack *v1.Stack, revision string) bool {
	last := stack.Status.LastUpdate
	return stack.Spec.FromGit() && !stack.Deleting() && last != nil && revision != "" && revision != last.LastAttemptedCommit
}

// Deployed reports whether the run is a whole update that has succeeded.
func (r *Run) Deployed() bool {
	return r.Phase == RunSucceeded && r.Purpose == v1.PurposeApply && r.Operation == v1.OperationUp
}

func (r *Run) deployment() *v1.Deployment {
	if !r.Ended() || r.Result.Revision == "" {
		return nil
	}
	return &v1.Deployment{Revision: r.Result.Revision, Run: r.Name, Generation: r.Generation}
}
