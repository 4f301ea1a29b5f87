package actions

import (
	"context"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// Unlock confirms that the pod of a lost run is dead, so that the operator may remove that pod's lock from the state. A run is lost if its
// pod has vanished, as with a failed node, and nothing proves that Pulumi has stopped.
type Unlock struct{}

func (*Unlock) Describe() Description {
	return Description{
		Verb:  view.VerbUnlock,
		Label: "Confirm that the lost pod is dead",
		Help: Help{
			Arguments: "STACK [--holder HOLDER]",
			Short:     "Confirm that a lost run, or whoever else holds the lock, is dead",
			Long: `Answer a Stack that is stalled with RunLost: its pod vanished, and nothing proves that
Pulumi has stopped. Once you confirm that it has, the operator removes that pod's lock
and goes on. Anyone else's lock is removed only with --holder, and only if they still hold it.`,
		},
		MayAsk: true, CanWait: true,
	}
}

func (*Unlock) prepare(_ context.Context, _ *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	lost := stack.Status.CurrentUpdate
	if lost == nil || !view.StalledBy(stack, v1.ReasonRunLost) {
		refusal := notApplicable("the Stack %s has no lost run, and anyone else's lock needs --holder", stack.Name)
		refusal.Param = "holder"
		otherButton := (&UnlockHolder{}).Describe().Label
		return nil, refusal.inForms("the Stack %s has no lost run, and anyone else's lock needs the button “%s”", stack.Name, otherButton).
			suggestStatus()
	}
	message := view.Line("Confirmed that the run " + lost.Name + " is dead.")
	return &Prepared{
		Confirmation: "You assert that " + view.Line(describePod(lost)) + " is dead.\n" +
			"Its lock will be removed. If it is still running, two updates will write to one\n" +
			"state, which can corrupt it and duplicate resources.",
		write: answer{annotation: v1.AnnotationUnlock, value: lost.Name, message: message},
	}, nil
}

func describePod(run *v1.CurrentUpdate) string {
	claim := run.Claim
	switch {
	case claim == nil || claim.Pod == "":
		return "the pod of the run " + run.Name
	case claim.Node == "":
		return "the pod " + claim.Pod
	}
	return "the pod " + claim.Pod + " on the node " + claim.Node
}

// UnlockHolder removes a lock on Pulumi's state that was left by someone other than the Stack's runs, for example by Pulumi on a laptop.
type UnlockHolder struct {
	// Holder is the user@host that holds the lock.
	Holder string
}

func (a *UnlockHolder) Describe() Description {
	return Description{
		Verb:    view.VerbUnlock,
		Variant: "holder",
		Effect:  CreatesStackOperation,
		Label:   "Remove someone's lock",
		Params: []Param{{
			Name: "holder", Label: "Its holder, as user@host", Text: &a.Holder,
			IsFlag: true, Help: "the `user@host` that the error UpdateConflict names",
		}},
		MayAsk: true, CanWait: true,
	}
}

func (a *UnlockHolder) prepare(context.Context, *cluster.Client, *v1.Stack) (*Prepared, error) {
	return &Prepared{
		Confirmation: "You assert that Pulumi no longer runs for " + view.Line(a.Holder) + ".\n" +
			"If it does, two operations write to the state at once, and resources may be lost.",
		write: stackOpRequest{Verb: opv1.VerbUnlock, Holder: a.Holder},
	}, nil
}
