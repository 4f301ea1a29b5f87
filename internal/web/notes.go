package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	// backgroundAfter is how long the browser is kept waiting for a confirmed action. The action then goes on in the background.
	backgroundAfter = 5 * time.Second
	noteLife        = 2 * time.Hour
)

// note is the result of an action, which is shown at the top of the next screen.
// The server keeps the text, and the URL has only a random key. A link from someone else therefore cannot make the page say anything.
type note struct {
	Text    string
	Warning bool
}

// applyFunc carries out a prepared action.
type applyFunc func(context.Context) (note, error)

// applyNow applies an action that needs no confirmation, and redirects to nextScreen.
// If the action fails, the visitor gets an error screen.
func (v *visit) applyNow(apply applyFunc, nextScreen string) error {
	n, err := apply(context.WithoutCancel(v.ctx))
	if err != nil {
		return v.notDone(err)
	}
	key := rand.Text()
	v.setNote(key, n)
	return v.redirect(nextScreen, key)
}

// applyInBackground applies a confirmed action in a goroutine, and redirects to nextScreen.
// A teardown can take an hour, and must not stop halfway because a tab is closed.
// If the action fails, part of it may have been done, so the error goes into the note and not onto the screen "Nothing was changed".
func (v *visit) applyInBackground(apply applyFunc, nextScreen string) error {
	key := rand.Text()
	v.setNote(key, note{Text: "This goes on in the background. Its result will show here."})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		n, err := apply(context.WithoutCancel(v.ctx))
		if err != nil {
			n = note{Text: err.Error(), Warning: true}
		}
		v.setNote(key, n)
	}()
	select {
	case <-ended:
	case <-time.After(backgroundAfter):
	}
	return v.redirect(nextScreen, key)
}

func (v *visitor) setNote(key string, n note) {
	n.Text = view.Paragraph(n.Text)
	v.notes.Set(key, n, noteLife)
}

// noteInAddress returns the note whose key is in the request's URL. The note's text is empty if there is no such note.
func (v *visit) noteInAddress() note {
	if kept, found := v.notes.Get(v.r.URL.Query().Get("note")); found {
		return kept.(note)
	}
	return note{}
}

func (v *visit) redirect(screen, noteKey string) error {
	http.Redirect(v.w, v.r, screen+"?note="+noteKey, http.StatusSeeOther)
	return nil
}
