package git

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// cappedTransport limits the size of the responses that go-git reads into memory: lists of refs, and errors.
// A pack is not limited here, because it is streamed to disk.
type cappedTransport struct{ next http.RoundTripper }

func (t cappedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil && (req.Method == http.MethodGet || resp.StatusCode != http.StatusOK) {
		resp.Body = &capped{ReadCloser: resp.Body, left: maxListingBytes}
	}
	return resp, err
}

type httpSession struct {
	endpoint endpoint
	login    *githttp.BasicAuth
	server   transport.UploadPackSession
}

func openHTTP(ctx context.Context, e endpoint) (session, error) {
	login, err := httpLogin(ctx, e)
	if err != nil {
		return nil, err
	}
	target := &transport.Endpoint{Protocol: e.scheme, Host: e.host, Port: e.port, Path: e.path}
	if strings.Contains(e.host, ":") {
		target.Host = "[" + e.host + "]"
	}
	// The client is made here and not taken from go-git's global registry, where any other code in the binary could replace it.
	client := githttp.NewClient(&http.Client{Transport: cappedTransport{next: e.network.HTTP}})
	// go-git takes a nil *BasicAuth as anonymous.
	server, err := client.NewUploadPackSession(target, login)
	if err != nil {
		return nil, outage(ctx, e.address, err)
	}
	return &httpSession{endpoint: e, login: login, server: server}, nil
}

func httpLogin(ctx context.Context, e endpoint) (*githttp.BasicAuth, error) {
	switch a := e.auth; {
	case a.Token != "":
		user := a.Username
		if user == "" {
			user = tokenUser(e.address)
		}
		return &githttp.BasicAuth{Username: user, Password: a.Token}, nil
	case a.AppID != "" || a.AppInstallationID != "" || a.AppPrivateKey != "":
		token, err := installationToken(ctx, e)
		return &githttp.BasicAuth{Username: "x-access-token", Password: token}, err
	case a.SSHPrivateKey != "":
		return nil, invalidf("an SSH key cannot open %s: use the repository's SSH URL, or a token", e.address)
	case a.Username != "" || a.Password != "":
		return &githttp.BasicAuth{Username: cmp.Or(a.Username, e.user, "git"), Password: a.Password}, nil
	case e.user != "" || e.password != "":
		return &githttp.BasicAuth{Username: e.user, Password: e.password}, nil
	}
	return nil, nil
}

// tokenUser returns the user name to send with a token. Most servers accept any name.
func tokenUser(addr address) string {
	if addr.host == "bitbucket.org" {
		return "x-token-auth"
	}
	return "git"
}

func (s *httpSession) list(ctx context.Context) (*packp.AdvRefs, error) {
	refs, err := s.server.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return packp.NewAdvRefs(), nil
	}
	return refs, err
}

func (s *httpSession) upload(ctx context.Context, req *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	// Azure DevOps refuses a client that does not ask for the capability multi_ack, and go-git never asks, since it does not implement it.
	// Asking is safe: every HTTP server offers it, and it only matters to a client that tells the server which commits it has.
	if err := req.Capabilities.Set(capability.MultiACKDetailed); err != nil {
		return nil, err
	}
	return s.server.UploadPack(ctx, req)
}

func (*httpSession) end() {}

func (s *httpSession) explain(ctx context.Context, err error) error {
	addr := s.endpoint.address
	unauthenticated := errors.Is(err, transport.ErrAuthenticationRequired)
	refused := unauthenticated || errors.Is(err, transport.ErrAuthorizationFailed)
	switch {
	case refused && s.login == nil:
		return fmt.Errorf("%s needs a credential: give a token, a GitHub App, or a user name and password", addr)
	case refused:
		// A cached GitHub App token that the server has revoked must not be offered again.
		key := tokenKey(s.endpoint)
		if cached, _ := appTokens.Get(key); unauthenticated && cached == s.login.Password {
			appTokens.Delete(key)
		}
		return fmt.Errorf("%s refused the credential: check that it is current and may read the repository", addr)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return fmt.Errorf("%s was not found: check the URL, and that the credential may read the repository", addr)
	case s.login == nil:
		return outage(ctx, addr, err)
	}
	return outage(ctx, addr, err, basicToken(s.login), cmp.Or(s.login.Password, s.login.Username), s.endpoint.password)
}

// basicToken returns the login in base64, as it appears in an Authorization header.
func basicToken(login *githttp.BasicAuth) string {
	return base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
}
