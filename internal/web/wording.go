package web

import (
	"errors"
	"strings"

	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

// The packages below the page word their errors for the CLI, and attach what the person can do instead as a view.Suggestion.
// This file puts both in terms of the page's own screens and buttons.

// explain returns the text that the page shows for an error.
func explain(err error) string {
	text := err.Error()
	if refusal, refused := errors.AsType[*actions.Refusal](err); refused {
		text = strings.Replace(text, refusal.Message, refusal.ForForms(), 1)
	}
	if advised, hasAdvice := errors.AsType[*view.AdvisedError](err); hasAdvice {
		text += ": " + advice(advised.Suggestion)
	}
	return text
}

// placesToRead says where the page shows what a command that only reads would print, if that is not at the top of a Stack's screen.
var placesToRead = map[view.Verb]string{
	view.VerbDiff:    "with the button “Review the plan”",
	view.VerbHistory: "under “History”",
	view.VerbLogs:    "under “Log”",
	view.VerbOutputs: "under “Outputs”",
}

// advice words a suggestion as the end of a sentence, as in: make a new one with the button “Run again”.
func advice(s view.Suggestion) string {
	if action := actions.Suggested(s); action != nil {
		return s.Why + " with the button “" + action.Describe().Label + "”"
	}
	if place, known := placesToRead[s.Verb]; known {
		return s.Why + " " + place
	}
	return s.Why + " on the Stack's screen"
}
