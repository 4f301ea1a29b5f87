package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stackjob/stackjob/internal/egress"
)

// gitLab implements api for GitLab, which calls a pull request a merge request, and a comment a note.
type gitLab struct {
	rest *restClient
	// project is the start of each path, as in "/projects/team%2Finfra".
	project string
	// userID identifies the token's user. It is zero until ownComments has asked the forge.
	userID int64
}

func newGitLab(network egress.Network, r Repository, c Credential) *gitLab {
	login := func(context.Context) (string, string, error) { return r.Server + "/api/v4", c.Token, nil }
	return &gitLab{rest: newRESTClient(network, login), project: "/projects/" + url.PathEscape(r.Path)}
}

type mergeRequest struct {
	Number        int64     `json:"iid"`
	State         string    `json:"state"`
	Base          string    `json:"target_branch"`
	Branch        string    `json:"source_branch"`
	Head          string    `json:"sha"`
	SourceProject int64     `json:"source_project_id"`
	TargetProject int64     `json:"target_project_id"`
	MergeCommit   string    `json:"merge_commit_sha"`
	SquashCommit  string    `json:"squash_commit_sha"`
	MergedAt      time.Time `json:"merged_at"`
	// FileCount ends with a plus, as in "1000+", if GitLab has not kept all the changed files.
	// FileCount and HeadPipeline are missing when merge requests are listed.
	FileCount string `json:"changes_count"`
	// HeadPipeline is the pipeline that has to succeed before the merge. It may still be the pipeline of an earlier head.
	HeadPipeline gitLabPipeline `json:"head_pipeline"`
}

func (m mergeRequest) convert() pullRequest {
	pull := pullRequest{
		number: m.Number,
		base:   m.Base,
		head:   m.Head,
		fork:   m.SourceProject != m.TargetProject,
		// A fast-forward makes no merge commit. The base branch then ends with the squashed commit, or with the head itself.
		mergeCommit: cmp.Or(m.MergeCommit, m.SquashCommit, m.Head),
		mergedAt:    m.MergedAt,
	}
	switch m.State {
	case "merged":
		pull.stage = pullMerged
	case "closed":
		pull.stage = pullClosed
	default:
		// This includes "locked", which is the state of a merge request while GitLab is merging it.
		pull.stage = pullOpen
	}
	return pull
}

func (g *gitLab) mergeRequestPath(number int64) string {
	return fmt.Sprintf("%s/merge_requests/%d", g.project, number)
}

func (g *gitLab) openPulls(ctx context.Context) ([]pullRequest, error) {
	listed, err := list[mergeRequest](ctx, g.rest, g.project+"/merge_requests", url.Values{"state": {"opened"}})
	var pulls []pullRequest
	for _, m := range listed {
		pulls = append(pulls, m.convert())
	}
	return pulls, err
}

func (g *gitLab) pull(ctx context.Context, number int64) (pullRequest, error) {
	found, err := get[mergeRequest](ctx, g.rest, g.mergeRequestPath(number))
	if err != nil {
		return pullRequest{}, err
	}
	pull := found.convert()
	if pull.stage == pullMerged && found.MergeCommit == "" && found.SquashCommit == "" {
		trainCommit, err := g.trainCommit(ctx, number)
		if err != nil {
			return pullRequest{}, err
		}
		pull.mergeCommit = cmp.Or(trainCommit, pull.head)
	}
	return pull, nil
}

// trainCommit returns the commit to which a merge train has fast-forwarded the base branch, or "" if no train has merged the merge request.
// The train rebases the head, and the merge request itself does not name the result.
func (g *gitLab) trainCommit(ctx context.Context, number int64) (string, error) {
	type trainCar struct {
		Status   string
		Pipeline gitLabPipeline
	}
	car, err := get[trainCar](ctx, g.rest, fmt.Sprintf("%s/merge_trains/merge_requests/%d", g.project, number))
	switch {
	case isNotFound(err), isStatusError(err, http.StatusForbidden, ""): // GitLab answers 403 if the project cannot have merge trains.
		return "", nil
	case err != nil:
		return "", err
	case car.Status == "merging", car.Status == "merged":
		return car.Pipeline.Commit, nil
	}
	return "", nil
}

