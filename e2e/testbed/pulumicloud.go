package testbed

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/stackjob/stackjob/e2e/internal/jsonhttp"
)

// EnvironmentValue is what every environment of the mock Pulumi Cloud sets the variable FROM_ENVIRONMENT to.
const EnvironmentValue = "from-the-environment"

// With these tokens the mock Pulumi Cloud has no stack. Any other is of the user acme.
const (
	// StrangersToken is of a user who cannot see acme's stacks.
	StrangersToken = "stranger"
	// TokenAfterRemoval is acme's, once the stack has been removed.
	TokenAfterRemoval = "removed"
)

// pulumiCloud is as much of Pulumi Cloud's API as the update of an empty stack needs. It keeps no state.
type pulumiCloud struct {
	mu        sync.Mutex
	conflicts int
	record    PulumiCloudRecord
}

// PulumiCloudRecord is what the mock has been sent.
type PulumiCloudRecord struct {
	// Requests has the method and path of each request.
	Requests []string
	// Environment is the definition of the last environment that was opened.
	Environment string
}

func (p *pulumiCloud) register(mux *http.ServeMux) {
	const stack = "/api/stacks/{org}/{project}/{stack}"
	api := http.NewServeMux()
	for pattern, body := range map[string]string{
		"/":             `{}`,
		"GET /api/user": `{"githubLogin":"acme"}`,
		// The active update is what `pulumi cancel` would ask to end.
		"GET " + stack:                   `{"orgName":"acme","projectName":"app","stackName":"dev","activeUpdate":"theirs"}`,
		"GET " + stack + "/export":       `{"version":3,"deployment":{}}`,
		"POST " + stack + "/update/ours": `{"version":7,"token":"lease","tokenExpiration":4102444800}`,
		"GET /api/esc/environments/{org}/yaml/open/opened": `{"properties":{"environmentVariables":{"value":{"FROM_ENVIRONMENT":{"value":"` +
			EnvironmentValue + `"}}}}}`,
	} {
		api.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, body) })
	}
	api.HandleFunc("POST "+stack+"/update", p.createUpdate)
	api.HandleFunc("POST /api/esc/environments/{org}/yaml/open", p.openEnvironment)

	mux.Handle("/pulumi-cloud/api/", http.StripPrefix("/pulumi-cloud", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.record.Requests = append(p.record.Requests, r.Method+" "+r.URL.Path)
		switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "token "); {
		case token == StrangersToken && r.URL.Path == "/api/user":
			answer(w, http.StatusOK, `{"githubLogin":"stranger"}`)
		case (token == StrangersToken || token == TokenAfterRemoval) && strings.HasPrefix(r.URL.Path, "/api/stacks/"):
			answer(w, http.StatusNotFound, `{"code":404,"message":"Not found"}`)
		default:
			api.ServeHTTP(w, r)
		}
	})))
	mux.Handle("/pulumi-cloud/conflict", command(func(times int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.conflicts = times
	}))
	mux.Handle("/pulumi-cloud/record", jsonhttp.Handler(func(*http.Request, jsonhttp.None) (PulumiCloudRecord, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return PulumiCloudRecord{Requests: slices.Clone(p.record.Requests), Environment: p.record.Environment}, nil
	}))
}

func (p *pulumiCloud) createUpdate(w http.ResponseWriter, _ *http.Request) {
	if p.conflicts > 0 {
		p.conflicts--
		answer(w, http.StatusConflict, `{"code":409,"message":"Conflict: Another update is currently in progress."}`)
		return
	}
	answer(w, http.StatusOK, `{"updateID":"ours"}`)
}

func (p *pulumiCloud) openEnvironment(w http.ResponseWriter, r *http.Request) {
	definition, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.record.Environment = string(definition)
	answer(w, http.StatusOK, `{"id":"opened"}`)
}

func answer(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // it fails only if the caller has gone
}

// PulumiCloud is a client for a namespace's mock of Pulumi Cloud. It has the one stack acme/app/dev.
type PulumiCloud struct{ client Client }

// PulumiCloud controls the namespace's mock of Pulumi Cloud.
func (c Client) PulumiCloud() PulumiCloud { return PulumiCloud{client: c} }

// Backend is where a pod finds the mock.
func (p PulumiCloud) Backend() string { return p.client.podURL("/pulumi-cloud") }

// Conflict refuses that many updates, as if someone else's were in progress.
func (p PulumiCloud) Conflict(ctx context.Context, times int) error {
	return jsonhttp.Do(ctx, p.client.HTTP, p.client.url("/pulumi-cloud/conflict"), times)
}

// Record returns what the mock has been sent.
func (p PulumiCloud) Record(ctx context.Context) (PulumiCloudRecord, error) {
	return jsonhttp.Call[PulumiCloudRecord](ctx, p.client.HTTP, p.client.url("/pulumi-cloud/record"), jsonhttp.None{})
}
