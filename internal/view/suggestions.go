package view

import (
	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Verb is the name of a command of the CLI. Not every command has a constant here.
type Verb string

// These verbs only read.
const (
	VerbStatus  Verb = "status"
	VerbWait    Verb = "wait"
	VerbLogs    Verb = "logs"
	VerbHistory Verb = "history"
	VerbDiff    Verb = "diff"
	VerbOutputs Verb = "outputs"
)

// These verbs change something, and the package actions carries them out.
const (
	VerbApprove     Verb = "approve"
	VerbReject      Verb = "reject"
	VerbRetry       Verb = "retry"
	VerbCancel      Verb = "cancel"
	VerbSuspend     Verb = "suspend"
	VerbResume      Verb = "resume"
	VerbUnlock      Verb = "unlock"
	VerbResolve     Verb = "resolve"
	VerbAcceptState Verb = "accept-state"
	VerbAbandon     Verb = "abandon"
	VerbUnpin       Verb = "unpin"
	VerbOverride    Verb = "override"
	VerbPromote     Verb = "promote"
	VerbExtend      Verb = "extend"
	VerbWithdraw    Verb = "withdraw"
	VerbUnprotect        = Verb(opv1.VerbUnprotect)
	VerbForget           = Verb(opv1.VerbForget)
	VerbRefresh          = Verb(opv1.VerbRefresh)
	VerbRestore          = Verb(opv1.VerbRestore)
)

// VerbKubectl is the verb of a Suggestion that is a kubectl command, and not a command of stackjob's CLI.
const VerbKubectl Verb = "kubectl"

// Suggestion is something that a person may want to do next. The CLI prints it as a command, and the page offers a button or a link.
type Suggestion struct {
	Verb Verb
	// Why says what the person achieves, in the imperative, as in "see the plan".
	Why string
	// Stack is set only if the suggestion is about another Stack, such as a prerequisite.
	Stack string

	// At most one of the following fields is set. They are the verb's arguments.

	// Run names the run whose log or changes to show, or whose edit of the state to take back.
	Run string
	// Plan is the id of the plan to approve.
	Plan string
	// OverrideValue is the value of status.window.input, which identifies the run that is to start outside the Stack's windows.
	OverrideValue string
	// Commit is the commit to promote.
	Commit string
	// Holder says whose lock to remove.
	Holder string
	// Resources has the URNs to act on.
	Resources []string
	// Follow adds -f to `stackjob logs`, so that it prints until the run ends.
	Follow bool
	// Kubectl has the arguments of kubectl, if the verb is VerbKubectl.
	Kubectl []string
}

// Args returns the words that follow the Stack's name on the CLI's command line.
func (s Suggestion) Args() []string {
	switch {
	case s.Plan != "":
		return []string{s.Plan}
	case s.OverrideValue != "":
		return []string{s.OverrideValue}
	case s.Commit != "":
		return []string{s.Commit}
	case s.Run != "":
		return []string{s.Run}
	case s.Follow:
		return []string{"-f"}
	case s.Holder != "":
		return []string{"--holder", s.Holder}
	}
	return s.Resources
}

// Suggestions returns what a person may want to do about a Stack, the likeliest first.
func Suggestions(stack *v1.Stack) []Suggestion {
	return append(suggestionsInAnyPhase(stack), suggestionsForPhase(stack)...)
}

func suggestionsInAnyPhase(stack *v1.Stack) []Suggestion {
	var suggestions []Suggestion
	if FailedAnswer(stack) != nil {
		suggestions = append(suggestions, Suggestion{Verb: VerbResolve, Why: "correct the answer about the pending creates"})
	}
	if stack.Annotations[v1.AnnotationSuspend] == "true" {
		suggestions = append(suggestions, Suggestion{Verb: VerbResume, Why: "let runs start again"})
	}
	if stack.Spec.Suspend {
		suggestions = append(suggestions, unsuspend("stack", stack.Name))
	}
	if stack.Pin() != "" {
		suggestions = append(suggestions, Suggestion{Verb: VerbUnpin, Why: "follow the source again"})
	}
	if plan := UnapprovedStackOpPlan(stack); plan != nil {
		suggestions = append(suggestions,
			Suggestion{Verb: VerbDiff, Run: plan.Run, Why: "see the operation's plan"},
			Suggestion{Verb: VerbApprove, Plan: plan.ID, Why: "carry it out"})
	}
	if closed := stack.Status.Window; closed != nil {
		override := Suggestion{Verb: VerbOverride, OverrideValue: closed.Input, Why: "start now, outside the windows"}
		suggestions = append(suggestions, override)
	}
	if commit := WaitingCommit(stack); holdsCommitBack(stack) && stack.Annotations[v1.AnnotationPromote] != commit {
		suggestions = append(suggestions, Suggestion{Verb: VerbPromote, Commit: commit, Why: "let the commit through without its gates"})
	}
	if TrueCondition(stack, v1.ConditionExpiring) != nil {
		suggestions = append(suggestions, Suggestion{Verb: VerbExtend, Why: "keep the resources for longer"})
	}
	return suggestions
}

func suggestionsForPhase(stack *v1.Stack) []Suggestion {
	wait := Suggestion{Verb: VerbWait, Why: "follow it to the end"}
	switch PhaseOf(stack) {
	case PhaseAwaitingApproval:
		if plan := stack.Status.PendingPlan; plan != nil {
			return []Suggestion{{Verb: VerbDiff, Why: "see the plan"}, {Verb: VerbApprove, Plan: plan.ID, Why: "carry it out"}}
		}
	case PhaseFailed, PhaseStalled, PhaseRejected:
		if stack.Deleting() {
			return append(waysOut(stack), Suggestion{Verb: VerbAbandon, Why: "give up, and leave the resources"})
		}
		return waysOut(stack)
	case PhaseRunning:
		return append(waysOut(stack), wait, Suggestion{Verb: VerbLogs, Follow: true, Why: "see Pulumi's output"})
	case PhaseWaiting:
		return append(waysOut(stack), wait)
	case PhaseExpired:
		return []Suggestion{{Verb: VerbRetry, Why: "bring the resources back"}}
	case PhaseUnseen:
		return []Suggestion{wait}
	case PhaseReady:
		if holdsCommitBack(stack) {
			return append(lookAtGates(stack), suggestionsWhenReady(stack)...)
		}
		return suggestionsWhenReady(stack)
	}
	return nil
}

func suggestionsWhenReady(stack *v1.Stack) []Suggestion {
	var suggestions []Suggestion
	if stale := TrueCondition(stack, v1.ConditionOutputsStale); stale != nil && stale.Reason != v1.ReasonOutputsTooLarge {
		suggestions = append(suggestions, Suggestion{Verb: VerbRetry, Why: "write the outputs again"})
	}
	if failing := TrueCondition(stack, v1.ConditionExportsFailing); failing != nil {
		suggestions = append(suggestions, exportRemedies(stack, failing.Reason)...)
	}
	if drift := driftRemedies(stack); drift != nil {
		return append(suggestions, drift...)
	}
	if len(stack.Status.Outputs) > 0 {
		suggestions = append(suggestions, Suggestion{Verb: VerbOutputs, Why: "see the outputs"})
	}
	return suggestions
}
