package forge_test

import (
	"crypto/rsa"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
	. "github.com/onsi/ginkgo/v2"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const (
	token      = "the-forge-token"
	us, others = 7, 8
	appID      = 4711
)

// object is a part of an answer. Each forge has its own shape for everything.
type object = map[string]any

type mockPull struct {
	state, base, head, mergeCommit string
	fork                           bool
	files                          []string
	comments                       []mockComment
	// testMerge is the commit in which the forge has merged the head into the base, for a trial. testedHead is the head that it merged.
	// Without a testMerge, the pull request has a conflict, unless GitHub is still computing.
	testMerge, testedHead string
	computing             bool
	// queued is the pull request's commit in GitHub's merge queue, or in GitLab's merge train.
	queued string
	// pipeline is GitLab's head pipeline. If it is nil, each head gets a merge request pipeline, unless noCI is set.
	pipeline *mockPipeline
	noCI     bool
}

type mockComment struct {
	author int
	body   string
}

type mockStatus struct {
	context, state, description, link string
	at                                time.Time
	// pipeline is nil except on GitLab.
	pipeline *mockPipeline
}

// mock is the repository team/infra, served as GitHub Enterprise Server, GitLab or Gitea 1.22 serves it.
type mock struct {
	*httptest.Server
	sync.Mutex
	gitLab, gitea bool
	pipelines     []*mockPipeline
	// unknown has the commits that the repository does not have.
	unknown  []string
	pulls    map[int]*mockPull
	statuses map[string][]mockStatus
	// checkRuns has GitHub's check runs of each commit.
	checkRuns map[string][]object
	// history has the commits that each head contains, besides itself.
	history map[string][]string
	main    string
	appKey  *rsa.PublicKey
	// requests has each one's method and path, and spent counts those that use up quota.
	requests []string
	spent    int
	// meddle answers in the forge's place if it returns true.
	meddle func(http.ResponseWriter, *http.Request) bool
}

func newMock(kind v1.ForgeType) *mock {
	m := &mock{gitLab: kind == v1.ForgeGitLab, pulls: map[int]*mockPull{}, statuses: map[string][]mockStatus{}, history: map[string][]string{}, main: sha("main")}
	m.gitea = kind == v1.ForgeGitea
	version := map[v1.ForgeType]string{v1.ForgeGitHub: "v3", v1.ForgeGitLab: "v4", v1.ForgeGitea: "v1"}[kind]
	routes := http.NewServeMux()
	route := func(gitHub, gitLab string, serve func(*http.Request) (int, any)) {
		method, path, _ := strings.Cut(map[bool]string{false: gitHub, true: gitLab}[m.gitLab], " ")
		if method == "" {
			return
		}
		path = strings.Replace(path, "~", map[bool]string{false: "/repos/team/infra", true: "/projects/team%2Finfra"}[m.gitLab], 1)
		routes.HandleFunc(method+" /api/"+version+path, func(w http.ResponseWriter, r *http.Request) {
			if number := r.PathValue("n"); number != "" && m.pullOf(r) == nil {
				m.answer(w, r, http.StatusNotFound, object{"message": "Not Found"})
				return
			}
			code, body := serve(r)
			m.answer(w, r, code, body)
		})
	}
	route("GET /user", "GET /user", m.user)
	route("GET ~/pulls", "GET ~/merge_requests", m.listPulls)
	route("GET ~/pulls/{n}", "GET ~/merge_requests/{n}", m.getPull)
	route("GET ~/pulls/{n}/files", "GET ~/merge_requests/{n}/diffs", m.listFiles)
	route("GET ~", "GET ~", func(*http.Request) (int, any) { return http.StatusOK, object{"default_branch": "main"} })
	route("GET ~/branches/{branch...}", "GET ~/repository/branches/{branch}", m.getBranch)
	route("GET ~/commits", "GET ~/repository/commits", m.listCommits)
	route("GET ~/git/commits/{sha}", "", m.getTestMerge)
	route("", "GET ~/merge_requests/{n}/merge_ref", m.getMergeRef)
	route("", "GET ~/merge_trains/merge_requests/{n}", m.getTrainCar)
	if kind == v1.ForgeGitHub {
		route("GET ~/commits/{sha}/check-runs", "", m.listCheckRuns)
		route("GET ~/git/matching-refs/heads/gh-readonly-queue", "", m.listQueue)
	}
	route("GET ~/compare/{range}", "GET ~/repository/merge_base", m.compare)
	route("GET ~/issues/{n}/comments", "GET ~/merge_requests/{n}/notes", m.listComments)
	route("POST ~/issues/{n}/comments", "POST ~/merge_requests/{n}/notes", m.writeComment)
	route("PATCH ~/issues/comments/{id}", "PUT ~/merge_requests/{n}/notes/{id}", m.writeComment)
	route("GET ~/commits/{sha}/statuses", "GET ~/repository/commits/{sha}/statuses", m.listStatuses)
	route("POST ~/statuses/{sha}", "POST ~/statuses/{sha}", m.writeStatus)
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.Lock()
		defer m.Unlock()
		m.requests = append(m.requests, r.Method+" "+r.URL.Path)
		bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case m.meddle != nil && m.meddle(w, r):
		case r.URL.Path == "/api/v3/app/installations/1/access_tokens" && m.signedByApp(bearer):
			m.answer(w, r, http.StatusCreated, object{"token": token, "expires_at": time.Now().Add(time.Hour)})
		case bearer != token:
			m.answer(w, r, http.StatusUnauthorized, m.either(object{"message": "Bad credentials"}, object{"message": "401 Unauthorized"}))
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	DeferCleanup(m.Close)
	return m
}

func sha(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:40] }

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.PathValue(name) + r.URL.Query().Get(name))
	return n
}

