package forge

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"golang.org/x/time/rate"
)

const (
	maxWebhookBytes   = 5 << 20
	webhooksPerSecond = 20
	webhookBurst      = 100
)

// webhookEvent has the path of the repository that a webhook is about. GitHub and Gitea put it into Repository,
// and GitLab into Project.
type webhookEvent struct {
	Repository struct {
		Path string `json:"full_name"`
	} `json:"repository"`
	Project struct {
		Path string `json:"path_with_namespace"`
	} `json:"project"`
}

// Webhook returns the handler for a forge's webhooks. For each request with a valid signature, it calls wake with the path of the
// repository. It trusts nothing else in the request: the operator then asks the forge what has changed.
func Webhook(secret string, wake func(repository string)) http.Handler {
	limiter := rate.NewLimiter(webhooksPerSecond, webhookBurst)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.Error(w, "A webhook is a POST.", http.StatusMethodNotAllowed)
			return
		}
		if !limiter.Allow() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "There are too many requests. The next poll makes up for this one.", http.StatusTooManyRequests)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxWebhookBytes))
		if err != nil {
			http.Error(w, "The body cannot be read, or is over 5 MiB. The next poll makes up for it.", http.StatusRequestEntityTooLarge)
			return
		}
		if !isSigned(r.Header, body, secret) {
			http.Error(w, "The signature is missing or wrong. Check the webhook's secret.", http.StatusUnauthorized)
			return
		}
		var event webhookEvent
		if err := json.Unmarshal(body, &event); err != nil {
			http.Error(w, "The body is not JSON. Set the webhook's content type to application/json.", http.StatusBadRequest)
			return
		}
		if path := cmp.Or(event.Project.Path, event.Repository.Path); path != "" {
			wake(path)
		}
		w.WriteHeader(http.StatusAccepted)
	})
}

// isSigned accepts GitHub's signature of the body, which Gitea and Forgejo send too, or the plain secret that GitLab sends.
func isSigned(header http.Header, body []byte, secret string) bool {
	signature := hmac.New(sha256.New, []byte(secret))
	signature.Write(body)
	// A header that is not hexadecimal decodes to something that does not match, so the error needs no check.
	given, _ := hex.DecodeString(strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256="))
	return hmac.Equal(given, signature.Sum(nil)) || hmac.Equal([]byte(header.Get("X-Gitlab-Token")), []byte(secret))
}
