package web

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// token is the bearer token that the proxy has passed on with a request. On loopback there is none, and the value is zero.
type token struct {
	text string
	// expires is zero if the token does not say when it expires.
	expires time.Time
}

// tokenOf returns the token in either of the two headers that proxies use.
func tokenOf(r *http.Request) token {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || text == "" {
		text = r.Header.Get("X-Forwarded-Access-Token")
	}
	t := token{text: strings.TrimSpace(text)}

	// The API server goes on accepting a token for ten seconds after it has last checked it, so the page reads the expiry itself.
	// The signature needs no check for that, since the expiry is only ever a reason to refuse.
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(t.text, &claims); err == nil && claims.ExpiresAt != nil {
		t.expires = claims.ExpiresAt.Time
	}
	return t
}

func (t token) expired() bool { return !t.expires.IsZero() && time.Now().After(t.expires) }

// tokenKey is the key under which a request's context has the request's token.
type tokenKey struct{}

// tokenTransport gives each request to the API server the token of the visit that it is made for. A watch belongs to no visit, and a
// teardown can outlast the token of its own. Those get the latest token with which the same visitor has come.
type tokenTransport struct {
	latest *atomic.Pointer[token]
	next   http.RoundTripper
}

func (t tokenTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	chosen, ofVisit := r.Context().Value(tokenKey{}).(token)
	if !ofVisit || chosen.expired() {
		chosen = *t.latest.Load()
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+chosen.text)
	return t.next.RoundTrip(r)
}

func withToken(ctx context.Context, t token) context.Context {
	return context.WithValue(ctx, tokenKey{}, t)
}
