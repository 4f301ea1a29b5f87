package actions

import (
	"context"
	"fmt"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// The actions in this file edit the state, and change no resource in a cloud.

// Protect keeps resources from being deleted.
type Protect struct{ Resources []string }

func (a *Protect) Describe() Description {
	return describeStackOp(opv1.VerbProtect, "Protect", resourcesHelp("Keep resources from being deleted"), resourcesParam(&a.Resources))
}

func (a *Protect) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	const confirmation = "This protects these resources in the state, until an update finds that the program does not:"
	return prepareForResources(opv1.VerbProtect, confirmation, a.Resources), nil
}

// Unprotect lets protected resources be deleted.
type Unprotect struct{ Resources []string }

func (a *Unprotect) Describe() Description {
	help := resourcesHelp("Let protected resources be deleted")
	return describeStackOp(opv1.VerbUnprotect, "Unprotect", help, resourcesParam(&a.Resources))
}

func (a *Unprotect) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	const confirmation = "This lets these resources be deleted. An update or a destroy that their protection has stopped goes on at once:"
	return prepareForResources(opv1.VerbUnprotect, confirmation, a.Resources), nil
}

// Forget takes resources out of the state, without deleting them.
type Forget struct{ Resources []string }

func (a *Forget) Describe() Description {
	help := resourcesHelp("Take resources out of the state, without deleting them")
	return describeStackOp(opv1.VerbForget, "Forget", help, resourcesParam(&a.Resources))
}

func (a *Forget) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	const confirmation = "Nothing will manage or delete these resources, and an update creates them again if the program still has them:"
	return prepareForResources(opv1.VerbForget, confirmation, a.Resources), nil
}

// Rename gives a resource another name in the state.
type Rename struct{ Resource, NewName string }

func (a *Rename) Describe() Description {
	help := resourcesHelp("Give a resource another name in the state")
	help.Arguments = "STACK RESOURCE NAME"
	return describeStackOp(opv1.VerbRename, "Rename", help,
		Param{Name: "resource", Label: "Resource", Help: "a resource", Text: &a.Resource},
		Param{Name: "name", Label: "New name", Help: "its new name", Text: &a.NewName},
	)
}

func (a *Rename) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	confirmation := fmt.Sprintf("This renames %s to %s in the state. Unless the program has the new name, the next update replaces it.",
		a.Resource, a.NewName)
	return &Prepared{
		Confirmation: view.Line(confirmation),
		write:        stackOpRequest{Verb: opv1.VerbRename, Resources: []string{a.Resource}, Name: a.NewName},
	}, nil
}

// Restore replaces the state with the copy that was saved before an edit.
type Restore struct {
	// Run is the name or the number of the run that made the edit.
	Run string
}

func (a *Restore) Describe() Description {
	help := Help{Arguments: "STACK RUN", Short: "Bring back the state as it was before an edit"}
	run := Param{Name: "run", Label: "The run of the edit", Help: "the run of an edit", Choices: ChoiceOfRuns, Text: &a.Run}
	return describeStackOp(opv1.VerbRestore, "Take an edit back", help, run)
}

func (a *Restore) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	return &Prepared{
		Confirmation: view.Line("This puts the state back as it was before the run " + a.Run + ". It changes no resource."),
		write:        stackOpRequest{Verb: opv1.VerbRestore, Run: a.Run},
	}, nil
}
