package view

import (
	"cmp"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Stage is a Stack's part in a promotion.
type Stage struct {
	Gates []v1.Gate
	// Commits has the commit that the Stack has deployed, and then the newer ones that it is concerned with. Each is listed once.
	Commits []StageCommit
}

// StageCommit says how far a commit has come in one Stack.
type StageCommit struct {
	Commit   string
	Standing CommitStanding
	// WaitsFor is set for a commit that has not passed the gates.
	WaitsFor string
}

// CommitStanding is how far a commit has come in one Stack, in a few words.
type CommitStanding string

const (
	CommitDeployed CommitStanding = "deployed"
	// CommitWithdrawn is a deployed commit for which the Stack no longer vouches, as after a failure.
	CommitWithdrawn        CommitStanding = "deployed, but withdrawn"
	CommitSkipped          CommitStanding = "skipped by paths"
	CommitRunning          CommitStanding = "running"
	CommitAwaitingApproval CommitStanding = "awaits approval"
	CommitRejected         CommitStanding = "rejected"
	CommitFailed           CommitStanding = "failed"
	// CommitPassed has passed the gates, but is not deployed, as in a Stack that is suspended or pinned.
	CommitPassed  CommitStanding = "passed, not deployed"
	CommitWaiting CommitStanding = "waits"
)

// StageOf says which commits are where in a Stack.
func StageOf(stack *v1.Stack) Stage {
	stage := Stage{Gates: stack.Spec.PromoteAfter}
	status := &stack.Status
	stage.addDeployed(stack)
	if run := status.CurrentUpdate; run != nil && !stack.Deleting() {
		stage.add(run.Commit, CommitRunning)
	}
	if plan := WaitingPlan(stack); plan != nil {
		stage.add(plan.Revision, CommitAwaitingApproval)
	}
	if stack.RejectionOf(status.PendingPlan) != nil {
		stage.add(status.PendingPlan.Revision, CommitRejected)
	}
	if last := status.LastUpdate; last != nil && last.State == v1.OutcomeFailed {
		stage.add(last.LastAttemptedCommit, CommitFailed)
	}
	if promotion := status.Promotion; promotion != nil && !stack.Deleting() {
		stage.addPassed(stack)
		stage.addCommit(StageCommit{Commit: promotion.Waiting, Standing: CommitWaiting, WaitsFor: Line(promotion.WaitsFor)})
	}
	return stage
}

func (s *Stage) addDeployed(stack *v1.Stack) {
	deployed := commitIn(deployedRevision(stack))
	record := cmp.Or(stack.Status.TrackRecord, &v1.TrackRecord{})
	if slices.Contains(record.Withdrawn, deployed) {
		s.add(deployed, CommitWithdrawn)
		return
	}
	s.add(deployed, CommitDeployed)
	if len(record.Good) == 0 {
		return
	}
	if newest := record.Good[len(record.Good)-1]; newest.SameAs == deployed && deployed != "" {
		s.add(newest.Commit, CommitSkipped)
	}
}

// addPassed adds the newest commit that has passed the gates. If the Stack is ready without it and is free to take it, it has skipped it.
func (s *Stage) addPassed(stack *v1.Stack) {
	passed := stack.Status.Promotion.Passed
	if PhaseOf(stack) == PhaseReady && len(stack.Spec.Paths) > 0 && stack.Pin() == "" && !stack.Suspended() {
		s.add(passed, CommitSkipped)
		return
	}
	s.add(passed, CommitPassed)
}

func (s *Stage) add(revision string, standing CommitStanding) {
	s.addCommit(StageCommit{Commit: commitIn(revision), Standing: standing})
}

// addCommit keeps the standing that a commit has got first.
func (s *Stage) addCommit(commit StageCommit) {
	isListed := slices.ContainsFunc(s.Commits, func(listed StageCommit) bool { return listed.Commit == commit.Commit })
	if commit.Commit != "" && !isListed {
		s.Commits = append(s.Commits, commit)
	}
}

// commitIn returns the git commit of a revision, or the whole revision if it has none.
func commitIn(revision string) string { return cmp.Or(v1.CommitOf(revision), revision) }
