package web

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/view"
)

// suggestion is a view.Suggestion as the list "What you can do" shows it. It has a form, or a link, or only a command to copy.
type suggestion struct {
	Why         string
	Form        *form
	Answer      *answerForm
	Link, Label string
	Command     string
}

func (v *visit) suggestions(stack *v1.Stack) []suggestion {
	var shown []suggestion
	for _, s := range view.Suggestions(stack) {
		switch s.Verb {
		case view.VerbWait, view.VerbOutputs:
			// These suggestions are left out, since the Stack's screen keeps itself current and already shows the outputs.
		case view.VerbApprove:
			// A plan is approved on its run's screen, where its changes can be seen. The suggestion "diff" leads there.
		case view.VerbKubectl:
			shown = append(shown, suggestion{Why: s.Why, Command: v.commandsFor(v.name).For(s)})
		case view.VerbStatus:
			shown = append(shown, suggestion{Why: s.Why, Label: "Open " + s.Stack, Link: v.link(s.Stack, "")})
		case view.VerbResolve:
			shown = append(shown, suggestion{Why: s.Why, Answer: v.answerForm(stack)})
		case view.VerbLogs, view.VerbDiff:
			// The Stack's screen already follows the log of the run in progress.
			if !s.Follow {
				shown = append(shown, v.suggestionAboutRun(stack, s))
			}
		default:
			if action := actions.Suggested(s); action != nil {
				shown = append(shown, suggestion{Why: s.Why, Form: new(v.form(stack, action.Describe()))})
			}
		}
	}
	if cancel := v.cancelForm(stack); cancel != nil {
		why := "stop the run at its next checkpoint"
		if stack.Status.CurrentUpdate.Claim == nil {
			why = "call the run off, before it changes anything"
		}
		shown = append(shown, suggestion{Why: why, Form: cancel})
	}
	return shown
}

// cancelForm returns nil unless a run is in progress that can hear of a cancellation, and has not been cancelled yet.
func (v *visit) cancelForm(stack *v1.Stack) *form {
	current := stack.Status.CurrentUpdate
	if current == nil || stack.Annotations[v1.AnnotationCancel] == current.Name || view.StalledBy(stack, v1.ReasonRunLost) {
		return nil
	}
	cancel := &actions.Cancel{Run: current.Name}
	return new(v.form(stack, cancel.Describe()))
}

func (v *visit) suggestionAboutRun(stack *v1.Stack, s view.Suggestion) suggestion {
	if plan := stack.Status.PendingPlan; plan != nil && s.Run == "" {
		s.Run = plan.Run
	}
	shown := suggestion{Why: s.Why, Label: "Open the run", Link: v.link(v.name, s.Run), Command: v.commandsFor(v.name).For(s)}
	if slices.ContainsFunc(stack.Status.Plans(), func(plan *v1.Plan) bool { return plan.Run == s.Run && stack.AwaitsApproval(plan) }) {
		shown.Label = "Review the plan"
		shown.Why = "see what it changes, and approve or reject it there"
	}
	return shown
}