func (m *mock) pullOf(r *http.Request) *mockPull { return m.pulls[number(r, "n")] }

func (m *mock) either(gitHub, gitLab object) object {
	return map[bool]object{false: gitHub, true: gitLab}[m.gitLab]
}

func (m *mock) signedByApp(assertion string) bool {
	_, err := jwt.Parse(assertion, func(*jwt.Token) (any, error) { return m.appKey, nil }, jwt.WithIssuer(strconv.Itoa(appID)))
	return err == nil
}

// answer pages a list, and answers a conditional request that still holds with 304, which costs no quota.
func (m *mock) answer(w http.ResponseWriter, r *http.Request, code int, body any) {
	if items, isList := body.([]object); isList {
		size, page := min(max(number(r, "per_page"), 20), 100), max(number(r, "page"), 1)
		if body = append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...); page*size < len(items) {
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, m.URL, r.URL.Path, page+1))
		}
	}
	encoded, _ := json.Marshal(body)
	if etag := `W/"` + sha(string(encoded)) + `"`; code == http.StatusOK && r.Method == http.MethodGet {
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	m.spent++
	w.WriteHeader(code)
	_, _ = w.Write(encoded)
}

func (m *mock) user(*http.Request) (int, any) {
	if m.appKey != nil {
		return http.StatusForbidden, object{"message": "Resource not accessible by integration"}
	}
	return http.StatusOK, object{"id": us, "type": "User"}
}

func (m *mock) showPull(n int) object {
	p, source := m.pulls[n], map[bool]int{false: 1, true: 2}[m.pulls[n].fork]
	var mergedAt, mergeCommit any
	if p.state == "merged" {
		mergedAt = time.Now().Truncate(time.Hour)
	}
	if p.mergeCommit != "" {
		mergeCommit = p.mergeCommit
	}
	return m.either(object{
		"number": n, "state": strings.Replace(p.state, "merged", "closed", 1), "merged_at": mergedAt, "merge_commit_sha": mergeCommit,
		"base": object{"ref": p.base, "repo": object{"id": 1}}, "head": object{"ref": "topic", "sha": p.head, "repo": object{"id": source}},
	}, object{
		"iid": n, "state": strings.Replace(p.state, "open", "opened", 1), "target_branch": p.base, "sha": p.head, "source_project_id": source,
		"source_branch": "topic", "target_project_id": 1, "merged_at": mergedAt, "merge_commit_sha": nil, "squash_commit_sha": mergeCommit,
		"changes_count": map[bool]string{false: strconv.Itoa(len(p.files)), true: "1000+"}[len(p.files) > 1000],
	})
}

