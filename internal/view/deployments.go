package view

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Earlier returns the deployment that a rollback goes back to if the person names no run, or nil if there is none.
// It is the last successful deployment that came before the revision of the Stack's last update.
// After a rollback from C to B, a second rollback therefore goes to A, and not to C again.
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
		if deployment.Run != "" && refersTo(nameOrNumber, deployment.Run) {
			return &deployment
		}
	}
	return nil
}

func (r *Run) deployment() *v1.Deployment {
	if !r.Ended() || r.Result.Revision == "" {
		return nil
	}
	return &v1.Deployment{Revision: r.Result.Revision, Run: r.Name, Generation: r.Generation}
}
