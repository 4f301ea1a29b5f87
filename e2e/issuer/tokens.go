package issuer

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

type tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token,omitempty"`
	ID        string `json:"id_token"`
}

type refusal struct {
	Error string `json:"error"`
}

type claims struct {
	jwt.RegisteredClaims
	Nonce         string `json:"nonce,omitempty"`
	Email         string `json:"email"`
	EmailVerified bool   `json:"email_verified"`
}

// issueTokens is the token endpoint. A refreshed ID token has the issuer, the subject and the audience of the first, a new time, and no
// nonce, as OpenID Connect Core 1.0 says in its section 12.2.
func (i *Issuer) issueTokens(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		w.Header().Set("WWW-Authenticate", "Basic")
		answer(w, http.StatusUnauthorized, refusal{"invalid_client"})
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	switch r.PostFormValue("grant_type") {
	case "authorization_code":
		i.redeemCode(w, r)
	case "refresh_token":
		i.refresh(w, r.PostFormValue("refresh_token"))
	default:
		answer(w, http.StatusBadRequest, refusal{"unsupported_grant_type"})
	}
}

func (i *Issuer) redeemCode(w http.ResponseWriter, r *http.Request) {
	code := r.PostFormValue("code")
	request, known := i.codes[code]
	delete(i.codes, code)
	if !known || request.Get("redirect_uri") != r.PostFormValue("redirect_uri") || !meetsChallenge(request, r.PostFormValue("code_verifier")) {
		answer(w, http.StatusBadRequest, refusal{"invalid_grant"})
		return
	}
	refreshToken := ""
	if hasScope(request, "offline_access") {
		refreshToken = rand.Text()
		i.refreshTokens[refreshToken] = true
	}
	i.sendTokens(w, request.Get("nonce"), refreshToken)
}

func (i *Issuer) refresh(w http.ResponseWriter, refreshToken string) {
	if !i.refreshTokens[refreshToken] {
		answer(w, http.StatusBadRequest, refusal{"invalid_grant"})
		return
	}
	i.refreshes++
	i.sendTokens(w, "", refreshToken)
}

func (i *Issuer) sendTokens(w http.ResponseWriter, nonce, refreshToken string) {
	now := time.Now()
	idToken := jwt.NewWithClaims(jwt.SigningMethodRS256, claims{
		RegisteredClaims: jwt.RegisteredClaims{
			Issuer: i.URL, Subject: "ann", Audience: jwt.ClaimStrings{ClientID}, ID: rand.Text(),
			IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(i.tokenLife)),
		},
		Nonce: nonce, Email: User, EmailVerified: true,
	})
	idToken.Header["kid"] = keyID
	signed, err := idToken.SignedString(i.key)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	answer(w, http.StatusOK, tokens{Access: rand.Text(), Type: "Bearer", ExpiresIn: int(i.tokenLife.Seconds()), Refresh: refreshToken, ID: signed})
}

func hasScope(request url.Values, scope string) bool {
	return slices.Contains(strings.Fields(request.Get("scope")), scope)
}

// meetsChallenge makes the check of PKCE, if the authorization request has asked for it.
func meetsChallenge(request url.Values, verifier string) bool {
	if !request.Has("code_challenge") {
		return true
	}
	hash := sha256.Sum256([]byte(verifier))
	return request.Get("code_challenge_method") == "S256" && request.Get("code_challenge") == base64.RawURLEncoding.EncodeToString(hash[:])
}
