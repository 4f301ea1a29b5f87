package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/runner/mask"
	"github.com/stackjob/stackjob/internal/runner/runlog"
)

const (
	// envService is one of the variables in which the kubelet names the API server. The runner does not read the usual
	// KUBERNETES_SERVICE_HOST, because a Stack may set that variable to aim its program at another cluster.
	envService = "KUBERNETES_PORT_443_TCP"
	// envServer and envProxy let an administrator name another URL or a proxy, for a pod that cannot reach the API server's Service.
	envServer = "STACKJOB_API_SERVER"
	envProxy  = "STACKJOB_API_PROXY"

	requestTimeout = 10 * time.Second
	// reminderInterval is how often the log repeats that the API server is out of reach.
	reminderInterval = 30 * time.Second
)

// restConfig says how to reach the API server. It ignores variables such as HTTPS_PROXY, which are meant for the user's program.
func restConfig(config Config) (*rest.Config, error) {
	ca, err := os.ReadFile(filepath.Join(config.CredentialDir, protocol.CAKey))
	if err != nil {
		return nil, err
	}
	proxy, err := parseProxy(config.Env[envProxy])
	if err != nil {
		return nil, err
	}
	server := config.Env.Or(envServer, strings.Replace(config.Env[envService], "tcp://", "https://", 1))
	if server == "" {
		return nil, fmt.Errorf("the kubelet has not set %s; set %s to the API server's URL", envService, envServer)
	}
	t := &transport{
		server:    server,
		tokenFile: filepath.Join(config.CredentialDir, protocol.TokenKey),
		log:       config.Log,
		secrets:   config.Secrets,
	}
	if _, err := t.readToken(); err != nil {
		return nil, err
	}
	return &rest.Config{
		Host:            server,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		Proxy:           http.ProxyURL(proxy),
		WrapTransport: func(next http.RoundTripper) http.RoundTripper {
			t.next = next
			return t
		},
		UserAgent: "stackjob-runner",
		Timeout:   requestTimeout,
		QPS:       -1,
	}, nil
}

// parseProxy returns nil for an empty text, which means no proxy.
func parseProxy(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Host == "" {
		// The parser's error is left out, because it quotes the URL, which may have a password.
		return nil, fmt.Errorf("%s is not a URL such as http://proxy:3128", envProxy)
	}
	return proxy, nil
}

// transport sends each request with the run's current token, and says in the log when the API server cannot be used.
type transport struct {
	server    string
	tokenFile string
	log       *runlog.Log
	secrets   *mask.Set
	next      http.RoundTripper

	mu sync.Mutex
	// token is the last token that could be read.
	token string
	// warnedAt is when the log last said that the API server is out of reach. It is zero while the server answers.
	warnedAt time.Time
}

// readToken reads the run's token from its file. It is called for each request,
// because the operator replaces the token if the cluster gave it too short a life.
func (t *transport) readToken() (string, error) {
	content, err := os.ReadFile(t.tokenFile)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && string(content) != t.token {
		t.token = string(content)
		t.secrets.Add(t.token)
	}
	return t.token, err
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, _ := t.readToken() // If the file cannot be read now, the previous token may still be valid.
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := t.next.RoundTrip(request)
	switch {
	case errors.Is(request.Context().Err(), context.Canceled):
		// The runner itself has cancelled the request, so the error says nothing about the API server.
	case err != nil:
		t.noteDown(err.Error())
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode >= http.StatusInternalServerError:
		t.noteDown("it answers " + response.Status)
	default:
		t.noteUp()
	}
	return response, err
}

func (t *transport) noteDown(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.warnedAt) >= reminderInterval {
		t.warnedAt = time.Now()
		t.log.Say("the link to the Kubernetes API at %s is down: %s", t.server, why)
	}
}

func (t *transport) noteUp() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.warnedAt.IsZero() {
		t.warnedAt = time.Time{}
		t.log.Say("the link to the Kubernetes API is up again")
	}
}
