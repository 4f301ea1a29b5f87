package forge

import (
	"context"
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
	branchHead(ctx context.Context, branch string) (string, error)
	// contains reports whether commit is equal to head, or is an ancestor of head.
	contains(ctx context.Context, head, commit string) (bool, error)
	// ownComments lists the comments on a pull request that were written with this credential, oldest first.
	ownComments(ctx context.Context, number int64) ([]comment, error)
	// writeComment edits a comment, or creates it if its id is zero. It returns the comment's id.
	writeComment(ctx context.Context, number int64, c comment) (int64, error)
	// statuses lists the statuses of a commit, oldest first.
	statuses(ctx context.Context, commit string) ([]status, error)
	writeStatus(ctx context.Context, commit string, s status) error
}

func newAPI(network egress.Network, repository Repository, credential Credential) api {
	if repository.Type == v1.ForgeGitLab {
		return newGitLab(network, repository, credential)
	}
	return newGitHub(network, repository, credential)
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
)

// status is a commit status. A newer status replaces an older one of the same name, which GitHub calls the context.
type status struct {
	name, description, link string
	result                  result
}
