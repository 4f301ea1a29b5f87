// Package issuer is a small OpenID Connect provider on loopback, for a real API server and a real oauth2-proxy to trust. It has one client
// and one user. It serves discovery, the authorization code flow with PKCE, and the refresh of tokens.
package issuer

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// The one client and the one user.
const (
	ClientID     = "kubernetes"
	ClientSecret = "client-secret"
	User         = "ann@example.com"
)

const keyID = "only"

// Issuer is a running provider.
type Issuer struct {
	*httptest.Server
	key       *rsa.PrivateKey
	tokenLife time.Duration

	mu sync.Mutex
	// codes has the authorization request that each unspent code answers.
	codes         map[string]url.Values
	refreshTokens map[string]bool
	refreshes     int
}

// Start serves a provider over TLS until it is closed. Its ID tokens last for tokenLife.
func Start(tokenLife time.Duration) (*Issuer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	i := &Issuer{key: key, tokenLife: tokenLife, codes: map[string]url.Values{}, refreshTokens: map[string]bool{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/openid-configuration", i.describe)
	routes.HandleFunc("GET /keys", i.listKeys)
	routes.HandleFunc("GET /authorize", showLogin)
	routes.HandleFunc("POST /authorize", i.logIn)
	routes.HandleFunc("POST /token", i.issueTokens)
	i.Server = httptest.NewTLSServer(routes)
	return i, nil
}

// CertificatePEM returns the certificate that a client has to trust.
func (i *Issuer) CertificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw})
}

// Refreshes counts the tokens that have been refreshed.
func (i *Issuer) Refreshes() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.refreshes
}

// EndSessions revokes all refresh tokens. The ID tokens last until they expire.
func (i *Issuer) EndSessions() {
	i.mu.Lock()
	defer i.mu.Unlock()
	clear(i.refreshTokens)
}

// metadata has what OpenID Connect Discovery 1.0 requires in its section 3, and the method of PKCE.
type metadata struct {
	Issuer           string   `json:"issuer"`
	Authorization    string   `json:"authorization_endpoint"`
	Token            string   `json:"token_endpoint"`
	Keys             string   `json:"jwks_uri"`
	ResponseTypes    []string `json:"response_types_supported"`
	SubjectTypes     []string `json:"subject_types_supported"`
	Algorithms       []string `json:"id_token_signing_alg_values_supported"`
	ChallengeMethods []string `json:"code_challenge_methods_supported"`
}

func (i *Issuer) describe(w http.ResponseWriter, _ *http.Request) {
	answer(w, http.StatusOK, metadata{
		Issuer: i.URL, Authorization: i.URL + "/authorize", Token: i.URL + "/token", Keys: i.URL + "/keys",
		ResponseTypes: []string{"code"}, SubjectTypes: []string{"public"}, Algorithms: []string{"RS256"}, ChallengeMethods: []string{"S256"},
	})
}

func (i *Issuer) listKeys(w http.ResponseWriter, _ *http.Request) {
	public := jose.JSONWebKey{Key: &i.key.PublicKey, KeyID: keyID, Algorithm: "RS256", Use: "sig"}
	answer(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{public}})
}

// showLogin waits for a press of its button, so that a spec can let other things happen in the middle of a login.
func showLogin(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprint(w, `<!doctype html><form method="post"><button id="issuer-login">Log in as `+User+`</button></form>`)
}

func (i *Issuer) logIn(w http.ResponseWriter, r *http.Request) {
	request := r.URL.Query()
	callback, err := url.Parse(request.Get("redirect_uri"))
	if err != nil || request.Get("client_id") != ClientID || request.Get("response_type") != "code" || !hasScope(request, "openid") {
		http.Error(w, "This is not a valid authentication request.", http.StatusBadRequest)
		return
	}
	code := rand.Text()
	i.mu.Lock()
	defer i.mu.Unlock()
	i.codes[code] = request
	callback.RawQuery = url.Values{"code": {code}, "state": {request.Get("state")}}.Encode()
	http.Redirect(w, r, callback.String(), http.StatusSeeOther)
}

func answer[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // This fails only if the caller has gone.
}
