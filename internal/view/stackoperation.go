package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// StackOpPhase says in one word how a StackOperation stands. For one that has ended it is the outcome, such as "failed", and for one whose
// run is held up it is the HoldupKind.
type StackOpPhase string

const (
	// StackOpQueued waits for its turn: for the operator, a slot, the Stack's run in progress or an earlier StackOperation.
	StackOpQueued StackOpPhase = "queued"
	// StackOpWaiting has its turn, and waits for something else, such as a window or the source.
	StackOpWaiting          StackOpPhase = "waiting"
	StackOpAwaitingApproval              = StackOpPhase(v1.OutcomeAwaitingApproval)
	StackOpRunning          StackOpPhase = "running"
)

// StackOp is the summary of a StackOperation that people are shown.
type StackOp struct {
	Name string
	Verb opv1.Verb
	// Subject says what the verb is applied to, such as the names of resources.
	Subject     string
	RequestedBy string
	Created     time.Time
	Phase       StackOpPhase
	Ended       bool
	Message     string
	// Run names its latest run, if it has had one.
	Run string
}

// Waits reports whether the StackOperation has neither ended nor a run in progress, so that it can be withdrawn.
func (o StackOp) Waits() bool {
	return o.Phase == StackOpQueued || o.Phase == StackOpWaiting || o.Phase == StackOpAwaitingApproval
}

// StackOpOf returns the summary of one of the Stack's StackOperations. The operator writes the Stack's status first, so that is believed
// where the two differ.
func StackOpOf(stack *v1.Stack, stackOp *opv1.StackOperation) StackOp {
	o := StackOp{
		Name: stackOp.Name, Verb: stackOp.Spec.Verb, Subject: subjectOf(stackOp.Spec), RequestedBy: Line(stackOp.Spec.RequestedBy),
		Created: stackOp.CreationTimestamp.Time, Run: stackOp.Status.Run,
		Message: "The operator has not taken it up yet.",
	}
	reason := v1.ReasonQueued
	if ready := meta.FindStatusCondition(stackOp.Status.Conditions, v1.ConditionReady); ready != nil {
		reason, o.Message = ready.Reason, Paragraph(ready.Message)
	}
	record, current := stack.Status.Operation, stack.Status.CurrentUpdate
	isCurrent := record != nil && record.Name == stackOp.Name && record.UID == stackOp.UID
	_, isLabelledFinished := stackOp.Labels[opv1.LabelFinished]
	switch {
	case stackOp.Status.Finished():
		o.Phase, o.Ended = StackOpPhase(stackOp.Status.Outcome), true
	case isLabelledFinished:
		o.Phase, o.Ended, o.Message = "finished", true, "Its outcome is not known, since it was restored without its status."
	case isCurrent && record.Outcome != "":
		o.Phase, o.Ended, o.Message, o.Run = StackOpPhase(record.Outcome), true, Paragraph(record.Message), record.Run
	case isCurrent && current != nil && current.Name == record.Run:
		o.Phase, o.Run = StackOpRunning, record.Run
		if holdup := HoldupIn(stackOp.Status.Conditions); holdup != nil {
			o.Phase = StackOpPhase(holdup.Kind)
		}
	case stackOp.Status.Outcome == v1.OutcomeAwaitingApproval:
		o.Phase = StackOpAwaitingApproval
	case reason == v1.ReasonQueued:
		o.Phase = StackOpQueued
	default:
		o.Phase = StackOpWaiting
	}
	return o
}

// StackOpsOf returns the summaries of the Stack's StackOperations, newest first.
func StackOpsOf(stack *v1.Stack, stackOps []opv1.StackOperation) []StackOp {
	var summaries []StackOp
	for i := range stackOps {
		summaries = append(summaries, StackOpOf(stack, &stackOps[i]))
	}
	slices.SortFunc(summaries, func(a, b StackOp) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Name, a.Name)) })
	return summaries
}

func subjectOf(spec opv1.Spec) string {
	const maxBytes = 200
	subject := cmp.Or(resourceNames(spec.Resources), spec.Name, spec.Run, spec.Holder)
	switch {
	case len(spec.Exclude) > 0:
		subject = "all but " + resourceNames(spec.Exclude)
	case spec.Verb == opv1.VerbRename:
		subject += " to " + spec.Name
	}
	return protocol.Line(subject, maxBytes)
}

func resourceNames(resources []string) string {
	var names []string
	for _, resource := range resources {
		_, name := protocol.SplitURN(resource)
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