// testMerge relies on GitLab to make the commit anew if the head or the base has moved.
func (g *gitLab) testMerge(ctx context.Context, pull pullRequest) (string, error) {
	type mergeRef struct {
		Commit string `json:"commit_id"`
	}
	found, err := get[mergeRef](ctx, g.rest, g.mergeRequestPath(pull.number)+"/merge_ref")
	if isStatusError(err, http.StatusBadRequest, "") { // This is GitLab's answer to a conflict.
		return "", nil
	}
	return found.Commit, err
}

// mergeQueue returns nothing, because the pipeline of a merge train becomes the merge request's head pipeline, and so gets its statuses.
func (g *gitLab) mergeQueue(context.Context) (map[int64][]string, error) { return nil, nil }

type gitLabDiff struct {
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
}

func (g *gitLab) files(ctx context.Context, number int64) ([]string, error) {
	found, err := get[mergeRequest](ctx, g.rest, g.mergeRequestPath(number))
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(found.FileCount, "+") {
		return nil, errTooMany
	}
	// Many versions of GitLab answer 500 if they are asked for a page of more than 30 diffs.
	diffs, err := list[gitLabDiff](ctx, g.rest, g.mergeRequestPath(number)+"/diffs", url.Values{"per_page": {"20"}})
	var names []string
	for _, diff := range diffs {
		names = append(names, diff.OldPath, diff.NewPath)
	}
	return names, err
}

type gitLabCommit struct{ ID string }

func (g *gitLab) defaultBranch(ctx context.Context) (string, error) {
	found, err := get[repositoryAnswer](ctx, g.rest, g.project)
	return found.DefaultBranch, err
}

func (g *gitLab) recentCommits(ctx context.Context, start string) ([]string, error) {
	query := url.Values{"ref_name": {start}}
	setPageSize(query, recentCommitCount)
	listed, err := get[[]gitLabCommit](ctx, g.rest, g.project+"/repository/commits?"+query.Encode())
	var commits []string
	for _, commit := range listed {
		commits = append(commits, commit.ID)
	}
	return commits, err
}

func (g *gitLab) branchHead(ctx context.Context, branch string) (string, error) {
	found, err := get[struct{ Commit gitLabCommit }](ctx, g.rest, g.project+"/repository/branches/"+url.PathEscape(branch))
	return found.Commit.ID, err
}

// contains asks for the common ancestor of the two commits. If that is commit itself, head contains commit.
func (g *gitLab) contains(ctx context.Context, head, commit string) (bool, error) {
	query := url.Values{"refs[]": {head, commit}}
	ancestor, err := get[gitLabCommit](ctx, g.rest, g.project+"/repository/merge_base?"+query.Encode())
	return ancestor.ID == commit, err
}

type gitLabUser struct{ ID int64 }

type gitLabNote struct {
	ID     int64
	Body   string
	Author gitLabUser
}

func (g *gitLab) ownComments(ctx context.Context, number int64) ([]comment, error) {
	if g.userID == 0 {
		me, err := get[gitLabUser](ctx, g.rest, "/user")
		if err != nil {
			return nil, err
		}
		g.userID = me.ID
	}
	notes, err := list[gitLabNote](ctx, g.rest, g.mergeRequestPath(number)+"/notes", url.Values{"sort": {"asc"}})
	var own []comment
	for _, note := range notes {
		if note.Author.ID == g.userID {
			own = append(own, comment{id: note.ID, body: note.Body})
		}
	}
	return own, err
}

func (g *gitLab) writeComment(ctx context.Context, number int64, c comment) (int64, error) {
	request := commentRequest{Body: c.body}
	if c.id == 0 {
		return send(ctx, g.rest, http.MethodPost, g.mergeRequestPath(number)+"/notes", request)
	}
	return send(ctx, g.rest, http.MethodPut, fmt.Sprintf("%s/notes/%d", g.mergeRequestPath(number), c.id), request)
}
