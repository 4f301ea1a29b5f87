package web

import (
	"bytes"
	"errors"
	"html/template"
	"net/http"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"path": view.Path, "line": view.Line, "paragraph": view.Paragraph, "short": view.ShortRevision, "changes": protocol.DescribeChanges,
	"words": func(word reflect.Value) string { return strings.ReplaceAll(word.String(), "-", " ") },
	"stamp": func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
}).ParseFS(files, "templates/*.html"))

// frame is what each screen has.
type frame struct {
	Title, Base, User, Namespace, Name string
	// Live is set for a request of the script, which wants only the parts that can change.
	Live bool
	Note note
}

func (v *visit) frame(title string) frame {
	f := frame{Title: title, Base: v.base, Namespace: v.namespace, Name: v.name, Live: v.r.Header.Get("Stackjob-Live") != ""}
	if v.visitor != nil {
		kept, _ := v.notes.Get(v.r.URL.Query().Get("note"))
		f.Note, _ = kept.(note)
		f.User = v.user
	}
	return f
}

// render writes nothing unless the whole screen can be made.
func render[T any](v *visit, code int, name string, screen T) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", screen); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(code)
	_, _ = page.WriteTo(v.w) // a visitor who has gone needs no word of it
	return nil
}

// refusal is an error with its status.
type refusal struct {
	code int
	text string
}

func (r *refusal) Error() string { return r.text }

func refuse(code int, text string) error { return &refusal{code, text} }

var titles = map[int]string{
	http.StatusUnauthorized: "You are not logged in", http.StatusForbidden: "You may not do that", http.StatusNotFound: "Not found",
	http.StatusConflict: "Nothing was changed", http.StatusBadGateway: "The cluster cannot be reached",
}

type messageScreen struct {
	frame
	Text string
	// Value is a secret that was asked for.
	Value *string
}

// unlessHidden drops the error about something that is not there, or not for this visitor. Any other must not pass for that.
func unlessHidden(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (v *visit) fail(err error) {
	code := http.StatusBadGateway
	switch refused, is := errors.AsType[*refusal](err); {
	case is:
		code = refused.code
	case apierrors.IsUnauthorized(err):
		code = http.StatusUnauthorized
	case apierrors.IsForbidden(err):
		code = http.StatusForbidden
	case apierrors.IsNotFound(err):
		code = http.StatusNotFound
	}
	if err := render(v, code, "message", messageScreen{frame: v.frame(titles[code]), Text: view.Paragraph(err.Error())}); err != nil {
		http.Error(v.w, err.Error(), http.StatusInternalServerError)
	}
}
