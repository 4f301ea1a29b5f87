package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stackjob/stackjob/internal/egress"
	"github.com/stackjob/stackjob/internal/source/git"
)

// gitHub implements api for GitHub. The type gitea shares most of its methods.
type gitHub struct {
	rest *restClient
	// repo is the start of each path, as in "/repos/team/infra".
	repo string
	// appID is set if the credential is a GitHub App.
	appID string
	// me is the token's user. It is nil until learnOwnUser has asked the forge, and its ID is zero if the token has no user.
	me *gitHubUser
}

func newGitHub(network egress.Network, r Repository, c Credential) *gitHub {
	auth := git.Auth{Token: c.Token, AppID: c.AppID, AppInstallationID: c.InstallationID, AppPrivateKey: c.PrivateKey}
	remote := git.Remote{URL: r.Server + "/" + r.Path, Auth: auth}
	login := func(ctx context.Context) (string, string, error) { return remote.GitHubAPI(ctx, network) }
	return &gitHub{rest: newRESTClient(network, login), repo: "/repos/" + r.Path, appID: c.AppID}
}

type gitHubUser struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
}

type gitHubPull struct {
	Number   int64      `json:"number"`
	State    string     `json:"state"`
	MergedAt *time.Time `json:"merged_at"`
	// MergeCommit is the test merge while the pull request is open.
	MergeCommit string `json:"merge_commit_sha"`
	// Mergeable is null while GitHub is making the test merge.
	Mergeable  *bool `json:"mergeable"`
	Base, Head struct {
		Ref, SHA string
		// Repo is null if the pull request came from a fork that has been deleted. Its ID is then zero.
		Repo struct{ ID int64 }
	}
}

func (p gitHubPull) convert() pullRequest {
	pull := pullRequest{number: p.Number, base: p.Base.Ref, head: p.Head.SHA, fork: p.isFromOutside()}
	switch {
	case p.MergedAt != nil:
		pull.stage = pullMerged
		pull.mergeCommit = p.MergeCommit
		pull.mergedAt = *p.MergedAt
	case p.State == "closed":
		pull.stage = pullClosed
	}
	return pull
}

// isFromOutside reports whether the pull request's commits come from somewhere other than a branch of the repository. That is true of a
// fork. It can also be true on Gitea, where anyone who can read a repository can open a pull request by pushing to a special ref.
func (p gitHubPull) isFromOutside() bool {
	return p.Head.Repo.ID != p.Base.Repo.ID || p.Head.Ref == "" || strings.HasPrefix(p.Head.Ref, "refs/pull/")
}

func (g *gitHub) openPulls(ctx context.Context) ([]pullRequest, error) {
	listed, err := list[gitHubPull](ctx, g.rest, g.repo+"/pulls", url.Values{"state": {"open"}})
	var pulls []pullRequest
	for _, pull := range listed {
		pulls = append(pulls, pull.convert())
	}
	return pulls, err
}

func (g *gitHub) pull(ctx context.Context, number int64) (pullRequest, error) {
	pull, err := get[gitHubPull](ctx, g.rest, fmt.Sprintf("%s/pulls/%d", g.repo, number))
	return pull.convert(), err
}

type gitHubFile struct {
	Name       string `json:"filename"`
	FormerName string `json:"previous_filename"`
}

func (g *gitHub) files(ctx context.Context, number int64) ([]string, error) {
	// GitHub cuts the list off at this length, without saying so.
	const mostListed = 3000
	files, err := list[gitHubFile](ctx, g.rest, fmt.Sprintf("%s/pulls/%d/files", g.repo, number), url.Values{})
	if len(files) >= mostListed {
		return nil, errTooMany
	}
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
		if file.FormerName != "" {
			names = append(names, file.FormerName)
		}
	}
	return names, err
}

type gitHubCommit struct{ SHA string }

func (g *gitHub) testMerge(ctx context.Context, pull pullRequest) (string, error) {
	found, err := get[gitHubPull](ctx, g.rest, fmt.Sprintf("%s/pulls/%d", g.repo, pull.number))
	switch {
	case err != nil:
		return "", err
	case found.Mergeable == nil:
		return "", errNotYet
	case !*found.Mergeable || found.MergeCommit == "":
		return "", nil
	}
	// Just after a push, GitHub may still name the test merge of the former head.
	merge, err := get[struct{ Parents []gitHubCommit }](ctx, g.rest, g.repo+"/git/commits/"+url.PathEscape(found.MergeCommit))
	if err != nil {
		return "", err
	}
	if !slices.Contains(merge.Parents, gitHubCommit{SHA: pull.head}) {
		return "", errNotYet
	}
	return found.MergeCommit, nil
}

