package forge

import (
	"context"
	"errors"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/egress"
)

// Credential has either a token, or the three values that identify a GitHub App.
type Credential struct{ Token, AppID, InstallationID, PrivateKey string }

// api is what this package needs of a forge. A method that returns a list returns all of it or an error, never only a part.
type api interface {
	openPulls(ctx context.Context) ([]pullRequest, error)
	pull(ctx context.Context, number int64) (pullRequest, error)
	// files lists the files that a pull request changes, with both names of a renamed file. It returns errTooMany if the forge
	// does not list them all.
	files(ctx context.Context, number int64) ([]string, error)
	// testMerge returns a commit in which the forge has merged the pull request's head into its base, without changing the base.
	// It is empty if there is a conflict, or if the forge makes no such commits. The error is errNotYet while the forge is making one.
	testMerge(ctx context.Context, pull pullRequest) (string, error)
	// mergeQueue returns the commits that a merge queue is checking, by the number of their pull request.
	mergeQueue(ctx context.Context) (map[int64][]string, error)
	defaultBranch(ctx context.Context) (string, error)
	branchHead(ctx context.Context, branch string) (string, error)
	// recentCommits lists the newest commits in the history of a branch or a commit, up to recentCommitCount.
	recentCommits(ctx context.Context, start string) ([]string, error)
	// contains reports whether commit is equal to head, or is an ancestor of head.
	contains(ctx context.Context, head, commit string) (bool, error)
	// ownComments lists the comments on a pull request that were written with this credential, oldest first.
	ownComments(ctx context.Context, number int64) ([]comment, error)
	// writeComment edits a comment, or creates it if its id is zero. It returns the comment's id.
	writeComment(ctx context.Context, number int64, c comment) (int64, error)
	// placeOfPull returns where the statuses of an open pull request have to be, for the forge to let them decide about the merge.
	placeOfPull(ctx context.Context, pull pullRequest) (pullPlace, error)
	// placeOnBranch returns where the statuses of a commit on a branch belong. The branch may be empty, if it is not known.
	placeOnBranch(commit, branch string) place
	// statuses lists the statuses at a place, oldest first.
	statuses(ctx context.Context, at place) ([]status, error)
	writeStatus(ctx context.Context, at place, s status) error
	// checkRun returns the outcome of a commit's check run as a status, which is empty if there is no such run. Only GitHub has check
	// runs. The other forges report their own CI with statuses.
	checkRun(ctx context.Context, commit, name string) (status, error)
}

const recentCommitCount = 10

var errNotYet = errors.New("the forge is still working the answer out")

func newAPI(network egress.Network, repository Repository, credential Credential) api {
	switch repository.Type {
	case v1.ForgeGitLab:
		return newGitLab(network, repository, credential)
	case v1.ForgeGitea:
		return newGitea(network, repository, credential)
	default:
		return newGitHub(network, repository, credential)
	}
}

type pullStage int

const (
	pullOpen pullStage = iota
	pullMerged
	pullClosed
)

type pullRequest struct {
	number int64
	stage  pullStage
	// base is the name of the branch to merge into, and head is the pull request's latest commit.
	base, head string
	// fork says that the pull request may come from someone who cannot push to the repository.
	fork bool
	// mergeCommit is the commit that the merge has left at the top of the base branch, even if the merge was a squash or a rebase.
	mergeCommit string
	mergedAt    time.Time
}

type comment struct {
	id   int64
	body string
}

// result is what a commit status says. The values are GitHub's.
type result string

const (
	pending result = "pending"
	success result = "success"
	failure result = "failure"
	// cancelled ends a pending status for which no result will come. It must not count as a success, because nothing was checked.
	cancelled result = "error"
)

// status is a commit status. A newer status replaces an older one of the same name, which GitHub calls the context.
type status struct {
	name, description, link string
	result                  result
	// at is when the forge got the result. It is set only in a status that has been read from the forge.
	at time.Time
}

// place is where a forge keeps statuses. On GitHub and Gitea that is a commit. GitLab keeps them in one of the commit's pipelines.
type place struct {
	commit string
	// If pipeline is zero, GitLab takes the commit's newest pipeline for the ref, or makes one. If ref is empty too, any ref will do.
	ref      string
	pipeline int64
}

// pullPlace is the place for the statuses of a pull request. Its commit is empty if there is no such place.
type pullPlace struct {
	place
	// provisional says that GitLab may be about to start a pipeline, which would then be the right place.
	provisional bool
}
