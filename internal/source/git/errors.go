package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// The failures that a user can mend, for errors.Is. Any other error is an outage of some kind.
var (
	// ErrInvalid means that a URL, ref, path pattern, key or list of known hosts cannot work as written.
	ErrInvalid = errors.New("invalid git source")
	// ErrAuth means that the server refused the credential or failed host key verification. It covers a missing
	// repository too, since hosting services give the same answer for one that the caller may not see.
	ErrAuth = errors.New("git authentication failed")
	// ErrRefNotFound means that the repository has no such branch or tag.
	ErrRefNotFound = errors.New("git ref not found")
	// ErrCommitNotFound means that the repository does not have the commit.
	ErrCommitNotFound = errors.New("git commit not found")
)

const (
	redacted = "[redacted]"
	// maxQuote limits what is repeated of a server's message, since errors end up in a Stack's status.
	maxQuote = 300
)

// failure carries a finished message and a sentinel, but not the cause, whose text may hold a credential.
type failure struct {
	kind    error
	message string
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.kind }

func failf(kind error, format string, args ...any) error {
	return &failure{kind: kind, message: fmt.Sprintf(format, args...)}
}

// localPort matches the client's half of "read tcp 10.0.0.1:41234->10.0.0.2:443". It differs on each attempt,
// and would make one lasting outage look like a series of new errors.
var localPort = regexp.MustCompile(`\S+:\d+->`)

// quote makes text that a server had a hand in fit for an error message.
func quote(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return protocol.Line(strings.Join(strings.Fields(localPort.ReplaceAllString(text, "")), " "), maxQuote)
}

// outage reports a failure to talk to a server.
func outage(ctx context.Context, addr address, cause error, secrets ...string) error {
	if ctx.Err() != nil {
		return failf(ctx.Err(), "gave up waiting for %s: %v", addr, ctx.Err())
	}
	return failf(nil, "cannot read %s: %s", addr, quote(cause.Error(), secrets...))
}
