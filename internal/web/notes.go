package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	// backgroundAfter is how long the browser is kept waiting for a long action. The action then goes on in the background.
	backgroundAfter = 5 * time.Second
	noteLife        = 2 * time.Hour
)

// note is the result of an action, which is shown at the top of the next screen.
// The server keeps the text, and the URL has only the form's key. A link from someone else therefore cannot make the page say anything.
type note struct {
	Text    string
	Warning bool
	// open says that what the action has set going can still fail, so the note must not look like a success.
	open bool
	// stackOp names the StackOperation whose state the note follows, if there is one.
	stackOp string
	// sentAgain says that the form has arrived more than once.
	sentAgain bool
}

// Tone returns the class that gives the note its colour.
func (n note) Tone() string {
	switch {
	case n.Warning:
		return "warn"
	case n.open:
		return "running"
	}
	return "good"
}

// alreadyDone is the note for a form whose first send has acted, but whose result this server does not know.
var alreadyDone = note{Text: "This form had been carried out already, so nothing more was done.", open: true}

// applyFunc carries out a prepared action.
type applyFunc func(context.Context) (note, error)

// applyNow applies an action that is a single write, and redirects to nextScreen. If the action fails, the visitor gets an error screen.
func (v *visit) applyNow(apply applyFunc, nextScreen string) error {
	n, err := apply(v.ctx)
	if errors.Is(err, errAlreadyDone) {
		return v.showNote(alreadyDone, nextScreen)
	}
	if err != nil {
		return v.notDone(err)
	}
	return v.showNote(n, nextScreen)
}

// applyInBackground applies a long action in a goroutine, and redirects to nextScreen when the action has ended or backgroundAfter has
// passed. The goroutine outlives the request, because a teardown can take an hour, and must not stop halfway if a tab is closed. If the
// action fails, part of it may have been done, so the error goes into the note and not onto the screen "Nothing was changed".
func (v *visit) applyInBackground(apply applyFunc, nextScreen string) error {
	key := v.formKey()
	v.setNote(key, note{Text: "This goes on in the background. Its result will show here.", open: true})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		n, err := apply(context.WithoutCancel(v.ctx))
		if err != nil {
			n = note{Text: explain(err), Warning: true}
		}
		v.setNote(key, n)
	}()
	select {
	case <-ended:
	case <-time.After(backgroundAfter):
	}
	return v.redirect(nextScreen, key)
}

func (v *visit) showNote(n note, screen string) error {
	key := v.formKey()
	v.setNote(key, n)
	return v.redirect(screen, key)
}

func (p *person) setNote(key string, n note) {
	p.lock.Lock()
	defer p.lock.Unlock()
	n.Text = view.Paragraph(n.Text)
	p.notes.Set(key, n, noteLife)
}

func (p *person) markSentAgain(key string) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if kept, found := p.notes.Get(key); found {
		n := kept.(note)
		n.sentAgain = true
		p.notes.Set(key, n, noteLife)
	}
}

// noteInAddress returns the note whose key is in the request's URL. The note's text is empty if there is no such note.
func (v *visit) noteInAddress() note {
	key := v.r.URL.Query().Get("note")
	if key == "" {
		return note{}
	}
	kept, found := v.notes.Get(key)
	if !found {
		return v.noteFromCluster(key)
	}
	n := kept.(note)
	if n.stackOp != "" {
		n = v.followStackOp(n)
	}
	if n.sentAgain {
		n.Text += "\nThe form was sent again, and has acted only once."
	}
	return n
}

func (v *visit) redirect(screen, noteKey string) error {
	address, err := url.Parse(screen)
	if err != nil {
		return err
	}
	query := address.Query()
	query.Set("note", noteKey)
	address.RawQuery = query.Encode()
	http.Redirect(v.w, v.r, address.String(), http.StatusSeeOther)
	return nil
}
