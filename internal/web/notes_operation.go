package web

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// followStackOp adds the present state of its StackOperation to a note.
func (v *visit) followStackOp(n note) note {
	stackOp, err := v.readStackOp(n.stackOp)
	switch {
	case apierrors.IsNotFound(err):
		return n.followedBy(note{Text: "The operation has been withdrawn or removed since.", open: true})
	case err != nil:
		return n.followedBy(note{Text: "The page cannot see how the operation stands: " + view.Line(err.Error()), open: true})
	}
	return n.followedBy(noteAboutStackOp(stackOp))
}

// noteFromCluster is for a key that this server does not know, because it has restarted or another server got the form. If the form has
// created a StackOperation, that tells the result. Otherwise the note is empty.
func (v *visit) noteFromCluster(formKey string) note {
	if v.name == "" {
		return note{}
	}
	stackOp, err := v.readStackOp(stackOpNameFor(v.name, formKey))
	if err != nil {
		return note{}
	}
	return noteAboutStackOp(stackOp)
}

func (v *visit) readStackOp(name string) (*opv1.StackOperation, error) {
	stackOp := &opv1.StackOperation{}
	return stackOp, v.client.Get(v.ctx, client.ObjectKey{Namespace: v.namespace, Name: name}, stackOp)
}

func (n note) followedBy(later note) note {
	n.Text += "\n" + later.Text
	n.Warning = n.Warning || later.Warning
	n.open = later.open
	return n
}

func noteAboutStackOp(stackOp *opv1.StackOperation) note {
	var n note
	switch stackOp.Status.Outcome {
	case v1.OutcomeSucceeded:
		n = note{Text: "has succeeded"}
	case v1.OutcomeFailed:
		n = note{Text: "has failed", Warning: true}
	case v1.OutcomeRejected:
		n = note{Text: "was rejected", Warning: true}
	case v1.OutcomeAwaitingApproval:
		n = note{Text: "awaits approval", open: true}
	default:
		n = note{Text: "has not ended yet", open: true}
	}
	n.Text = "The operation “" + string(stackOp.Spec.Verb) + "” " + n.Text + "."
	if ready := meta.FindStatusCondition(stackOp.Status.Conditions, v1.ConditionReady); ready != nil {
		firstLine, _, _ := strings.Cut(ready.Message, "\n")
		n.Text += " " + view.Line(firstLine)
	}
	return n
}