// queueBranch matches a branch that the merge queue makes for a pull request, such as gh-readonly-queue/main/pr-12-COMMIT.
var queueBranch = regexp.MustCompile(`^refs/heads/gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$`)

func (g *gitHub) mergeQueue(ctx context.Context) (map[int64][]string, error) {
	type gitHubRef struct {
		Ref    string
		Object gitHubCommit
	}
	refs, err := get[[]gitHubRef](ctx, g.rest, g.repo+"/git/matching-refs/heads/gh-readonly-queue")
	queue := map[int64][]string{}
	for _, ref := range refs {
		if match := queueBranch.FindStringSubmatch(ref.Ref); match != nil {
			number, _ := strconv.ParseInt(match[1], 10, 64) // A number that is too large belongs to no pull request.
			queue[number] = append(queue[number], ref.Object.SHA)
		}
	}
	return queue, err
}

// repositoryAnswer is how all three forges describe a repository.
type repositoryAnswer struct {
	DefaultBranch string `json:"default_branch"`
}

func (g *gitHub) defaultBranch(ctx context.Context) (string, error) {
	found, err := get[repositoryAnswer](ctx, g.rest, g.repo)
	return found.DefaultBranch, err
}

func (g *gitHub) recentCommits(ctx context.Context, start string) ([]string, error) {
	return g.listCommits(ctx, url.Values{"sha": {start}}, recentCommitCount)
}

func (g *gitHub) listCommits(ctx context.Context, query url.Values, count int) ([]string, error) {
	setPageSize(query, count)
	// Gitea works these details out for each commit, unless it is told not to. GitHub ignores the parameters.
	const noDetails = "&stat=false&files=false&verification=false"
	listed, err := get[[]gitHubCommit](ctx, g.rest, g.repo+"/commits?"+query.Encode()+noDetails)
	var commits []string
	for _, commit := range listed {
		commits = append(commits, commit.SHA)
	}
	return commits, err
}

func (g *gitHub) branchHead(ctx context.Context, branch string) (string, error) {
	// GitHub calls the commit's hash SHA, and Gitea calls it ID.
	type gitHubBranch struct{ Commit struct{ SHA, ID string } }
	escaped := (&url.URL{Path: branch}).EscapedPath() // Unlike url.PathEscape, this keeps the slashes in a name such as release/1.2.
	found, err := get[gitHubBranch](ctx, g.rest, g.repo+"/branches/"+escaped)
	return cmp.Or(found.Commit.SHA, found.Commit.ID), err
}

// contains asks how many commits would be added to head by merging commit into it. If there are none, head contains commit.
func (g *gitHub) contains(ctx context.Context, head, commit string) (bool, error) {
	type comparison struct {
		Commits *int `json:"total_commits"`
	}
	path := g.repo + "/compare/" + url.PathEscape(head) + "..." + url.PathEscape(commit) + "?per_page=1"
	compared, err := get[comparison](ctx, g.rest, path)
	return compared.Commits != nil && *compared.Commits == 0, err
}

type gitHubComment struct {
	ID   int64      `json:"id"`
	Body string     `json:"body"`
	User gitHubUser `json:"user"`
	App  struct {
		ID       int64  `json:"id"`
		ClientID string `json:"client_id"`
	} `json:"performed_via_github_app"`
}

func (g *gitHub) ownComments(ctx context.Context, number int64) ([]comment, error) {
	if err := g.learnOwnUser(ctx); err != nil {
		return nil, err
	}
	all, err := list[gitHubComment](ctx, g.rest, fmt.Sprintf("%s/issues/%d/comments", g.repo, number), url.Values{})
	var own []comment
	for _, c := range all {
		if g.isOwn(c) {
			own = append(own, comment{id: c.ID, body: c.Body})
		}
	}
	return own, err
}

