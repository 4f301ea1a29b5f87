package web

import (
	"context"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// tearDown carries out the form that deletes the Stack's whole namespace with all its Stacks. The first HTTP request gets the confirmation
// screen. The second, from the form on that screen, starts the teardown in the background.
func (v *visit) tearDown() error {
	description := actions.DescribeTeardown()
	if err := readForm(v.r, description); err != nil {
		return err
	}
	teardown, err := actions.PrepareTeardown(v.ctx, v.client, v.namespace)
	if err != nil {
		return v.notDone(err)
	}
	if !v.hasConfirmed(teardown.Confirmation) {
		return v.askToConfirm(v.form(&v1.Stack{}, description), teardown.Confirmation)
	}
	apply := func(ctx context.Context) (note, error) {
		noProgress := func(cluster.StackReader) cluster.Observer { return cluster.Silent{} }
		result, err := teardown.Apply(ctx, cluster.DefaultTimeout, noProgress)
		if err != nil {
			return note{}, err
		}
		return v.noteAboutTeardown(result), nil
	}
	return v.applyInBackground(apply, v.base+"/")
}

func (v *visit) noteAboutTeardown(result actions.TeardownResult) note {
	text := ""
	for _, verdict := range result.Verdicts {
		text += verdict.Describe(cluster.DefaultTimeout)
		if len(verdict.Suggestions) > 0 {
			text += "\nNext:\n"
		}
		for _, s := range verdict.Suggestions {
			text += "  " + v.commandsFor(verdict.Stack).For(s) + "  # " + s.Why + "\n"
		}
	}
	return note{Text: text + result.DescribeNamespace(), Warning: result.Outcome != view.OutcomeDeleted}
}
