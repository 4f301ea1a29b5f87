package view

import (
	"fmt"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Feature is a line of a Stack's summary about an optional feature that the Stack has turned on, as in "Windows: closed
// until 2026-01-05T09:00:00Z".
type Feature struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

func featuresOf(stack *v1.Stack) []Feature {
	var rules []Feature
	add := func(name, text string) { rules = append(rules, Feature{Name: name, Text: Line(text)}) }
	spec := &stack.Spec
	if spec.RequiresApproval() {
		add("Approval", describeApproval(spec))
	}
	if len(spec.PolicyPacks) > 0 {
		add("Policies", strings.Join(spec.PolicyPacks, ", "))
	}
	if len(spec.PromoteAfter) > 0 {
		add("Promotion", describePromotion(stack))
	}
	if len(spec.Windows) > 0 {
		add("Windows", describeWindows(stack))
	}
	if spec.ExpireAfter.Value() > 0 {
		add("Expiry", describeExpiry(stack))
	}
	if names := prerequisitesThatRerun(spec); len(names) > 0 {
		add("Reruns", "when the outputs of "+strings.Join(names, " or ")+" change")
	}
	if number := stack.PullRequest(); number > 0 {
		add("Reports", fmt.Sprintf("to pull request %d", number))
	}
	return rules
}

func describeApproval(spec *v1.StackSpec) string {
	text := "each plan with changes waits for it"
	if spec.Approval == v1.ApprovalDestructive {
		text = "a plan that deletes, replaces, forgets or unprotects waits for it"
	}
	if spec.ApprovesOnMerge() {
		text += ", unless a merged pull request has shown that plan"
	}
	return text
}

func describeWindows(stack *v1.Stack) string {
	closed := stack.Status.Window
	switch {
	case closed == nil:
		return "no run waits for one"
	case closed.OpensAt == nil:
		return "closed, and none is in sight"
	}
	return "closed until " + Timestamp(closed.OpensAt.Time)
}

func describeExpiry(stack *v1.Stack) string {
	expiry := stack.Status.Expiry
	switch {
	case expiry == nil:
		return string(stack.Spec.ExpireAfter) + " after the next update"
	case expiry.Expired:
		return "has expired at " + Timestamp(expiry.At.Time)
	}
	return "at " + Timestamp(expiry.At.Time)
}

func prerequisitesThatRerun(spec *v1.StackSpec) []string {
	var names []string
	for _, prerequisite := range spec.Prerequisites {
		if prerequisite.RerunOnChange {
			names = append(names, prerequisite.Name)
		}
	}
	return names
}
