package forge

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// outagePause is how long the client makes no requests after a failure that would hit the next request too,
// such as a refused connection.
const outagePause = 5 * time.Second

var errRateLimit = errors.New("its rate limit is reached")

// pause keeps a client from making requests for a while. During that time, each request fails with the error that began the pause.
type pause struct {
	until time.Time
	cause error
}

func (p *pause) check() error {
	if time.Now().Before(p.until) {
		return p.cause
	}
	return nil
}

// start begins a pause of between a second and an hour, and returns its cause.
func (p *pause) start(length time.Duration, cause error) error {
	p.until = time.Now().Add(min(max(length, time.Second), time.Hour))
	p.cause = cause
	return cause
}

// startIfNeeded begins a pause if the forge's answer asks for that, or if other requests would fail in the same way.
// It returns the error to report.
func (p *pause) startIfNeeded(refused *statusError, header http.Header) error {
	code := refused.code
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		if code >= http.StatusInternalServerError {
			return p.start(time.Duration(seconds)*time.Second, refused)
		}
		return p.start(time.Duration(seconds)*time.Second, errRateLimit)
	}
	// GitHub answers 403 as well as 429 when a rate limit is reached.
	mayBeRateLimit := code == http.StatusForbidden || code == http.StatusTooManyRequests
	switch {
	case mayBeRateLimit && rateLimitHeader(header, "Remaining") == "0":
		reset, _ := strconv.ParseInt(rateLimitHeader(header, "Reset"), 10, 64) // Without a valid time, the pause lasts a second.
		return p.start(time.Until(time.Unix(reset, 0)), errRateLimit)
	case code == http.StatusTooManyRequests, code == http.StatusForbidden && strings.Contains(refused.message, "rate limit"):
		return p.start(time.Minute, errRateLimit)
	case code == http.StatusUnauthorized, code > http.StatusInternalServerError:
		return p.start(outagePause, refused)
	}
	return refused
}

// rateLimitHeader reads a header such as RateLimit-Reset. GitHub puts "X-" before the name, and GitLab does not.
func rateLimitHeader(header http.Header, name string) string {
	if value := header.Get("X-RateLimit-" + name); value != "" {
		return value
	}
	return header.Get("RateLimit-" + name)
}
