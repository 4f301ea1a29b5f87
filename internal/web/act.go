package web

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cli"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	// patience is how long a screen waits for a confirmed command. After that the command goes on without it.
	patience = 5 * time.Second
	noteLife = 2 * time.Hour
)

var errUnconfirmed = errors.New("not confirmed")

func (v *visit) invocation(out io.Writer) cli.Invocation {
	return cli.Invocation{Config: v.config, Namespace: v.namespace, Out: out, Err: io.Discard, Confirm: func(string) error { return errUnconfirmed }}
}

type confirmScreen struct {
	frame
	Warning string
	// Changed says that the warning is no longer the one that was confirmed.
	Changed bool
	Form    form
}

// note is what a command has to say on the screen after it.
type note struct {
	Text    string
	Warning bool
}

// act runs a command. One that warns is stopped there, and runs only when that very warning comes back confirmed.
func (v *visit) act() error {
	filled, err := v.filledForm()
	if err != nil {
		return err
	}
	screen, given, key := confirmScreen{frame: v.frame(filled.Label), Form: filled}, v.r.PostFormValue("confirmed"), rand.Text()
	var said, warned strings.Builder
	invocation, confirmed, ended := v.invocation(&said), make(chan struct{}), make(chan error, 1)
	invocation.Err = &warned
	invocation.Confirm = func(warning string) error {
		if screen.Warning, screen.Form.Confirmed, screen.Changed = warning, v1.Digest(warning), given != ""; given != screen.Form.Confirmed {
			return errUnconfirmed
		}
		v.notes.Set(key, note{Text: "This goes on in the background. Its result will show here."}, noteLife)
		close(confirmed)
		return nil
	}
	go func() {
		// A teardown must not stop halfway because a tab is closed. Each command has a limit of its own.
		err := invocation.Run(context.WithoutCancel(v.ctx), v.arguments(filled.action, false)...)
		v.notes.Set(key, noteOf(filled.action, said.String(), warned.String(), err), noteLife)
		if cli.Reported(err) || (given != "" && given == screen.Form.Confirmed) {
			err = nil // the note has it, and something may have been changed
		}
		ended <- err
	}()
	select {
	case err = <-ended:
	case <-confirmed:
		select {
		case <-ended:
		case <-time.After(patience):
		}
	}
	to := view.Path(v.namespace, v.name, "")
	switch {
	case errors.Is(err, errUnconfirmed):
		return render(v, http.StatusOK, "confirm", screen)
	case err != nil:
		return unchanged(err)
	case filled.Name == "teardown" || filled.Name == "abandon": // the Stack is gone in a moment
		to = "/"
	}
	http.Redirect(v.w, v.r, v.base+to+"?note="+key, http.StatusSeeOther)
	return nil
}

func (v *visit) filledForm() (form, error) {
	a := actionNamed(v.r.PathValue("action"))
	if a.Name == "" {
		return form{}, refuse(http.StatusNotFound, "There is no such action.")
	} else if err := v.r.ParseForm(); err != nil {
		return form{}, refuse(http.StatusConflict, "The form cannot be read: "+err.Error())
	}
	var values []string
	for _, f := range a.Fields {
		if values = append(values, v.r.PostFormValue(f.Name)); !f.Optional && strings.TrimSpace(v.r.PostFormValue(f.Name)) == "" {
			return form{}, refuse(http.StatusConflict, "This has to be filled in: "+f.Label)
		}
	}
	return v.form(&v1.Stack{}, a, values...), nil
}

// noteOf leaves out the progress, which comes with the warnings.
func noteOf(a action, said, warned string, err error) note {
	n := note{Text: said, Warning: err != nil}
	if slices.Equal(a.flags, unwaited) {
		n = note{Text: "The operation has been asked for. Its result will show below.\n"}
	} else if err != nil && !cli.Reported(err) {
		n.Text += err.Error() + "\n"
	}
	for line := range strings.Lines(warned) {
		if strings.HasPrefix(line, "warning:") {
			n.Text, n.Warning = n.Text+line, true
		}
	}
	n.Text = view.Paragraph(n.Text)
	return n
}

// unchanged words the error of a command that has refused. One from the cluster keeps its own status.
func unchanged(err error) error {
	if _, lost := errors.AsType[*url.Error](err); lost || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return err
	}
	return refuse(http.StatusConflict, err.Error())
}
