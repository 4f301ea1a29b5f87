package web

import (
	"context"
	"net/http"
	"slices"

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
	nextScreen := v.link(v.name, "")
	if _, abandons := action.(*actions.Abandon); abandons {
		nextScreen = v.base + "/" // The Stack will be gone in a moment, and its screen with it.
	}
	// Prepare would refuse a second approval, for example, as if the first had not happened.
	if slices.Contains(formsOn(stack), v.formKey()) {
		return v.showNote(alreadyDone, nextScreen)
	}
	prepared, err := actions.Prepare(v.ctx, v.client, stack, action)
	if err != nil {
		return v.notDone(err)
	}
	if prepared.Confirmation != "" && !v.hasConfirmed(prepared.Confirmation) {
		return v.askToConfirm(v.form(stack, description), prepared.Confirmation)
	}
	apply := func(ctx context.Context) (note, error) {
		result, err := prepared.Apply(ctx)
		if err != nil {
			return note{}, err
		}
		return noteAbout(description, prepared, result), nil
	}
	return v.applyNow(apply, nextScreen)
}

func noteAbout(d actions.Description, prepared *actions.Prepared, result actions.Result) note {
	n := note{Text: result.Message, open: d.CanWait, stackOp: result.StackOperation}
	// The suggestion for a StackOperation is to see how it stands, which the note itself shows.
	if result.Suggestion != nil && result.StackOperation == "" {
		n.Text += " You can " + advice(*result.Suggestion) + "."
	}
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
