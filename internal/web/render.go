package web

import (
	"bytes"
	"html/template"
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

// liveHeader marks the requests with which page.js refreshes a screen. Its value is "ended" if the screen shows a run that has
// ended, and otherwise "yes".
const liveHeader = "Stackjob-Live"

// frame is the data that every screen has, for its header and its note.
type frame struct {
	Title, Base, User, Namespace, Name string
	// Live says that page.js is refreshing the screen. The parts that cannot change are then left out.
	Live bool
	Note note
}

func (v *visit) frame(title string) frame {
	f := frame{Title: title, Base: v.base, Namespace: v.namespace, Name: v.name, Live: v.r.Header.Get(liveHeader) != ""}
	// The screen "You are not logged in" has no visitor.
	if v.visitor != nil {
		f.User = v.user
		f.Note = v.noteInAddress()
	}
	return f
}

// render fills a template into a buffer first, so that an error in the template does not leave half a screen.
func render[Screen any](v *visit, code int, name string, screen Screen) error {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name+".html", screen); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(code)
	_, _ = page.WriteTo(v.w) // Writing fails only if the visitor has gone, and then there is nobody to tell.
	return nil
}

// messageScreen is the data of message.html, which shows either an error or the value of a secret output.
type messageScreen struct {
	frame
	Text string
	// Value is set if the visitor has asked to reveal an output.
	Value *string
}
