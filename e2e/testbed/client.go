package testbed

import (
	"context"
	"net"
	"net/http"
	"strconv"

	"github.com/stackjob/stackjob/e2e/internal/jsonhttp"
	"github.com/stackjob/stackjob/e2e/ledger"
)

// Client controls one namespace's share of the testbed.
type Client struct {
	Namespace string
	// URL is how HTTP reaches the testbed from the test, and PodIP is how pods reach it.
	URL   string
	HTTP  *http.Client
	PodIP string
}

func (c Client) address(port int) string { return net.JoinHostPort(c.PodIP, strconv.Itoa(port)) }
func (c Client) url(path string) string  { return c.URL + "/ns/" + c.Namespace + path }
func (c Client) podURL(path string) string {
	return "http://" + c.address(Port) + "/ns/" + c.Namespace + path
}

// Open makes the share.
func (c Client) Open(ctx context.Context) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/open", c.Namespace)
}

// Close releases all that is held and removes the share.
func (c Client) Close(ctx context.Context) error {
	return jsonhttp.Do(ctx, c.HTTP, c.URL+"/close", c.Namespace)
}

// Ledger controls the namespace's cloud.
func (c Client) Ledger() ledger.Client { return ledger.Client{URL: c.url("/ledger"), HTTP: c.HTTP} }

// LedgerURL is a pod's LEDGER_URL.
func (c Client) LedgerURL() string { return c.podURL("/ledger") }

// Files reads and writes one of the namespace's directories.
func (c Client) Files(area Area) Files {
	return Files{url: c.url("/files/" + string(area)), http: c.HTTP}
}

// Downloads controls the files that pods can download.
func (c Client) Downloads() Downloads { return Downloads{Files: c.Files(Static), client: c} }

// Relay controls the namespace's way to the API server.
func (c Client) Relay() Relay { return Relay{client: c} }

// S3Backend is the Pulumi backend in the namespace's bucket. It takes S3AccessKey and S3SecretKey.
func (c Client) S3Backend() string {
	return "s3://" + c.Namespace + "?region=us-east-1&use_path_style=true&endpoint=http://" + c.address(S3Port)
}
