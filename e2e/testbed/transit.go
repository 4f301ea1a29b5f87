package testbed

import (
	"errors"
	"net/http"
	"strings"

	"github.com/stackjob/stackjob/e2e/internal/jsonhttp"
)

// VaultToken is the only token that the transit engine accepts.
const VaultToken = "testbed-vault-token"

// VaultAddress is a pod's VAULT_ADDR, for the secrets provider hashivault://KEY. Every key exists.
func (c Client) VaultAddress() string { return c.podURL("/vault") }

type transitData struct {
	Plaintext  string `json:"plaintext,omitempty"`
	Ciphertext string `json:"ciphertext,omitempty"`
}

type transitAnswer struct {
	Data transitData `json:"data"`
}

// registerTransit serves as much of Vault's transit engine as Pulumi uses. It hides nothing, but a
// ciphertext names its key, so that another key cannot open it.
func registerTransit(mux *http.ServeMux) {
	prefix := func(r *http.Request) string { return "vault:v1:" + r.PathValue("key") + ":" }
	serve := func(verb string, handler http.Handler) {
		mux.HandleFunc("/vault/v1/transit/"+verb+"/{key}", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Vault-Token") != VaultToken {
				http.Error(w, `{"errors":["permission denied"]}`, http.StatusForbidden)
				return
			}
			handler.ServeHTTP(w, r)
		})
	}
	serve("encrypt", jsonhttp.Handler(func(r *http.Request, in transitData) (transitAnswer, error) {
		return transitAnswer{Data: transitData{Ciphertext: prefix(r) + in.Plaintext}}, nil
	}))
	serve("decrypt", jsonhttp.Handler(func(r *http.Request, in transitData) (transitAnswer, error) {
		plaintext, fits := strings.CutPrefix(in.Ciphertext, prefix(r))
		if !fits {
			return transitAnswer{}, errors.New("the ciphertext is not of this key")
		}
		return transitAnswer{Data: transitData{Plaintext: plaintext}}, nil
	}))
}
