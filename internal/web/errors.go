package web

import (
	"errors"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// httpError is an error with the HTTP status code to send with the error screen.
type httpError struct {
	code int
	text string
}

func (e *httpError) Error() string { return e.text }

func notFound(text string) error { return &httpError{code: http.StatusNotFound, text: text} }

func nothingChanged(text string) error { return &httpError{code: http.StatusConflict, text: text} }

// notDone turns the error of an action into the screen "Nothing was changed".
// It returns the error unchanged for a lost connection or a lack of rights, since those have screens of their own.
func (v *visit) notDone(err error) error {
	if _, connectionLost := errors.AsType[*url.Error](err); connectionLost || cluster.IsDenied(err) {
		return err
	}
	return nothingChanged(v.commandsFor(v.name).Explain(err).Error())
}

var errorTitles = map[int]string{
	http.StatusUnauthorized: "You are not logged in",
	http.StatusForbidden:    "You may not do that",
	http.StatusNotFound:     "Not found",
	http.StatusConflict:     "Nothing was changed",
	http.StatusBadGateway:   "The cluster cannot be reached",
}

func (v *visit) showError(err error) {
	code := statusOf(err)
	screen := messageScreen{frame: v.frame(errorTitles[code]), Text: view.Paragraph(err.Error())}
	if err := render(v, code, "message", screen); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}

func statusOf(err error) int {
	if own, isOwn := errors.AsType[*httpError](err); isOwn {
		return own.code
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return http.StatusUnauthorized
	case apierrors.IsForbidden(err):
		return http.StatusForbidden
	case apierrors.IsNotFound(err), cluster.IsNoStack(err):
		return http.StatusNotFound
	}
	return http.StatusBadGateway
}
