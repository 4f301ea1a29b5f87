package forge

import (
	"context"
	"net/url"

	"github.com/stackjob/stackjob/internal/egress"
)

// gitea implements api for Gitea and Forgejo. Their API is modelled on GitHub's, so only the differences are here.
type gitea struct{ *gitHub }

func newGitea(network egress.Network, r Repository, c Credential) gitea {
	login := func(context.Context) (string, string, error) { return r.Server + "/api/v1", c.Token, nil }
	return gitea{&gitHub{rest: newRESTClient(network, login), repo: "/repos/" + r.Path}}
}

// contains asks for a commit in the history of commit that is not in the history of head. If there is none, head contains commit.
// GitHub's way does not work here, because Gitea before 1.23 can compare only branches and tags.
func (g gitea) contains(ctx context.Context, head, commit string) (bool, error) {
	missing, err := g.listCommits(ctx, url.Values{"sha": {commit}, "not": {head}}, 1)
	return err == nil && len(missing) == 0, err
}

// testMerge returns nothing, because Gitea does not keep the commit with which it tests a merge.
func (gitea) testMerge(context.Context, pullRequest) (string, error) { return "", nil }

func (gitea) checkRun(context.Context, string, string) (status, error) { return status{}, nil }

// mergeQueue returns nothing, because Gitea has no merge queue.
func (gitea) mergeQueue(context.Context) (map[int64][]string, error) { return nil, nil }
