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
}

type mockComment struct {
	author int
	body   string
}

type mockStatus struct{ context, state, description, link string }

// mock is the repository team/infra, served as GitHub Enterprise Server or GitLab serves it.
type mock struct {
	*httptest.Server
	sync.Mutex
	gitLab   bool
	pulls    map[int]*mockPull
	statuses map[string][]mockStatus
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
	routes := http.NewServeMux()
	route := func(gitHub, gitLab string, serve func(*http.Request) (int, any)) {
		method, path, _ := strings.Cut(map[bool]string{false: gitHub, true: gitLab}[m.gitLab], " ")
		path = strings.Replace(path, "~", map[bool]string{false: "/repos/team/infra", true: "/projects/team%2Finfra"}[m.gitLab], 1)
		routes.HandleFunc(method+" /api/"+map[bool]string{false: "v3", true: "v4"}[m.gitLab]+path, func(w http.ResponseWriter, r *http.Request) {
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
	route("GET ~/pulls/{n}", "GET ~/merge_requests/{n}", func(r *http.Request) (int, any) { return http.StatusOK, m.showPull(number(r, "n")) })
	route("GET ~/pulls/{n}/files", "GET ~/merge_requests/{n}/diffs", m.listFiles)
	route("GET ~/branches/main", "GET ~/repository/branches/main", func(*http.Request) (int, any) {
		return http.StatusOK, object{"commit": m.either(object{"sha": m.main}, object{"id": m.main})}
	})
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
		mergedAt, mergeCommit = time.Now().Truncate(time.Hour), p.mergeCommit
	}
	return m.either(object{
		"number": n, "state": strings.Replace(p.state, "merged", "closed", 1), "merged_at": mergedAt, "merge_commit_sha": mergeCommit,
		"base": object{"ref": p.base, "repo": object{"id": 1}}, "head": object{"ref": "topic", "sha": p.head, "repo": object{"id": source}},
	}, object{
		"iid": n, "state": strings.Replace(p.state, "open", "opened", 1), "target_branch": p.base, "sha": p.head, "source_project_id": source,
		"target_project_id": 1, "merged_at": mergedAt, "merge_commit_sha": nil, "squash_commit_sha": mergeCommit,
		"changes_count": map[bool]string{false: strconv.Itoa(len(p.files)), true: "1000+"}[len(p.files) > 1000],
	})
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
	if slices.Contains(m.history[refs[0]], refs[1]) {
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
	var all []object
	for i, s := range slices.Backward(m.statuses[r.PathValue("sha")]) {
		all = append(all, m.either(object{"id": i + 1, "context": s.context, "state": s.state, "description": s.description},
			object{"id": i + 1, "name": s.context, "status": s.state, "description": s.description}))
	}
	return http.StatusOK, all
}

func (m *mock) writeStatus(r *http.Request) (int, any) {
	var given struct {
		Context, Name, State, Description string
		Link                              string `json:"target_url"`
	}
	_ = json.NewDecoder(r.Body).Decode(&given)
	s, commit := mockStatus{given.Context + given.Name, given.State, given.Description, given.Link}, r.PathValue("sha")
	switch {
	case !slices.Contains([]string{"pending", "success", map[bool]string{false: "failure", true: "failed"}[m.gitLab]}, s.state), utf8.RuneCountInString(s.description) > 140:
		return http.StatusUnprocessableEntity, object{"message": "Validation Failed"}
	case m.gitLab && s.state == "pending" && m.latest(commit)[s.context].state == "pending":
		return http.StatusBadRequest, object{"message": `Cannot transition status via :enqueue from :pending (Reason(s): Status cannot transition via "enqueue")`}
	}
	m.statuses[commit] = append(m.statuses[commit], s)
	return http.StatusCreated, object{"id": len(m.statuses[commit])}
}
