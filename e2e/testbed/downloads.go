package testbed

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/stackjob/stackjob/e2e/internal/jsonhttp"
)

// DownloadPassword opens what is behind Downloads.PrivateURL.
const DownloadPassword = "hush-download"

// downloads serves the Static area.
type downloads struct {
	dir directory

	mu       sync.Mutex
	requests map[string]int
	// holds has, for each held path, a channel that closes on its release.
	holds map[string]chan struct{}
}

func newDownloads(dir directory) *downloads {
	return &downloads{dir: dir, requests: map[string]int{}, holds: map[string]chan struct{}{}}
}

func (d *downloads) register(mux *http.ServeMux) {
	mux.HandleFunc("GET /static/{path...}", d.serve)
	mux.HandleFunc("GET /private/{path...}", d.servePrivate)
	mux.Handle("/downloads/hold", command(d.hold))
	mux.Handle("/downloads/release", command(d.release))
	mux.Handle("/downloads/requests", jsonhttp.Handler(func(_ *http.Request, path string) (int, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.requests[path], nil
	}))
}

func (d *downloads) serve(w http.ResponseWriter, r *http.Request) {
	path := r.PathValue("path")
	d.mu.Lock()
	d.requests[path]++
	released, held := d.holds[path]
	d.mu.Unlock()
	if held {
		select {
		case <-released:
		case <-r.Context().Done():
			return
		}
	}
	// A directory is answered with a link to each of its files, which is all that pip asks of an index.
	http.ServeFileFS(w, r, os.DirFS(string(d.dir)), strings.TrimSuffix(path, "/"))
}

func (d *downloads) servePrivate(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); password != DownloadPassword {
		http.Error(w, "wrong password", http.StatusUnauthorized)
		return
	}
	d.serve(w, r)
}

func (d *downloads) hold(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holds[path] == nil {
		d.holds[path] = make(chan struct{})
	}
}

func (d *downloads) release(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if released, held := d.holds[path]; held {
		close(released)
		delete(d.holds, path)
	}
}

func (d *downloads) releaseAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, released := range d.holds {
		close(released)
	}
	clear(d.holds)
}

// Downloads is a client for the files that pods can download.
type Downloads struct {
	Files
	client Client
}

// URL is where a pod finds the file.
func (d Downloads) URL(path string) string { return d.client.podURL("/static/" + path) }

// Host is the host and the port of URL.
func (d Downloads) Host() string { return d.client.address(Port) }

// PrivateURL is where a pod finds the file if the password, which the URL includes, is DownloadPassword.
func (d Downloads) PrivateURL(path, password string) string {
	return strings.Replace(d.client.podURL("/private/"+path), "://", "://ci:"+password+"@", 1)
}

// Hold keeps requests for the file waiting. They get what is there at the time of Release.
func (d Downloads) Hold(ctx context.Context, path string) error {
	return jsonhttp.Do(ctx, d.http, d.client.url("/downloads/hold"), path)
}

// Release undoes Hold.
func (d Downloads) Release(ctx context.Context, path string) error {
	return jsonhttp.Do(ctx, d.http, d.client.url("/downloads/release"), path)
}

// Requests counts the requests for the file, waiting ones too.
func (d Downloads) Requests(ctx context.Context, path string) (int, error) {
	return jsonhttp.Call[int](ctx, d.http, d.client.url("/downloads/requests"), path)
}
