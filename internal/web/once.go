package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"regexp"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A form acts once, however often it is sent. Each screen has a random form token, which the template "once" puts into its forms. The
// token, the form's address and its values make the form's key. This file lets one send for each key act, and leads the others to its
// result. For a send that reaches another server, or this one after a restart, once_client.go finds the key in the cluster.

const (
	// formTokenHeader is the HTTP header in which page.js sends the form token of an open screen. The screen is then rendered with the same
	// token again, so that its forms do not change at each poll.
	formTokenHeader = "Stackjob-Form-Token"
	// formTimeout limits the work on a form, except what goes on in the background.
	formTimeout = time.Minute
)

var validFormToken = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// formTokenOf returns the form token that a request has, or else a new one. A confirmation screen thus has the token of the form that
// has led to it, and a reload of that screen does not allow a second action.
func formTokenOf(r *http.Request) string {
	if sent := cmp.Or(r.PostForm.Get("once"), r.Header.Get(formTokenHeader)); validFormToken.MatchString(sent) {
		return sent
	}
	return rand.Text()
}

// formKey is the same for each send of one form with the same values, before and after its confirmation.
func (v *visit) formKey() string {
	values := maps.Clone(v.r.PostForm)
	values.Del("once")
	values.Del("confirmed")
	return v1.Digest(v.user, v.formToken, v.r.URL.RequestURI(), values.Encode())
}

// sentForm is the first send of a form.
type sentForm struct {
	answered chan struct{}
	// result is the address of the screen to which the form has led. It is empty if the form has not acted, because it was refused or has
	// yet to be confirmed. It may be read once answered is closed.
	result string
}

// serveOnce calls a form's handler, unless an earlier send of the same form has acted. A handler that has acted always redirects.
func (v *visit) serveOnce(serve func(*visit) error) error {
	key := v.formKey()
	for {
		sent, isFirst := v.claimForm(key)
		if isFirst {
			return v.serveFirst(serve, key, sent)
		}
		select {
		case <-sent.answered:
		case <-v.ctx.Done():
			return v.ctx.Err()
		}
		if sent.result != "" {
			v.markSentAgain(key)
			http.Redirect(v.w, v.r, sent.result, http.StatusSeeOther)
			return nil
		}
	}
}

func (v *visit) serveFirst(serve func(*visit) error, key string, sent *sentForm) error {
	defer func() {
		sent.result = v.w.Header().Get("Location")
		if sent.result == "" {
			v.sentForms.Delete(key)
		}
		close(sent.answered)
	}()
	// At a double click, the browser drops the first request. That must not stop the action halfway.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), formTimeout)
	defer cancel()
	v.ctx = withFormKey(ctx, key)
	return serve(v)
}

// claimForm returns the first send of a form, and reports whether that is the caller's.
func (p *person) claimForm(key string) (sent *sentForm, isFirst bool) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if earlier, found := p.sentForms.Get(key); found {
		return earlier.(*sentForm), false
	}
	sent = &sentForm{answered: make(chan struct{})}
	p.sentForms.Set(key, sent, noteLife)
	return sent, true
}
