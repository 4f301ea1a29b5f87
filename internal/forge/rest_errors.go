package forge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// statusError is an answer of the forge whose HTTP status is not a success.
type statusError struct {
	code int
	// request is the method and the path, and message is what the forge says in the body.
	request, message string
}

var hints = map[int]string{
	http.StatusUnauthorized:     " Check the token.",
	http.StatusForbidden:        " Check the token's rights.",
	http.StatusNotFound:         " Check the repository, and that the token may see it.",
	http.StatusMovedPermanently: " Has the repository been renamed?",
}

func (e *statusError) Error() string {
	message := cmp.Or(e.message, "no message")
	return fmt.Sprintf("%s is answered with %d %s (%s).%s", e.request, e.code, http.StatusText(e.code), message, hints[e.code])
}

// isStatusError reports whether the forge has answered with this HTTP status, and with this text in its message.
func isStatusError(err error, code int, text string) bool {
	refused, is := errors.AsType[*statusError](err)
	return is && refused.code == code && strings.Contains(refused.message, text)
}

// isNotFound reports whether the forge says that it does not have a commit, a branch or a pull request.
// Apart from 404, GitHub says so of a commit with 422, and GitLab with 400.
func isNotFound(err error) bool {
	return isStatusError(err, http.StatusNotFound, "") ||
		isStatusError(err, http.StatusUnprocessableEntity, "No commit found") ||
		isStatusError(err, http.StatusBadRequest, "Could not find ref")
}

// messageIn returns the message in the body of an error. It masks the token, since the message ends up in the Stack's conditions.
func messageIn(body []byte, token string) string {
	var parsed struct {
		Message json.RawMessage `json:"message"`
	}
	_ = json.Unmarshal(body, &parsed) // A body that is not JSON, such as a proxy's error page, has nothing worth showing.
	masked := strings.ReplaceAll(string(parsed.Message), token, protocol.SecretMask)
	return protocol.Line(strings.Trim(masked, `"`), 200)
}

// innermost unwraps a network error down to its cause. The outer errors name the URL and the local port, which differ at each
// attempt, and would make the operator rewrite the Stack's condition each time.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
