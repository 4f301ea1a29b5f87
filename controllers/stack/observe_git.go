package stack

import (
	"cmp"
	"errors"
	"fmt"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/source"
	"github.com/stackjob/stackjob/internal/source/git"
)

// observeGit tells the git poller which ref to look up for the Stack, and fills in the source from what the poller already knows. It never
// waits for the network: the poller wakes the Stack when it has an answer.
func (r *Reconciler) observeGit(seen *observation, repo *source.Git) {
	stack := seen.Stack
	seen.Source.Availability = decide.SourceResolving
	seen.Source.Message = fmt.Sprintf("Looking up %s in %s.", repo.Ref, git.Redact(repo.URL))
	auth, err := repo.Auth(seen.objects)
	if err != nil {
		r.poller.Forget(seen.key())
		if !stack.Deleting() {
			seen.source.credentialProblem = err
		}
		return
	}
	// The operator's known hosts are not part of any digest, so a change to them starts no run.
	if auth.SSHPrivateKey != "" {
		auth.OperatorKnownHosts = r.KnownHosts
	}
	seen.source.Git = &protocol.Git{URL: repo.URL, Ref: repo.Ref, Shallow: repo.Shallow, Auth: auth}
	if stack.Deleting() {
		return
	}

	query := git.Query{Remote: git.Remote{URL: repo.URL, Auth: git.Auth(auth)}, Ref: repo.Ref, Paths: repo.Paths}
	if git.IsCommit(stack.Pin()) {
		query.Ref, query.Paths = stack.Pin(), nil
	} else if len(stack.Spec.PromoteAfter) > 0 {
		query.Interval, query.History, query.Until = stack.Spec.ResyncPeriod(), true, decide.PromotedCommit(stack)
	} else if repo.Follow {
		query.Interval = stack.Spec.ResyncPeriod()
	} else if pinned := decide.ResolvedRevision(stack); git.IsCommit(pinned) {
		query.Ref = pinned
	}
	if len(query.Paths) > 0 {
		query.Since = latestRevision(&stack.Status)
	}
	if wantsLookup(seen) {
		r.poller.Refresh(seen.key())
	}
	switch answer := r.poller.Get(seen.key(), query); {
	case answer.Pending:
	case answer.Err != nil:
		seen.Source.Availability = decide.SourceFailed
		seen.Source.Message = protocol.Line(answer.Err.Error(), protocol.MaxMessageBytes)
		seen.Source.Reason = source.Reason(answer.Err)
		seen.Source.Gone = errors.Is(answer.Err, git.ErrNoRef)
	default:
		seen.Source.Availability, seen.Source.Message = decide.SourceKnown, ""
		seen.Source.Revision = answer.Commit
		if query.History {
			seen.Source.Revision, seen.Source.History = query.Until, answer.History
		}
		if answer.Untouched {
			seen.Source.Equivalent = query.Since
		}
	}
}

// latestRevision returns the revision that a new commit is compared with under spec.paths. It takes it from the run in progress, or else
// from the pending plan, or else from the last update.
func latestRevision(status *v1.StackStatus) string {
	var running, planned, last string
	if run := decide.StackjobRun(status); run != nil && protocol.KindOf(run).For == protocol.ForStack && run.StateID == "" {
		running = run.Commit
	}
	if status.PendingPlan != nil && status.PendingPlan.StateID == "" {
		planned = status.PendingPlan.Revision
	}
	if status.LastUpdate != nil {
		last = status.LastUpdate.LastAttemptedCommit
	}
	return cmp.Or(running, planned, last)
}
