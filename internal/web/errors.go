package web

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// httpError is an error with the HTTP status code to send with the error screen.
type httpError struct {
	code int
	text string
}

func (e *httpError) Error() string { return e.text }

var errSessionEnded = &httpError{code: http.StatusUnauthorized, text: "Your session has ended."}

var errFormDropped = nothingChanged("This is the address of a form, but no form has arrived. If you had to log in first, send it again.")

func notFound(text string) error { return &httpError{code: http.StatusNotFound, text: text} }

func nothingChanged(text string) error { return &httpError{code: http.StatusConflict, text: text} }

// notDone wraps the error of an action so that it is shown on the screen "Nothing was changed", with the way out if it has one. It returns
// the error unchanged for a lack of rights, or if the cluster has given no clear answer, since those have screens of their own.
func (v *visit) notDone(err error) error {
	if isUnanswered(err) || cluster.IsDenied(err) {
		return err
	}
	return nothingChanged(explain(err))
}

// isUnanswered reports whether an error leaves it open if the API server has carried the request out.
func isUnanswered(err error) bool {
	_, connectionLost := errors.AsType[*url.Error](err)
	return connectionLost || errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsInternalError(err)
}

var errorTitles = map[int]string{
	http.StatusUnauthorized: "You are not logged in",
	http.StatusForbidden:    "You may not do that",
	http.StatusNotFound:     "Not found",
	http.StatusConflict:     "Nothing was changed",
	http.StatusBadGateway:   "The cluster cannot be reached",
}

// entry is a value of a form that has not acted.
type entry struct{ Label, Value string }

func (v *visit) showError(err error) {
	code := statusOf(err)
	screen := messageScreen{
		// The screen has no note, since the result of an earlier action would contradict the error.
		frame:     v.frameWithoutNote(errorTitles[code]),
		Text:      view.Paragraph(v.textOf(err)),
		LoggedOut: code == http.StatusUnauthorized,
		Entries:   v.entries(),
	}
	screen.AnswersForm = screen.AnswersForm || errors.Is(err, errFormDropped)
	screen.OffersForm = screen.AnswersForm
	screen.IsSubject = v.r.Method == http.MethodGet && v.base+v.r.URL.Path == screen.SubjectURL()
	if err := render(v, code, "message", screen); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}

func (v *visit) textOf(err error) string {
	switch {
	case !apierrors.IsUnauthorized(err):
		return explain(err)
	case v.token.text == "":
		return "The cluster does not accept the credentials of your kubeconfig. Renew them, and start the page again."
	}
	return "Your session has ended, or the cluster does not accept its token."
}

// entries returns what the visitor has filled in, if the request is a form.
func (v *visit) entries() []entry {
	labels := map[string]string{}
	if action := actions.Named(v.r.PathValue("action")); action != nil {
		for _, param := range action.Describe().Params {
			labels[param.Name] = param.Label
		}
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(v.r.PostForm)) {
		value := strings.TrimSpace(strings.Join(v.r.PostForm[name], "\n"))
		if value == "" || name == "once" || name == "confirmed" {
			continue
		}
		entries = append(entries, entry{Label: cmp.Or(labels[name], name), Value: value})
	}
	return entries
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
