package git

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/stackjob/stackjob/internal/egress"
)

const (
	// tokenMargin is how long before its expiry a token leaves the cache, so that it does not expire during a checkout.
	tokenMargin  = 5 * time.Minute
	mintTimeout  = 20 * time.Second
	maxMintBytes = 1 << 20
)

// The tokens are cached for the whole process, since GitHub limits how often an installation may ask for one.
var (
	appTokens = cache.NewExpiring()
	minting   singleflight.Group
)

type appToken struct {
	Value     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// tokenKey is a token's key in the cache. It includes the App's private key, because the App's two IDs are public,
// and a Stack that knows only those must not be given another Stack's token.
func tokenKey(e endpoint) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q",
		apiBase(e.address), e.auth.AppID, e.auth.AppInstallationID, e.auth.AppPrivateKey))
	return string(sum[:])
}

// installationToken returns a token of the endpoint's GitHub App, from the cache if it can.
func installationToken(ctx context.Context, e endpoint) (string, error) {
	key := tokenKey(e)
	done := minting.DoChan(key, func() (any, error) {
		if token, ok := appTokens.Get(key); ok {
			return token, nil
		}
		// Other callers may be waiting for the same token, so the request goes on even if this caller gives up.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), mintTimeout)
		defer cancel()
		token, err := mintToken(ctx, e)
		if err == nil {
			appTokens.Set(key, token.Value, time.Until(token.ExpiresAt.Add(-tokenMargin)))
		}
		return token.Value, err
	})
	select {
	case result := <-done:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", outage(ctx, e.address, ctx.Err())
	}
}

// GitHubAPI returns the URL of GitHub's API for the repository, and a token for that API.
// The token is r.Auth.Token if that is set, and otherwise an installation token of the remote's GitHub App.
func (r Remote) GitHubAPI(ctx context.Context, network egress.Network) (base, token string, err error) {
	e, err := r.endpoint(network)
	token = e.auth.Token
	if err == nil && token == "" {
		token, err = installationToken(ctx, e)
	}
	return apiBase(e.address), token, err
}

func apiBase(addr address) string {
	if addr.host == "github.com" || addr.host == "www.github.com" {
		return "https://api.github.com"
	}
	if strings.HasSuffix(addr.host, ".ghe.com") {
		// This is GitHub Enterprise Cloud with data residency.
		return addr.scheme + "://api." + addr.authority()
	}
	return addr.scheme + "://" + addr.authority() + "/api/v3"
}

func mintToken(ctx context.Context, e endpoint) (appToken, error) {
	installation, err := strconv.ParseUint(e.auth.AppInstallationID, 10, 64)
	if err != nil {
		return appToken{}, invalidf("the GitHub App's installation ID is not a number")
	}
	assertion, err := signAppJWT(e.auth)
	if err != nil {
		return appToken{}, err
	}
	api := apiBase(e.address)
	fail := func(why string) (appToken, error) {
		return appToken{}, fmt.Errorf("cannot get a GitHub App token from %s: %s", api, quote(why, assertion))
	}

	url := fmt.Sprintf("%s/app/installations/%d/access_tokens", api, installation)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, http.NoBody)
	if err != nil {
		return appToken{}, invalidf("cannot get a GitHub App token from %s: %v", api, err)
	}
	req.Header.Set("Authorization", "Bearer "+assertion)
	req.Header.Set("Accept", "application/vnd.github+json")
	// The transport is used directly, because an http.Client would follow a redirect, and could send the signed JWT along.
	resp, err := e.network.HTTP.RoundTrip(req)
	if err != nil {
		return fail(err.Error())
	}
	defer func() { _ = resp.Body.Close() }()

	switch resp.StatusCode {
	case http.StatusCreated, http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return fail(resp.Status + ": check the app's ID, its installation ID and its private key")
	default:
		return fail(resp.Status)
	}
	var token appToken
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxMintBytes)).Decode(&token); err != nil || token.Value == "" {
		return fail("the answer holds no token")
	}
	return token, nil
}

func signAppJWT(a Auth) (string, error) {
	if a.AppID == "" {
		return "", invalidf("the GitHub App's ID is empty")
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(a.AppPrivateKey))
	if err != nil {
		return "", invalidf("the GitHub App's private key is not an RSA key in PEM form (PKCS#1 or PKCS#8)")
	}
	// GitHub accepts a JWT that is valid for at most ten minutes. This JWT is dated a minute back,
	// in case our clock is ahead of GitHub's.
	now := time.Now()
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    a.AppID,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(9 * time.Minute)),
	}).SignedString(key)
	if err != nil {
		return "", invalidf("cannot sign with the GitHub App's private key: %v", err)
	}
	return signed, nil
}
