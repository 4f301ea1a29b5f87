package view

import v1 "github.com/stackjob/stackjob/apis/v1"

// Action is something that a person can do about a Stack. Its value is the CLI's command for it.
type Action string

// The first five actions only look. The others set an annotation or create a StackOperation, but for the last.
const (
	ActionStatus      Action = "status"
	ActionWait        Action = "wait"
	ActionLogs        Action = "logs"
	ActionDiff        Action = "diff"
	ActionOutputs     Action = "outputs"
	ActionApprove     Action = "approve"
	ActionRetry       Action = "retry"
	ActionResume      Action = "resume"
	ActionUnlock      Action = "unlock"
	ActionResolve     Action = "resolve"
	ActionAcceptState Action = "accept-state"
	ActionAbandon     Action = "abandon"
	ActionUnpin       Action = "unpin"
	ActionUnprotect   Action = "unprotect"
	ActionForget      Action = "forget"
	ActionRefresh     Action = "refresh"
	ActionOverride    Action = "override"
	ActionExtend      Action = "extend"
	ActionKubectl     Action = "kubectl"
)

// NextStep is an action with its arguments, and why a person would take it.
type NextStep struct {
	Action Action
	// Run is the run to look at, Plan the plan to approve and Input what to let through a window, where the action names one.
	Run, Plan, Input string
	// Holder is whose lock to remove, and Resources are the URNs to act on.
	Holder    string
	Resources []string
	// Stack is set if the step is about another Stack. Kubectl has the arguments of a step that takes that program.
	Stack   string
	Kubectl []string
	// Follow asks for a log that goes on until the run ends.
	Follow bool
	Why    string
}

// Args returns the words that follow the Stack's name on the step's command line.
func (n NextStep) Args() []string {
	switch {
	case n.Plan+n.Input != "":
		return []string{n.Plan + n.Input}
	case n.Run != "":
		return []string{n.Run}
	case n.Follow:
		return []string{"-f"}
	case n.Holder != "":
		return []string{"--holder", n.Holder}
	}
	return n.Resources
}

// NextSteps returns what a person may want to do about a Stack, the likeliest first.
func NextSteps(stack *v1.Stack) []NextStep {
	var steps []NextStep
	if stack.Annotations[v1.AnnotationSuspend] == "true" {
		steps = append(steps, NextStep{Action: ActionResume, Why: "let runs start again"})
	}
	if stack.Spec.Suspend {
		steps = append(steps, unsuspend("stack", stack.Name))
	}
	if stack.Pin() != "" {
		steps = append(steps, NextStep{Action: ActionUnpin, Why: "follow the source again"})
	}
	if plan := UnapprovedOperationPlan(stack); plan != nil {
		steps = append(steps, NextStep{Action: ActionDiff, Run: plan.Run, Why: "see the operation's plan"}, NextStep{Action: ActionApprove, Plan: plan.ID, Why: "carry it out"})
	}
	if closed := stack.Status.Window; closed != nil {
		steps = append(steps, NextStep{Action: ActionOverride, Input: closed.Input, Why: "start now, outside the windows"})
	}
	if TrueCondition(stack, v1.ConditionExpiring) != nil {
		steps = append(steps, NextStep{Action: ActionExtend, Why: "keep the resources for longer"})
	}
	wait := NextStep{Action: ActionWait, Why: "follow it to the end"}
	switch PhaseOf(stack) {
	case PhaseAwaitingApproval:
		if plan := stack.Status.PendingPlan; plan != nil {
			steps = append(steps, NextStep{Action: ActionDiff, Why: "see the plan"}, NextStep{Action: ActionApprove, Plan: plan.ID, Why: "carry it out"})
		}
	case PhaseFailed, PhaseStalled:
		steps = append(steps, waysOut(stack)...)
		if stack.Deleting() {
			steps = append(steps, NextStep{Action: ActionAbandon, Why: "give up, and leave the resources"})
		}
	case PhaseRunning:
		steps = append(append(steps, waysOut(stack)...), wait, NextStep{Action: ActionLogs, Follow: true, Why: "see Pulumi's output"})
	case PhaseWaiting:
		steps = append(append(steps, waysOut(stack)...), wait)
	case PhaseExpired:
		steps = append(steps, NextStep{Action: ActionRetry, Why: "bring the resources back"})
	case PhaseUnseen:
		steps = append(steps, wait)
	case PhaseReady:
		steps = append(steps, stepsAtRest(stack)...)
	}
	return steps
}

func stepsAtRest(stack *v1.Stack) (steps []NextStep) {
	if stale := TrueCondition(stack, v1.ConditionOutputsStale); stale != nil && stale.Reason != v1.ReasonOutputsTooLarge {
		steps = append(steps, NextStep{Action: ActionRetry, Why: "write the outputs again"})
	}
	if check := stack.Status.LastDriftCheck; check != nil && TrueCondition(stack, v1.ConditionDrifted) != nil {
		return append(steps, NextStep{Action: ActionDiff, Run: check.Name, Why: "see what has drifted"},
			NextStep{Action: ActionRefresh, Why: "take that into the state, so that the next update undoes it"})
	}
	if len(stack.Status.Outputs) > 0 {
		steps = append(steps, NextStep{Action: ActionOutputs, Why: "see the outputs"})
	}
	return steps
}

// UnapprovedOperationPlan returns the plan of a StackOperation, if it waits for approval.
func UnapprovedOperationPlan(stack *v1.Stack) *v1.Plan {
	if plan := stack.Status.OperationPlan(); stack.AwaitsApproval(plan) {
		return plan
	}
	return nil
}
