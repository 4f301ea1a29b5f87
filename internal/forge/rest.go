package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/lru"

	"github.com/stackjob/stackjob/internal/egress"
)

const (
	maxAnswerBytes       = 32 << 20
	maxCachedAnswerBytes = 1 << 20
	maxPages             = 60
	// pageSize is the most items that GitHub and GitLab put on a page. Gitea gives fewer.
	pageSize = 100
)

var errTooMany = errors.New("the list is too long to be read whole")

// loginFunc returns the address of the API and the token for it. A GitHub App has to fetch a new token from time to time.
type loginFunc func(context.Context) (baseURL, token string, err error)

// restClient makes HTTP requests to a forge with one credential, one at a time, and respects the forge's rate limit.
type restClient struct {
	http  *http.Client
	login loginFunc
	// cached has the latest answers that came with an ETag, by path. Asking whether such an answer is still current does not count
	// against the rate limit.
	cached *lru.Cache
	pause  pause
}

func newRESTClient(network egress.Network, login loginFunc) *restClient {
	// Redirects are not followed, because that could take the token to another host, and would turn a POST into a GET.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: network.HTTP, Timeout: 20 * time.Second, CheckRedirect: noRedirects}
	return &restClient{http: client, login: login, cached: lru.New(64)}
}

type answer struct {
	etag        string
	body        []byte
	hasNextPage bool
}

func (c *restClient) do(ctx context.Context, method, path string, body []byte) (answer, error) {
	if err := c.pause.check(); err != nil {
		return answer{}, err
	}
	baseURL, token, err := c.login(ctx)
	if err != nil {
		return answer{}, c.pause.start(outagePause, err)
	}
	request, err := newRequest(ctx, method, baseURL+path, token, body)
	if err != nil {
		return answer{}, err
	}
	entry, isCached := c.cached.Get(path)
	cached, _ := entry.(answer)
	if isCached && method == http.MethodGet {
		request.Header.Set("If-None-Match", cached.etag)
	}

	code, header, received, err := c.exchange(request)
	if err != nil {
		return answer{}, c.pause.start(outagePause, fmt.Errorf("%s gives no answer: %w", request.URL.Host, innermost(err)))
	}
	got := answer{etag: header.Get("ETag"), body: received, hasNextPage: hasNextPage(header)}
	if code == http.StatusNotModified && isCached {
		// A full last page keeps its ETag when a new page appears after it, so the new answer's headers are checked for a next page too.
		cached.hasNextPage = cached.hasNextPage || got.hasNextPage
		return cached, nil
	}
	if code/100 != 2 {
		refused := &statusError{code: code, request: method + " " + request.URL.Path, message: messageIn(received, token)}
		return answer{}, c.pause.startIfNeeded(refused, header)
	}
	if got.etag != "" && method == http.MethodGet && len(got.body) <= maxCachedAnswerBytes {
		c.cached.Add(path, got)
	}
	return got, nil
}

func newRequest(ctx context.Context, method, address, token string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "stackjob")
	request.Header.Set("X-Github-Api-Version", "2022-11-28") // GitLab and Gitea ignore this header.
	return request, nil
}

// exchange sends a request, and reads the whole answer.
func (c *restClient) exchange(request *http.Request) (code int, header http.Header, body []byte, err error) {
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	return response.StatusCode, response.Header, body, err
}

// hasNextPage reads the header Link of GitHub and Gitea, and the header X-Next-Page of GitLab.
func hasNextPage(header http.Header) bool {
	return strings.Contains(header.Get("Link"), `rel="next"`) || header.Get("X-Next-Page") != ""
}

func decode[T any](got answer) (T, error) {
	var value T
	if err := json.Unmarshal(got.body, &value); err != nil {
		return value, errors.New("the answer is not that of this type of forge: check spec.forge.type and spec.forge.url")
	}
	return value, nil
}

func get[T any](ctx context.Context, c *restClient, path string) (T, error) {
	got, err := c.do(ctx, http.MethodGet, path, nil)
	if err != nil {
		var zero T
		return zero, err
	}
	return decode[T](got)
}

// send creates or edits a comment or a status, and returns its id.
func send[Body any](ctx context.Context, c *restClient, method, path string, body Body) (int64, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	got, err := c.do(ctx, method, path, encoded)
	if err != nil {
		return 0, err
	}
	written, err := decode[struct{ ID int64 }](got)
	return written.ID, err
}

func setPageSize(query url.Values, size int) {
	query.Set("per_page", strconv.Itoa(size))
	query.Set("limit", strconv.Itoa(size)) // This is Gitea's name for per_page.
}

// list reads all pages of a list. It builds the address of each page itself, because a Link header could name another host,
// which must not get the token.
func list[T any](ctx context.Context, c *restClient, path string, query url.Values) ([]T, error) {
	if !query.Has("per_page") {
		setPageSize(query, pageSize)
	}
	var all []T
	for page := 1; page <= maxPages; page++ {
		query.Set("page", strconv.Itoa(page))
		got, err := c.do(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			return nil, err
		}
		items, err := decode[[]T](got)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if !got.hasNextPage || len(items) == 0 {
			return all, nil
		}
	}
	return nil, errTooMany
}
