package worktree

import (
	"context"
	"strings"

	"github.com/stackjob/stackjob/internal/source/git"
)

// pushedCommit returns the newest commit in the history of HEAD that the Stack's repository has. It is empty if there is none.
// It does not ask the server, but goes by the remote-tracking branches and by the commits that the Stack has seen.
func pushedCommit(ctx context.Context, repo gitDir, project Project) (string, error) {
	// With --ignore-missing, the output is empty for a repository without commits.
	head, err := repo.line(ctx, "rev-list", "--ignore-missing", "--max-count=1", "HEAD", "--")
	if err != nil || head == "" {
		return "", err
	}
	remotes, err := remotesFor(ctx, repo, project.RepoURL)
	if err != nil {
		return "", err
	}
	args := []string{"rev-list", "--ignore-missing", "--boundary", head, "--not"}
	for _, remote := range remotes {
		args = append(args, "--remotes="+remote+"/*")
	}
	for _, commit := range project.SeenCommits {
		if git.IsCommit(commit) {
			args = append(args, commit)
		}
	}
	// The output has the commits that are not pushed, and then their pushed parents, each of those after a dash.
	output, err := repo.run(ctx, append(args, "--")...)
	if err != nil || output == "" {
		return head, err
	}
	for line := range strings.FieldsSeq(output) {
		if commit, isPushed := strings.CutPrefix(line, "-"); isPushed {
			return commit, nil
		}
	}
	return "", nil
}

// remotesFor names the remotes that lead to a repository. A commit that is only in another remote, such as a fork, has to be sent.
func remotesFor(ctx context.Context, repo gitDir, url string) (names []string, err error) {
	output, err := repo.run(ctx, "remote", "--verbose")
	for line := range strings.Lines(output) {
		// A line has the remote's name, its URL, and "(fetch)" or "(push)".
		words := strings.Fields(line)
		if len(words) >= 3 && words[2] == "(fetch)" && sameRepository(words[1], url) {
			names = append(names, words[0])
		}
	}
	return names, err
}

// sameRepository ignores the protocol and the user, since people often clone over SSH what the cluster fetches over HTTPS.
func sameRepository(a, b string) bool {
	serverA, pathA, errA := git.Locate(a)
	serverB, pathB, errB := git.Locate(b)
	return errA == nil && errB == nil && serverA == serverB && strings.EqualFold(pathA, pathB)
}
