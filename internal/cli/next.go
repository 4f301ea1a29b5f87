package cli

import (
	"regexp"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// suggestion is a command to type next.
type suggestion struct {
	Command string `json:"command"`
	Purpose string `json:"purpose"`
}

// suggester writes commands that can be pasted into a shell as they are.
type suggester struct {
	program, stack string
	flags          []string
}

func (s suggester) command(verb string, args ...string) string {
	return s.program + " " + shellWords(slices.Concat([]string{verb, s.stack}, args, s.flags))
}

func (s suggester) to(purpose, verb string, args ...string) suggestion {
	return suggestion{Command: s.command(verb, args...), Purpose: purpose}
}

var safeInShell = regexp.MustCompile(`^[-\w./:=@,+]+$`)

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = line(word); !safeInShell.MatchString(quoted[i]) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// next returns what a person may want to do about a Stack, the likeliest first.
func (s suggester) next(stack *v1.Stack) []suggestion {
	var steps []suggestion
	if stack.Annotations[v1.AnnotationSuspend] == "true" {
		steps = append(steps, s.to("let runs start again", "resume"))
	}
	switch phaseOf(stack) {
	case phaseAwaitingApproval:
		if plan := stack.Status.PendingPlan; plan != nil {
			steps = append(steps, s.to("see the plan", "diff"), s.to("carry it out", "approve", plan.ID))
		}
	case phaseFailed, phaseStalled:
		steps = append(steps, s.waysOut(stack)...)
	case phaseRunning:
		steps = append(steps, s.to("follow it to the end", "wait"), s.to("see Pulumi's output", "logs", "-f"))
	case phaseUnseen, phaseWaiting:
		steps = append(steps, s.to("follow it to the end", "wait"))
	case phaseReady:
		if check := stack.Status.LastDriftCheck; check != nil && holds(stack, v1.ConditionDrifted) != nil {
			steps = append(steps, s.to("see what has drifted", "diff", check.Name))
		} else if len(stack.Status.Outputs) > 0 {
			steps = append(steps, s.to("see the outputs", "outputs"))
		}
	case phaseSuspended:
	}
	return steps
}

func (s suggester) waysOut(stack *v1.Stack) []suggestion {
	var steps []suggestion
	settled, last := stack.Verdict(), stack.Status.LastUpdate
	switch {
	case stalledBy(stack, v1.ReasonRunLost):
		steps = append(steps, s.to("confirm that the lost pod is dead", "unlock"))
	case len(stack.Status.PendingCreates()) > 0:
		steps = append(steps, s.to("import or discard the pending creates", "resolve"))
	case settled != nil && settled.Run != "":
		steps = append(steps, s.to("see Pulumi's output", "logs", settled.Run), s.to("run it again", "retry"))
	case destroyKeepsFailing(stack):
		steps = append(steps, s.to("see Pulumi's output", "logs", last.Name), s.to("run it again", "retry"))
	}
	if stack.Deleting() {
		steps = append(steps, s.to("give up, and leave the resources", "abandon"))
	}
	return steps
}

func describeNext(steps []suggestion) string {
	if len(steps) == 0 {
		return ""
	}
	rows := make([][]string, len(steps))
	for i, step := range steps {
		rows[i] = []string{"  " + step.Command, "# " + step.Purpose}
	}
	return "\nNext:\n" + table(rows)
}
