package web

import (
	"bytes"
	"html/template"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/stackjob/stackjob/internal/view"
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"path":       view.Path,
	"line":       view.Line,
	"paragraph":  view.Paragraph,
	"valueLines": valueLines,
	"short":      view.ShortRevision,
	"stamp":      view.Timestamp,
	"words":      withSpaces,
}).ParseFS(files, "templates/*.html"))

// withSpaces turns a value of any string type, such as the phase "awaiting-approval", into "awaiting approval".
func withSpaces(word reflect.Value) string { return strings.ReplaceAll(word.String(), "-", " ") }

// liveHeader is the HTTP header of the requests with which page.js fetches an open screen again, to keep it current. Its value is "ended"
// if the browser already shows a run that has ended, and otherwise "yes".
const liveHeader = "Stackjob-Live"

// frame is the data that every screen has, for its header and its note.
type frame struct {
	Title, Base, User, Namespace, Name string
	// Live says that the request comes from page.js, which is fetching an open screen again. The parts that cannot
	// change are then left out.
	Live bool
	Note note
	// FormToken is what makes each form of the screen act once.
	FormToken string
	// AnswersForm says that the screen is the answer to a form that has not acted, such as a confirmation or a refusal.
	AnswersForm bool
	Session     sessionLinks
}

// sessionLinks lead to the proxy. They are empty on loopback.
type sessionLinks struct{ Login, Logout string }

// SubjectURL returns the address of the screen of what this screen is about: a Stack, a namespace, or all Stacks.
func (f frame) SubjectURL() string { return subjectURL(f.Base, f.Namespace, f.Name) }

func (v *visit) frame(title string) frame {
	f := v.frameWithoutNote(title)
	f.Note = v.noteInAddress()
	return f
}

func (v *visit) frameWithoutNote(title string) frame {
	f := frame{
		Title:       title,
		Base:        v.base,
		Namespace:   v.namespace,
		Name:        v.name,
		Live:        v.r.Header.Get(liveHeader) != "",
		FormToken:   v.formToken,
		AnswersForm: v.r.Method == http.MethodPost,
		Session:     v.session,
	}
	// The screen "You are not logged in" has no visitor.
	if v.visitor != nil {
		f.User = v.user
	}
	return f
}

// emptyFormToken is how the template "once" ends. That template has no data, so that a form can include it at any depth, and render fills
// the token in. Text from the cluster cannot be mistaken for this, since its quotes are escaped.
const emptyFormToken = `name="once" value=""`

// render sends a screen with this HTTP status code, from the template name.html. It fills the template into a buffer first, so that an
// error in the template does not leave half a screen.
func render[Screen any](v *visit, code int, name string, screen Screen) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", screen); err != nil {
		return err
	}
	html := strings.ReplaceAll(page.String(), emptyFormToken, `name="once" value="`+v.formToken+`"`)
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(code)
	_, _ = io.WriteString(v.w, html) // Writing fails only if the visitor has gone, and then there is nobody to tell.
	return nil
}

// messageScreen is the data of message.html, which shows either an error or the value of a secret output.
type messageScreen struct {
	frame
	Text string
	// Value is set if the visitor has asked to reveal an output.
	Value *string
	// LoggedOut says that a login would help.
	LoggedOut bool
	// IsSubject says that the error stands in for the very screen that SubjectURL leads to.
	IsSubject bool
	// OffersForm says that a form has not acted, so that the screen leads back to it.
	OffersForm bool
	// Entries are the values of the form that has been refused.
	Entries []entry
}
