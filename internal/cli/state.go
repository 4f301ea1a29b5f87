package cli

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// phase is where a Stack stands, in a word.
type phase string

const (
	// phaseUnseen is a Stack whose status says nothing yet about its latest change.
	phaseUnseen           phase = "pending"
	phaseRunning          phase = "running"
	phaseWaiting          phase = "waiting"
	phaseSuspended        phase = "suspended"
	phaseAwaitingApproval phase = "awaiting-approval"
	phaseStalled          phase = "stalled"
	phaseFailed           phase = "failed"
	phaseReady            phase = "ready"
)

// state is a phase, and the operator's explanation of it.
type state struct {
	Phase   phase  `json:"phase"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

func stateOf(stack *v1.Stack) state {
	s := state{Phase: phaseOf(stack)}
	if s.Phase == phaseUnseen {
		s.Message = "The operator has not acted on the latest change yet."
		return s
	}
	for _, kind := range []string{v1.ConditionStalled, v1.ConditionReconciling, v1.ConditionReady} {
		if c := holds(stack, kind); c != nil {
			s.Reason, s.Message = line(c.Reason), paragraph(c.Message)
			break
		}
	}
	return s
}

func phaseOf(stack *v1.Stack) phase {
	if answered(stack) {
		return phaseUnseen
	}
	if settled := stack.Verdict(); settled != nil {
		switch {
		case settled.Outcome == v1.OutcomeFailed:
			return phaseFailed
		case settled.Outcome == v1.OutcomeAwaitingApproval:
			return phaseAwaitingApproval
		case settled.Outcome == v1.OutcomeSucceeded && !stack.Deleting():
			return phaseReady
		}
	}
	switch {
	case stack.Status.ObservedGeneration != stack.Generation || stack.Status.ObservedReconcileRequest != stack.Request():
		return phaseUnseen
	case holds(stack, v1.ConditionStalled) != nil:
		return phaseStalled
	case stack.Status.CurrentUpdate != nil:
		return phaseRunning
	case stack.Suspended():
		return phaseSuspended
	}
	return phaseWaiting
}

// answered reports whether the status still asks a question that an annotation has answered.
// Annotations do not change the generation, so nothing else shows that such a status is stale.
func answered(stack *v1.Stack) bool {
	status, reconciling := &stack.Status, holds(stack, v1.ConditionReconciling)
	switch {
	case reconciling != nil && reconciling.Reason == v1.ReasonSuspended && !stack.Suspended():
		return true
	case stack.Deleting() && stack.Abandoned():
		return true
	case status.Settled != nil && status.Settled.Outcome == v1.OutcomeAwaitingApproval:
		return approved(stack)
	case stalledBy(stack, v1.ReasonRunLost):
		return status.CurrentUpdate != nil && stack.Annotations[v1.AnnotationUnlock] == status.CurrentUpdate.Name
	case stalledBy(stack, v1.ReasonPendingOperations):
		resolution, err := stack.Resolution()
		tried := resolution != nil && status.Sequence > v1.RunSequence(resolution.Run)
		return err == nil && resolution != nil && !tried
	}
	return false
}

// destroyKeepsFailing reports the one failure that never settles, since it is retried without end.
func destroyKeepsFailing(stack *v1.Stack) bool {
	last := stack.Status.LastUpdate
	return stack.Deleting() && last != nil && last.State == v1.OutcomeFailed && stalledBy(stack, last.Reason)
}

func approved(stack *v1.Stack) bool {
	plan := stack.Status.PendingPlan
	return plan != nil && stack.Annotations[v1.AnnotationApprove] == plan.ID
}

// holds returns a condition if it is true.
func holds(stack *v1.Stack, kind string) *metav1.Condition {
	if c := meta.FindStatusCondition(stack.Status.Conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
		return c
	}
	return nil
}

func stalledBy(stack *v1.Stack, reason string) bool {
	c := holds(stack, v1.ConditionStalled)
	return c != nil && c.Reason == reason
}
