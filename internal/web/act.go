package web

import (
	"context"
	"net/http"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
)

// act carries out the action of a form. An action that needs confirmation takes two HTTP requests: the first gets the confirmation
// screen, and the second comes from the form on that screen.
func (v *visit) act() error {
	action := actions.Named(v.r.PathValue("action"))
	if action == nil {
		return notFound("There is no such action.")
	}
	description := action.Describe()
	if err := readForm(v.r, description); err != nil {
		return err
	}
	stack, err := v.stack().Get(v.ctx)
	if err != nil {
		return v.notDone(err)
	}
	prepared, err := actions.Prepare(v.ctx, v.client, stack, action)
	if err != nil {
		return v.notDone(err)
	}
	apply := func(ctx context.Context) (note, error) {
		result, err := prepared.Apply(ctx)
		if err != nil {
			return note{}, err
		}
		return v.noteAbout(description, prepared, result), nil
	}

	nextScreen := v.link(v.name, "")
	if _, abandons := action.(*actions.Abandon); abandons {
		nextScreen = v.base + "/" // The Stack will be gone in a moment, and its screen with it.
	}
	switch {
	case prepared.Confirmation == "":
		return v.applyNow(apply, nextScreen)
	case !v.hasConfirmed(prepared.Confirmation):
		return v.askToConfirm(v.form(stack, description), prepared.Confirmation)
	}
	return v.applyInBackground(apply, nextScreen)
}

func (v *visit) noteAbout(d actions.Description, prepared *actions.Prepared, result actions.Result) note {
	if d.Effect == actions.CreatesQuery {
		return note{Text: "The operation has been asked for. Its result will show below."}
	}
	n := note{Text: result.Describe(v.commandsFor(v.name))}
	if prepared.Warning != "" {
		n.Text += "\nwarning: " + prepared.Warning
		n.Warning = true
	}
	return n
}

// confirmScreen is the data of confirm.html.
type confirmScreen struct {
	frame
	Confirmation string
	// Changed says that the visitor is being asked again. They have confirmed an earlier text, but the Stack has changed since,
	// and so has the text.
	Changed bool
	Form    form
}

// hasConfirmed reports whether the visitor has agreed to exactly this text. The confirmation screen's form carries a digest of
// the text that it showed, so an agreement does not carry over to an action that would now do something else.
func (v *visit) hasConfirmed(confirmation string) bool {
	return v.r.PostFormValue("confirmed") == v1.Digest(confirmation)
}

func (v *visit) askToConfirm(f form, confirmation string) error {
	f.Confirmed = v1.Digest(confirmation)
	for i := range f.Fields {
		f.Fields[i].Hidden = true
	}
	screen := confirmScreen{frame: v.frame(f.Label), Confirmation: confirmation, Changed: v.r.PostFormValue("confirmed") != "", Form: f}
	return render(v, http.StatusOK, "confirm", screen)
}
