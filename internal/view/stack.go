// Package view is the read side: pure functions that turn API objects into what people are shown, such as a Stack's phase,
// its runs and their changes. It fetches nothing and prints nothing. The CLI prints these types for -o json,
// so the names in their JSON tags must not change.
package view

import (
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

// Stack is the summary of a Stack that people are shown. The fields that come from the status are copied unchanged,
// and a Pulumi program can influence their text. So that text must pass through Line or Paragraph before it is shown.
type Stack struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Situation
	Deleting          bool                  `json:"deleting"`
	Suspended         bool                  `json:"suspended"`
	Pin               string                `json:"pin,omitempty"`
	Drifted           bool                  `json:"drifted"`
	Settled           *v1.Settled           `json:"settled,omitempty"`
	CurrentUpdate     *v1.CurrentUpdate     `json:"currentUpdate,omitempty"`
	LastUpdate        *v1.LastUpdate        `json:"lastUpdate,omitempty"`
	PendingPlan       *v1.Plan              `json:"pendingPlan,omitempty"`
	PendingOperations []v1.PendingOperation `json:"pendingOperations,omitempty"`
	Operation         *v1.OperationRecord   `json:"operation,omitempty"`
	Features          []Feature             `json:"rules,omitempty"`
	// Drift is the message of the last drift check. It is also set if that check found no drift.
	Drift    string   `json:"-"`
	Warnings []string `json:"-"`
	// Holdup is set if the Stack's conditions say that its run is getting nowhere.
	Holdup *Holdup `json:"-"`
}

// warningConditions lists the conditions that are shown as warnings while they are true.
var warningConditions = []string{
	v1.ConditionSourceUnavailable, v1.ConditionOutputsStale, v1.ConditionExportsFailing, v1.ConditionWillAbandon, v1.ConditionPinned,
	v1.ConditionExpiring, v1.ConditionForgeFailing, v1.ConditionNotifyFailing, v1.ConditionCleanupFailing,
	v1.ConditionCopiesKept, v1.ConditionPruneOrderUnsafe,
}

// StackOf returns the summary of a Stack.
func StackOf(stack *v1.Stack) Stack {
	s := Stack{
		Namespace:         stack.Namespace,
		Name:              stack.Name,
		Situation:         SituationOf(stack),
		Deleting:          stack.Deleting(),
		Suspended:         stack.Suspended(),
		Pin:               stack.Pin(),
		Drifted:           TrueCondition(stack, v1.ConditionDrifted) != nil,
		Settled:           stack.CurrentSettled(),
		CurrentUpdate:     stack.Status.CurrentUpdate,
		LastUpdate:        stack.Status.LastUpdate,
		PendingPlan:       stack.Status.PendingPlan,
		PendingOperations: stack.Status.PendingOperations,
		Operation:         stack.Status.Operation,
		Features:          featuresOf(stack),
		Holdup:            HoldupIn(stack.Status.Conditions),
	}
	if drift := meta.FindStatusCondition(stack.Status.Conditions, v1.ConditionDrifted); drift != nil {
		s.Drift = Paragraph(drift.Message)
	}
	for _, conditionType := range warningConditions {
		if c := TrueCondition(stack, conditionType); c != nil {
			s.Warnings = append(s.Warnings, Paragraph(conditionType+": "+c.Message))
		}
	}
	return s
}

// Standing is the Stack's phase, unless that would say "running" of a run that is held up.
func (s Stack) Standing() string {
	if s.Phase == PhaseRunning && s.Holdup != nil {
		return string(s.Holdup.Kind)
	}
	return string(s.Phase)
}

// Tags returns the words that are shown beside the phase, such as "pinned" in "ready, pinned".
func (s Stack) Tags() []string {
	var tags []string
	if s.Deleting {
		tags = append(tags, "deleting")
	}
	if s.Suspended && s.Phase != PhaseSuspended {
		tags = append(tags, "suspended")
	}
	if s.Pin != "" {
		tags = append(tags, "pinned")
	}
	if s.Drifted {
		tags = append(tags, "drifted")
	}
	return tags
}

// Phase says in one word what a Stack is doing. PhaseFailed means that the Stack's current input has failed for good, and is not retried.
// PhaseStalled is for any other Stack whose condition Stalled is true, unless its plan was rejected. A Stack that waits for a retry, a
// prerequisite or a window is in PhaseWaiting.
type Phase string

const (
	// PhaseUnseen means that the status is out of date. The operator has not yet acted on a change of the spec or of the request
	// annotation, or on a person's decision such as an approval.
	PhaseUnseen           Phase = "pending"
	PhaseRunning          Phase = "running"
	PhaseWaiting          Phase = "waiting"
	PhaseSuspended        Phase = "suspended"
	PhaseAwaitingApproval Phase = "awaiting-approval"
	PhaseRejected         Phase = "rejected"
	PhaseStalled          Phase = "stalled"
	PhaseFailed           Phase = "failed"
	PhaseReady            Phase = "ready"
	PhaseExpired          Phase = "expired"
)

// Situation is a Stack's phase, with the reason and the message of the condition that explains the phase.
type Situation struct {
	Phase   Phase  `json:"phase"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// SituationOf says what a Stack is doing, and why.
func SituationOf(stack *v1.Stack) Situation {
	s := Situation{Phase: PhaseOf(stack)}
	if s.Phase == PhaseUnseen {
		s.Message = "The operator has not acted on the latest change yet."
		return s
	}
	// A Stack that has deployed an earlier commit stays Ready while a newer one waits.
	if s.Phase == PhaseReady && holdsCommitBack(stack) {
		s.Reason, s.Message = v1.ReasonAwaitingPromotion, DescribeWaitingCommit(stack)
		return s
	}
	for _, conditionType := range []string{v1.ConditionStalled, v1.ConditionReconciling, v1.ConditionReady} {
		if c := TrueCondition(stack, conditionType); c != nil {
			s.Reason, s.Message = Line(c.Reason), Paragraph(c.Message)
			break
		}
	}
	return s
}

// PhaseOf works out a Stack's phase from its status and its annotations.
func PhaseOf(stack *v1.Stack) Phase {
	if decide.Answered(stack) {
		return PhaseUnseen
	}
	if settled := stack.CurrentSettled(); settled != nil {
		switch {
		case settled.Outcome == v1.OutcomeFailed:
			return PhaseFailed
		case settled.Outcome == v1.OutcomeExpired && !stack.Deleting():
			return PhaseExpired
		case settled.Outcome == v1.OutcomeAwaitingApproval:
			return PhaseAwaitingApproval
		case settled.Outcome == v1.OutcomeRejected:
			return PhaseRejected
		case (settled.Outcome == v1.OutcomeSucceeded || settled.Outcome == v1.OutcomePinned) && !stack.Deleting():
			return PhaseReady
		}
	}
	switch {
	case stack.Unobserved():
		return PhaseUnseen
	case TrueCondition(stack, v1.ConditionStalled) != nil:
		return PhaseStalled
	case stack.Status.CurrentUpdate != nil:
		return PhaseRunning
	case stack.Suspended():
		return PhaseSuspended
	}
	return PhaseWaiting
}
