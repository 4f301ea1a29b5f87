package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	// lfsBatchSize and lfsDownloads are the defaults of git-lfs, which servers are sure to allow.
	lfsBatchSize = 100
	lfsDownloads = 8
)

type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// lfsAction is a URL, and the headers to send with a request to it.
type lfsAction struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

// lfsOffer is what the batch API says of one object.
type lfsOffer struct {
	lfsObject
	// Authenticated says that the download needs no credential other than the headers in Actions.Download.
	Authenticated bool `json:"authenticated"`
	Actions       struct {
		Download *lfsAction `json:"download"`
	} `json:"actions"`
	Error *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// lfsServer speaks the batch API of Git LFS, with its basic transfer.
type lfsServer struct {
	lfsAction
	transport http.RoundTripper
	// secrets are masked in errors. The values of the headers are masked too, and need not be listed here.
	secrets []string
}

// checkLFSRedirect drops the credential at a redirect to any other server. Go by itself would keep it for another port or a subdomain.
func checkLFSRedirect(req *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if !sameOrigin(req.URL, via[0].URL) {
		req.Header.Del("Authorization")
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// replace downloads the content of each pointer, and writes it in place of the pointer.
func (s lfsServer) replace(ctx context.Context, dir string, pointers []Pointer) error {
	for batch := range slices.Chunk(pointers, lfsBatchSize) {
		offers, err := s.ask(ctx, batch)
		if err != nil {
			return batch[0].failed(err)
		}
		downloads, ctx := errgroup.WithContext(ctx)
		downloads.SetLimit(lfsDownloads)
		for _, p := range batch {
			downloads.Go(func() error {
				if err := s.download(ctx, offers[p.object.OID], p.object, filepath.Join(dir, p.Path)); err != nil {
					return p.failed(err)
				}
				return nil
			})
		}
		if err := downloads.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// ask returns the server's offers by object ID.
func (s lfsServer) ask(ctx context.Context, pointers []Pointer) (map[string]lfsOffer, error) {
	request := struct {
		Operation string      `json:"operation"`
		Objects   []lfsObject `json:"objects"`
	}{Operation: "download"}
	for _, p := range pointers {
		if !slices.Contains(request.Objects, p.object) {
			request.Objects = append(request.Objects, p.object)
		}
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	batchAPI := lfsAction{Href: strings.TrimRight(s.Href, "/") + "/objects/batch", Header: s.Header}
	req, err := batchAPI.request(ctx, http.MethodPost, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", lfsMediaType)
	req.Header.Set("Content-Type", lfsMediaType)
	resp, err := s.send(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Close() }()
	var answer struct {
		Objects []lfsOffer `json:"objects"`
	}
	if json.NewDecoder(io.LimitReader(resp, maxListingBytes)).Decode(&answer) != nil {
		return nil, fmt.Errorf("%s did not answer as an LFS server does", req.URL.Host)
	}
	offers := map[string]lfsOffer{}
	for _, offer := range answer.Objects {
		offers[offer.OID] = offer
	}
	return offers, nil
}

func (s lfsServer) download(ctx context.Context, offer lfsOffer, want lfsObject, path string) error {
	switch refusal := offer.Error; {
	case refusal != nil && (refusal.Code == http.StatusNotFound || refusal.Code == http.StatusGone):
		return invalidf("the server does not have its content: push that with git lfs push --all")
	case refusal != nil:
		return fmt.Errorf("the server answered %d %s", refusal.Code, s.quote(refusal.Message))
	case offer.Actions.Download == nil:
		return errors.New("the server offers no download of it")
	}
	req, err := offer.Actions.Download.request(ctx, http.MethodGet, nil)
	if err != nil {
		return err
	}
	// If the offer has no credential for the download, the LFS server's credential is sent, but only to that same server.
	login := s.Header["Authorization"]
	needsLogin := !offer.Authenticated && req.Header.Get("Authorization") == ""
	if server, err := url.Parse(s.Href); err == nil && sameOrigin(req.URL, server) && needsLogin && login != "" {
		req.Header.Set("Authorization", login)
	}
	content, err := s.send(req)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()

	file, err := os.Create(path) // This overwrites the pointer, and keeps its executable bit.
	if err != nil {
		return err
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(content, want.Size+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.New(s.quote(err.Error()))
	}
	if (lfsObject{OID: hex.EncodeToString(sum.Sum(nil)), Size: size}) != want {
		return errors.New("the download does not have the size and the SHA-256 that the pointer gives")
	}
	return nil
}

func (a lfsAction) request(ctx context.Context, method string, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.Href, bytes.NewReader(body))
	if err != nil {
		// The cause is left out, because it quotes the URL, which may have a signature that gives access.
		return nil, errors.New("the server gave a malformed URL")
	}
	for name, value := range a.Header {
		req.Header.Set(name, value)
	}
	return req, nil
}

// send returns the body of a successful answer. Its errors name only the host, since the URL may have a signature that gives access.
func (s lfsServer) send(req *http.Request) (io.ReadCloser, error) {
	client := &http.Client{Transport: s.transport, CheckRedirect: checkLFSRedirect}
	resp, err := client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot read from %s: %s", req.URL.Host, s.quote(errors.Unwrap(err).Error()))
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer func() { _ = resp.Body.Close() }()
	var refusal struct {
		Message string `json:"message"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxStderrBytes)).Decode(&refusal) // The message is optional.
	return nil, fmt.Errorf("%s answered %s", req.URL.Host, s.quote(resp.Status+" "+refusal.Message))
}

func (s lfsServer) quote(text string) string {
	secrets := slices.Clone(s.secrets)
	for _, value := range s.Header {
		secrets = append(secrets, value[strings.LastIndex(value, " ")+1:])
	}
	return quote(text, secrets...)
}
