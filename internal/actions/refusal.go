package actions

import (
	"cmp"
	"fmt"

	"github.com/stackjob/stackjob/internal/view"
)

// Refusal is the error of an action that cannot be done as it was asked for. Nothing has been changed. Its message is worded for
// the CLI, and its other fields let a front end word it differently. If the person can do something else instead, the Refusal is
// wrapped in a view.AdvisedError.
type Refusal struct {
	Cause Cause
	// Param names the parameter whose value is wrong or missing, if the refusal is about a parameter.
	Param string
	// Resources has the URNs that are listed after the message.
	Resources []string
	Message   string
	// formMessage is set if Message names a flag. See ForForms.
	formMessage string
}

// Cause says why an action was refused.
type Cause int

const (
	// NotApplicable means that the Stack has nothing for the action to act on, such as a run to cancel.
	NotApplicable Cause = iota
	// Outdated means that the person has named a plan, a run or a value of status.window.input that is not the current one, or that the
	// Stack has changed since its pending plan was made.
	Outdated
	// BadValue means that a parameter has a value that cannot be used.
	BadValue
	// Unanswered means that the person has yet to say whether the resources in Refusal.Resources exist. A killed run was creating them.
	Unanswered
)

func (r *Refusal) Error() string { return r.Message + bullets(r.Resources) }

// ForForms returns the Message in words for a person who has filled in a form, and so knows its fields and buttons but no flags.
func (r *Refusal) ForForms() string {
	if r.Cause == Unanswered {
		return "say whether each of these exists, and give the ID of one that does:"
	}
	return cmp.Or(r.formMessage, r.Message)
}

func notApplicable(format string, args ...any) *Refusal {
	return &Refusal{Cause: NotApplicable, Message: fmt.Sprintf(format, args...)}
}

func outdated(param, format string, args ...any) *Refusal {
	return &Refusal{Cause: Outdated, Param: param, Message: fmt.Sprintf(format, args...)}
}

func badValue(param, format string, args ...any) *Refusal {
	return &Refusal{Cause: BadValue, Param: param, Message: fmt.Sprintf(format, args...)}
}

// inForms gives the refusal the words that ForForms returns.
func (r *Refusal) inForms(format string, args ...any) *Refusal {
	r.formMessage = fmt.Sprintf(format, args...)
	return r
}

// listing adds URNs that are listed after the message.
func (r *Refusal) listing(urns []string) *Refusal {
	r.Resources = urns
	return r
}

// suggest wraps the Refusal in a view.AdvisedError, which names a command that the person can use instead. The argument why says what that
// command achieves, as in "review it".
func (r *Refusal) suggest(why string, verb view.Verb) error { return view.Advise(r, why, verb) }

func (r *Refusal) suggestStatus() error { return r.suggest("see what it is doing", view.VerbStatus) }