// getPull adds the fields that a list of pull requests lacks.
func (m *mock) getPull(r *http.Request) (int, any) {
	p, shown := m.pullOf(r), m.showPull(number(r, "n"))
	switch {
	case m.gitLab:
		shown["head_pipeline"] = m.headPipeline(number(r, "n")).show()
	case p.computing:
		shown["mergeable"] = nil
	case p.state == "open" && !m.gitea:
		shown["mergeable"], shown["merge_commit_sha"] = p.testMerge != "", p.testMerge
	}
	return http.StatusOK, shown
}

func (m *mock) getTestMerge(r *http.Request) (int, any) {
	for _, p := range m.pulls {
		if p.testMerge == r.PathValue("sha") {
			return http.StatusOK, object{"sha": p.testMerge, "parents": []any{object{"sha": m.main}, object{"sha": p.testedHead}}}
		}
	}
	return http.StatusNotFound, object{"message": "Not Found"}
}

func (m *mock) listCheckRuns(r *http.Request) (int, any) {
	named := slices.DeleteFunc(append([]object{}, m.checkRuns[r.PathValue("sha")]...), func(run object) bool {
		return run["name"] != r.URL.Query().Get("check_name")
	})
	return http.StatusOK, object{"total_count": len(named), "check_runs": named}
}

func (m *mock) listQueue(*http.Request) (int, any) {
	all := []any{}
	for _, n := range slices.Sorted(maps.Keys(m.pulls)) {
		if p := m.pulls[n]; p.queued != "" && p.state == "open" {
			ref := fmt.Sprintf("refs/heads/gh-readonly-queue/%s/pr-%d-%s", p.base, n, m.main)
			all = append(all, object{"ref": ref, "object": object{"type": "commit", "sha": p.queued}})
		}
	}
	return http.StatusOK, all
}

func (m *mock) getBranch(r *http.Request) (int, any) {
	if !slices.Contains([]string{"main", "release"}, r.PathValue("branch")) {
		return http.StatusNotFound, object{"message": "Branch not found"}
	}
	if m.gitLab || m.gitea {
		return http.StatusOK, object{"commit": object{"id": m.main}}
	}
	return http.StatusOK, object{"commit": object{"sha": m.main}}
}

// listCommits lists a commit or a branch with its history. Gitea leaves out the history of the commit in the parameter "not".
func (m *mock) listCommits(r *http.Request) (int, any) {
	start := r.URL.Query().Get("sha") + r.URL.Query().Get("ref_name")
	if start == "main" {
		start = m.main
	}
	not := r.URL.Query().Get("not")
	var all []object
	for _, commit := range append([]string{start}, m.history[start]...) {
		if isLeftOut := m.gitea && (commit == not || slices.Contains(m.history[not], commit)); isLeftOut {
			break
		}
		all = append(all, m.either(object{"sha": commit}, object{"id": commit}))
	}
	return http.StatusOK, all
}

func (m *mock) listPulls(*http.Request) (int, any) {
	var all []object
	for _, n := range slices.Backward(slices.Sorted(maps.Keys(m.pulls))) {
		if m.pulls[n].state == "open" {
			all = append(all, m.showPull(n))
		}
	}
	return http.StatusOK, all
}

func (m *mock) listFiles(r *http.Request) (int, any) {
	if m.gitLab && number(r, "per_page") > 30 {
		return http.StatusInternalServerError, object{"message": "500 Internal Server Error"}
	}
	var all []object
	for _, file := range m.pullOf(r).files {
		old, name, renamed := strings.Cut(file, " => ")
		if !renamed {
			name = old
		}
		all = append(all, m.either(object{"filename": name, "previous_filename": old}, object{"old_path": old, "new_path": name}))
	}
	return http.StatusOK, all[:min(len(all), 3000)]
}

