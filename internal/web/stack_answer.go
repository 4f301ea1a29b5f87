package web

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// answerForm is the form of the action Resolve, with fields of its own for each pending create. They have the last answer, so that the
// visitor has to correct only what was wrong.
type answerForm struct {
	form
	Creates     []createFields
	AllowDelete bool
	// FailedRun is set if a run has failed on the last answer, and Failure says why.
	FailedRun *runLink
	Failure   string
}

type createFields struct {
	URN, Type, Name string
	// ID is set if the resource is to be imported.
	ID      string
	Discard bool
}

func (v *visit) answerForm(stack *v1.Stack) *answerForm {
	f := &answerForm{form: v.form(stack, (&actions.Resolve{}).Describe())}
	answer, _ := stack.Resolution() // The Stack's message says what is wrong with an invalid answer.
	if answer == nil {
		answer = &v1.Resolution{}
	}
	f.AllowDelete = answer.AllowDelete
	for _, create := range stack.Status.PendingCreates() {
		fields := createFields{URN: create.URN, ID: answer.Import[create.URN], Discard: slices.Contains(answer.Discard, create.URN)}
		fields.Type, fields.Name = protocol.SplitURN(create.URN)
		f.Creates = append(f.Creates, fields)
	}
	if failed := view.FailedAnswer(stack); failed != nil {
		f.FailedRun, f.Failure = v.linkToRun(failed.Name), failed.Message
	}
	return f
}
