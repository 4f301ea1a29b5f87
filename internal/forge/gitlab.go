package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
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
	Head          string    `json:"sha"`
	SourceProject int64     `json:"source_project_id"`
	TargetProject int64     `json:"target_project_id"`
	MergeCommit   string    `json:"merge_commit_sha"`
	SquashCommit  string    `json:"squash_commit_sha"`
	MergedAt      time.Time `json:"merged_at"`
	// FileCount ends with a plus, as in "1000+", if GitLab has not kept all the changed files.
	// The field is missing when merge requests are listed.
	FileCount string `json:"changes_count"`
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
	return found.convert(), err
}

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
	diffs, err := list[gitLabDiff](ctx, g.rest, g.mergeRequestPath(number)+"/diffs", url.Values{})
	var names []string
	for _, diff := range diffs {
		names = append(names, diff.OldPath, diff.NewPath)
	}
	return names, err
}

type gitLabCommit struct{ ID string }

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

type gitLabStatus struct {
	ID          int64  `json:"id,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Link        string `json:"target_url,omitempty"`
	// GitLab takes the field State in a request, but returns the value as Status.
	State  result `json:"state"`
	Status result `json:"status,omitempty"`
}

// gitLabFailure is GitLab's word for what GitHub calls "failure".
const gitLabFailure result = "failed"

func (g *gitLab) statuses(ctx context.Context, commit string) ([]status, error) {
	listed, err := list[gitLabStatus](ctx, g.rest, g.project+"/repository/commits/"+url.PathEscape(commit)+"/statuses", url.Values{})
	slices.SortFunc(listed, func(a, b gitLabStatus) int { return cmp.Compare(a.ID, b.ID) })
	var statuses []status
	for _, s := range listed {
		if s.Status == gitLabFailure {
			s.Status = failure
		}
		statuses = append(statuses, status{name: s.Name, description: s.Description, link: s.Link, result: s.Status})
	}
	return statuses, err
}

func (g *gitLab) writeStatus(ctx context.Context, commit string, s status) error {
	request := gitLabStatus{Name: s.name, State: s.result, Description: s.description, Link: s.link}
	if s.result == failure {
		request.State = gitLabFailure
	}
	_, err := send(ctx, g.rest, http.MethodPost, g.project+"/statuses/"+url.PathEscape(commit), request)
	// GitLab refuses to replace a pending status by another pending one. That refusal is ignored,
	// and the status keeps its first description.
	if s.result == pending && isStatusError(err, http.StatusBadRequest, "Cannot transition status") {
		return nil
	}
	return err
}
