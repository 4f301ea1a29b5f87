package git

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// ErrInvalid means that a URL, ref, path pattern, key, list of known hosts or LFS pointer cannot work as written.
// Any other error of this package may be temporary. An error about a call to a server never wraps the library's error,
// whose text may contain a credential.
var ErrInvalid = errors.New("invalid git source")

// ErrNoRef means that the server has answered, but has no such branch or tag.
var ErrNoRef = errors.New("no branch or tag")

const (
	redacted = "[redacted]"
	// maxQuote limits how much of a server's message an error quotes, since errors end up in a Stack's status.
	maxQuote = 300
)

// invalidError is an ErrInvalid with a message of its own.
type invalidError struct{ error }

func (invalidError) Unwrap() error { return ErrInvalid }

func invalidf(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// localPort matches the client's half of "read tcp 10.0.0.1:41234->10.0.0.2:443".
// quote removes it, because it differs on each attempt, and would make one lasting outage look like a series of new errors.
var localPort = regexp.MustCompile(`\S+:\d+->`)

// quote turns text that may come from a server into one short line without the secrets, for an error message.
func quote(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, redacted)
		}
	}
	return protocol.Line(strings.Join(strings.Fields(localPort.ReplaceAllString(text, "")), " "), maxQuote)
}

// outage returns the error for a failure to talk to a server, with the secrets removed from its text.
func outage(ctx context.Context, addr address, cause error, secrets ...string) error {
	if ctx.Err() != nil {
		return fmt.Errorf("gave up waiting for %s: %w", addr, ctx.Err())
	}
	return fmt.Errorf("cannot read %s: %s", addr, quote(cause.Error(), secrets...))
}