func (m *mock) compare(r *http.Request) (int, any) {
	refs := append(r.URL.Query()["refs[]"], strings.Split(r.PathValue("range"), "...")...)
	switch {
	case m.gitLab && slices.Contains(m.unknown, refs[0]):
		return http.StatusBadRequest, object{"message": "Could not find ref: " + refs[0]}
	case m.gitea, slices.Contains(m.unknown, refs[0]): // Gitea 1.22 compares only branches and tags.
		return http.StatusNotFound, object{"message": "Not Found"}
	case slices.Contains(m.history[refs[0]], refs[1]):
		return http.StatusOK, m.either(object{"total_commits": 0}, object{"id": refs[1]})
	}
	return http.StatusOK, m.either(object{"total_commits": 2}, object{"id": sha("root")})
}

// A comment's id is its pull request's number and its place there.
func (m *mock) listComments(r *http.Request) (int, any) {
	var all []object
	for i, c := range m.pullOf(r).comments {
		shown := object{"id": number(r, "n")*1000 + i, "body": c.body, "user": object{"id": c.author, "type": "User"}, "author": object{"id": c.author}}
		if m.appKey != nil {
			shown["user"], shown["performed_via_github_app"] = object{"id": c.author, "type": "Bot"}, object{"id": appID + c.author - us}
		}
		all = append(all, shown)
	}
	return http.StatusOK, all
}

func (m *mock) writeComment(r *http.Request) (int, any) {
	var given struct{ Body string }
	_ = json.NewDecoder(r.Body).Decode(&given)
	if utf8.RuneCountInString(given.Body) > 65536 && !m.gitLab {
		return http.StatusUnprocessableEntity, object{"message": "Validation Failed"}
	}
	id := number(r, "id")
	if id == 0 {
		p := m.pullOf(r)
		p.comments = append(p.comments, mockComment{us, given.Body})
		return http.StatusCreated, object{"id": number(r, "n")*1000 + len(p.comments) - 1}
	}
	if id%1000 >= len(m.pulls[id/1000].comments) {
		return http.StatusNotFound, object{"message": "Not Found"}
	}
	m.pulls[id/1000].comments[id%1000].body = given.Body
	return http.StatusOK, object{"id": id}
}

// latest has the last status of each context.
func (m *mock) latest(commit string) map[string]mockStatus {
	latest := map[string]mockStatus{}
	for _, s := range m.statuses[commit] {
		latest[s.context] = s
	}
	return latest
}

func (m *mock) listStatuses(r *http.Request) (int, any) {
	if slices.Contains(m.unknown, r.PathValue("sha")) {
		return http.StatusNotFound, object{"message": "Not Found"}
	}
	if m.gitLab {
		return m.listGitLabStatuses(r)
	}
	stateKey := "state"
	if m.gitea {
		stateKey = "status"
	}
	var all []object
	for i, s := range slices.Backward(m.statuses[r.PathValue("sha")]) {
		all = append(all, object{"id": i + 1, "context": s.context, stateKey: s.state, "description": s.description, "created_at": s.at})
	}
	return http.StatusOK, all
}

func (m *mock) writeStatus(r *http.Request) (int, any) {
	if m.gitLab {
		return m.writeGitLabStatus(r)
	}
	var given struct {
		Context, State, Description string
		Link                        string `json:"target_url"`
	}
	_ = json.NewDecoder(r.Body).Decode(&given)
	if !slices.Contains([]string{"pending", "success", "failure", "error"}, given.State) || utf8.RuneCountInString(given.Description) > 140 {
		return http.StatusUnprocessableEntity, object{"message": "Validation Failed"}
	}
	return m.addStatus(r, mockStatus{context: given.Context, state: given.State, description: given.Description, link: given.Link, at: time.Now()})
}

func (m *mock) addStatus(r *http.Request, s mockStatus) (int, any) {
	commit := r.PathValue("sha")
	m.statuses[commit] = append(m.statuses[commit], s)
	return http.StatusCreated, object{"id": len(m.statuses[commit])}
}