func (g *gitHub) learnOwnUser(ctx context.Context) error {
	if g.me != nil || g.appID != "" {
		return nil
	}
	me, err := get[gitHubUser](ctx, g.rest, "/user")
	// The token may be an App's token that another tool has put into the Secret.
	// Such a token has no user, and GitHub answers "Resource not accessible by integration". That answer is not treated as an error.
	if err != nil && !isStatusError(err, http.StatusForbidden, "integration") {
		return err
	}
	g.me = &me
	return nil
}

func (g *gitHub) isOwn(c gitHubComment) bool {
	isByBot := c.User.Type == "Bot"
	switch {
	case g.appID != "":
		return isByBot && (strconv.FormatInt(c.App.ID, 10) == g.appID || c.App.ClientID == g.appID)
	case g.me.ID == 0:
		// The token belongs to an App, but the App's ID is not known. So a comment by any bot counts as the operator's.
		return isByBot
	}
	return c.User.ID == g.me.ID
}

// commentRequest is the body of a request that writes a comment, on all three forges.
type commentRequest struct {
	Body string `json:"body"`
}

func (g *gitHub) writeComment(ctx context.Context, number int64, c comment) (int64, error) {
	request := commentRequest{Body: c.body}
	if c.id == 0 {
		return send(ctx, g.rest, http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", g.repo, number), request)
	}
	return send(ctx, g.rest, http.MethodPatch, fmt.Sprintf("%s/issues/comments/%d", g.repo, c.id), request)
}

type gitHubStatus struct {
	ID          int64  `json:"id,omitempty"`
	Context     string `json:"context"`
	State       result `json:"state"`
	Description string `json:"description"`
	Link        string `json:"target_url,omitempty"`
	// Gitea takes the field State in a request, but returns the value as Status.
	Status  result    `json:"status,omitempty"`
	Created time.Time `json:"created_at,omitzero"`
}

func (g *gitHub) placeOfPull(_ context.Context, pull pullRequest) (pullPlace, error) {
	return pullPlace{place: place{commit: pull.head}}, nil
}

func (g *gitHub) placeOnBranch(commit, _ string) place { return place{commit: commit} }

func (g *gitHub) statuses(ctx context.Context, at place) ([]status, error) {
	listed, err := list[gitHubStatus](ctx, g.rest, g.repo+"/commits/"+url.PathEscape(at.commit)+"/statuses", url.Values{})
	slices.SortFunc(listed, func(a, b gitHubStatus) int { return cmp.Compare(a.ID, b.ID) })
	var statuses []status
	for _, s := range listed {
		statuses = append(statuses, status{
			name: s.Context, description: s.Description, link: s.Link, result: cmp.Or(s.State, s.Status), at: s.Created,
		})
	}
	return statuses, err
}

// checkRun sums up the latest runs of that name, of which each workflow may have one. All of them have to succeed.
func (g *gitHub) checkRun(ctx context.Context, commit, name string) (status, error) {
	type checkRuns struct {
		Total int `json:"total_count"`
		Runs  []struct {
			// Conclusion is null until the run has ended.
			Conclusion result    `json:"conclusion"`
			Completed  time.Time `json:"completed_at"`
		} `json:"check_runs"`
	}
	query := url.Values{"check_name": {name}, "filter": {"latest"}, "per_page": {strconv.Itoa(pageSize)}}
	found, err := get[checkRuns](ctx, g.rest, g.repo+"/commits/"+url.PathEscape(commit)+"/check-runs?"+query.Encode())
	// Many tokens may read statuses but not checks. That must not fail a gate whose status has only not been reported yet.
	if isStatusError(err, http.StatusForbidden, "not accessible") {
		return status{name: name, result: "nothing, and the credential may not read checks"}, nil
	}
	if err != nil || len(found.Runs) == 0 {
		return status{}, err
	}
	if found.Total > len(found.Runs) {
		return status{}, errTooMany
	}
	all := status{name: name, result: success}
	for _, run := range found.Runs {
		if run.Conclusion != success {
			return status{name: name, result: cmp.Or(run.Conclusion, pending)}, nil
		}
		if run.Completed.After(all.at) {
			all.at = run.Completed
		}
	}
	return all, nil
}

func (g *gitHub) writeStatus(ctx context.Context, at place, s status) error {
	request := gitHubStatus{Context: s.name, State: s.result, Description: s.description, Link: s.link}
	_, err := send(ctx, g.rest, http.MethodPost, g.repo+"/statuses/"+url.PathEscape(at.commit), request)
	return err
}
