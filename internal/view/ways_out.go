package view

import v1 "github.com/stackjob/stackjob/apis/v1"

// specEdits maps each reason that an edit of the spec can fix to advice on what to edit.
var specEdits = map[string]string{
	v1.ReasonSpecInvalid:       "correct the spec, unless you create what it lacks",
	v1.ReasonPrerequisiteCycle: "take a link out of spec.prerequisites",
	v1.ReasonSourceUnavailable: "correct the source, if the spec has it wrong",
	v1.ReasonHostKeyUnknown:    "add the host's key to knownHosts, once you have checked its fingerprint",
	v1.ReasonPodCannotStart:    "correct the pod, which replaces the run",
	v1.ReasonWorkspaceFailed:   "correct the spec, if the cause is there",
	v1.ReasonVersionTooLow:     "name a newer image",
	v1.ReasonDestroyIncomplete: "clear updateTemplate.spec.target, if it is set",
	v1.ReasonKilled:            "raise the memory limit",
	v1.ReasonTimedOut:          "raise spec.timeout",
	v1.ReasonGraceExceeded:     "raise spec.terminationGracePeriodSeconds",
}

// waysOut suggests what to do about whatever holds a Stack up: a failed run, a rejected plan, a stall, or something that the Stack or its
// run waits for. It returns nil if it has no advice.
func waysOut(stack *v1.Stack) []Suggestion {
	reason := SituationOf(stack).Reason
	switch {
	case reason == v1.ReasonRejected:
		return []Suggestion{{Verb: VerbDiff, Why: "see the rejected plan"}, {Verb: VerbRetry, Why: "make a new plan"}}
	case reason == v1.ReasonRunLost:
		return []Suggestion{{Verb: VerbUnlock, Why: "confirm that the lost pod is dead"}}
	case reason == v1.ReasonStateMissing:
		return []Suggestion{
			{Verb: VerbRetry, Why: "look again, once the state is back"},
			{Verb: VerbAcceptState, Why: "confirm that it is really gone or replaced"},
		}
	case FailedAnswer(stack) != nil: // In any phase, the first suggestion is to correct the answer.
		return afterFailure(stack.Status.LastUpdate.Name)
	case asksAboutCreates(stack):
		return []Suggestion{{Verb: VerbResolve, Why: "import or discard the pending creates"}}
	case isCausedByLastRun(stack, reason):
		last := stack.Status.LastUpdate
		return append(remedies(stack, last.Reason), afterFailure(last.Name)...)
	}
	if settled := stack.CurrentSettled(); settled != nil && settled.Outcome == v1.OutcomeFailed && settled.Run != "" {
		return afterFailure(settled.Run)
	}
	return remedies(stack, reason)
}

// isCausedByLastRun reports whether the Stack has this reason because its last run has failed.
func isCausedByLastRun(stack *v1.Stack, reason string) bool {
	last := stack.Status.LastUpdate
	if last == nil || last.State != v1.OutcomeFailed {
		return false
	}
	return reason == last.Reason || reason == v1.ReasonRetrying || reason == v1.ReasonPreviewFailed
}

func afterFailure(run string) []Suggestion {
	return []Suggestion{{Verb: VerbLogs, Run: run, Why: "see Pulumi's output"}, {Verb: VerbRetry, Why: "run it again"}}
}

// remedies suggests how to fix the problem that a condition's reason names, or at least how to learn more about it.
func remedies(stack *v1.Stack, reason string) []Suggestion {
	last := stack.Status.LastUpdate
	// The blockers of a failed run are the URNs of protected resources, or the holders of a lock.
	var blockers []string
	if last != nil {
		blockers = last.Blockers
	}
	switch {
	case specEdits[reason] != "":
		return []Suggestion{Kubectl(specEdits[reason], "edit", "stack", stack.Name)}
	case reason == v1.ReasonProtectedResource && len(blockers) > 0:
		return []Suggestion{
			{Verb: VerbUnprotect, Resources: blockers, Why: "let it be deleted"},
			{Verb: VerbForget, Resources: blockers, Why: "leave it as it is, unmanaged"},
		}
	case reason == v1.ReasonUpdateConflict && len(blockers) > 0:
		return []Suggestion{{Verb: VerbUnlock, Holder: blockers[0], Why: "remove the lock, if its holder is dead"}}
	case reason == v1.ReasonPolicyViolation && last != nil:
		return []Suggestion{{Verb: VerbDiff, Run: last.Name, Why: "see which resource breaks which rule, and mend the program"}}
	case reason == v1.ReasonRefreshChanges:
		return []Suggestion{{Verb: VerbRefresh, Why: "take the drift into the state, so that the next update undoes it"}}
	case reason == v1.ReasonJobSuspended && stack.Status.CurrentUpdate != nil:
		return []Suggestion{unsuspend("job", stack.Status.CurrentUpdate.Name)}
	case reason == v1.ReasonRepeatedlyStopped, reason == v1.ReasonRequestFailed:
		return []Suggestion{Kubectl("see what has happened", "events", "--types=Warning")}
	case reason == v1.ReasonWaitingForSource && stack.Spec.FluxSource != nil:
		source := stack.Spec.FluxSource.SourceRef
		return []Suggestion{Kubectl("see what the source says", "describe", source.Kind, source.Name)}
	case reason == v1.ReasonPrerequisite:
		return lookAtPrerequisites(stack)
	case reason == v1.ReasonAwaitingPromotion:
		return lookAtGates(stack)
	}
	return nil
}

// driftRemedies returns nil unless the last check has found drift.
func driftRemedies(stack *v1.Stack) []Suggestion {
	check, drifted := stack.Status.LastDriftCheck, TrueCondition(stack, v1.ConditionDrifted)
	if check == nil || drifted == nil {
		return nil
	}
	remedy := Suggestion{Verb: VerbRefresh, Why: "take that into the state, so that the next update undoes it"}
	if drifted.Reason == v1.ReasonDriftReturns {
		remedy = Suggestion{Verb: VerbRetry, Why: "let repairs begin again, once nothing else changes the resource"}
	}
	return []Suggestion{{Verb: VerbDiff, Run: check.Name, Why: "see what has drifted"}, remedy}
}

// exportRemedies suggests how to fix the problem that the reason of the condition ExportsFailing names.
func exportRemedies(stack *v1.Stack, reason string) []Suggestion {
	edit := func(why string) Suggestion { return Kubectl(why, "edit", "stack", stack.Name) }
	switch reason {
	case v1.ReasonOutputMissing:
		return []Suggestion{
			edit("name an output that exists in spec.exports"),
			{Verb: VerbRetry, Why: "write the outputs again, if their Secret was lost"},
		}
	case v1.ReasonSecretOutput:
		return []Suggestion{edit("export the secret output to a Secret")}
	case v1.ReasonNameTaken:
		return []Suggestion{edit("give the export another name, unless you remove the object")}
	}
	return remedies(stack, reason)
}

func lookAtPrerequisites(stack *v1.Stack) []Suggestion {
	var suggestions []Suggestion
	for _, prerequisite := range stack.Spec.Prerequisites {
		suggestions = append(suggestions, Suggestion{Verb: VerbStatus, Stack: prerequisite.Name, Why: "see how the prerequisite stands"})
	}
	return suggestions
}

// Kubectl returns the suggestion to run kubectl with these arguments.
func Kubectl(why string, args ...string) Suggestion {
	return Suggestion{Verb: VerbKubectl, Kubectl: args, Why: why}
}

func unsuspend(kind, name string) Suggestion {
	return Kubectl("let it go on", "patch", kind, name, "--type=merge", "-p", `{"spec":{"suspend":false}}`)
}
