package view

import (
	"fmt"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Rule says how one of the rules that a Stack asks for stands.
type Rule struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// RulesOf has an entry for each rule that the Stack asks for.
func RulesOf(stack *v1.Stack) (rules []Rule) {
	spec, status := &stack.Spec, &stack.Status
	add := func(applies bool, name, text string) {
		if applies {
			rules = append(rules, Rule{name, Line(text)})
		}
	}
	approval := "each plan with changes waits for it"
	if spec.Approval == v1.ApprovalDestructive {
		approval = "a plan that deletes, replaces, forgets or unprotects waits for it"
	}
	if spec.ApprovesOnMerge() {
		approval += ", unless a merged pull request has shown that plan"
	}
	add(spec.Approves(), "Approval", approval)
	add(len(spec.PolicyPacks) > 0, "Policies", strings.Join(spec.PolicyPacks, ", "))

	windows := "no run waits for one"
	if closed := status.Window; closed != nil && closed.OpensAt != nil {
		windows = "closed until " + moment(closed.OpensAt.Time)
	} else if closed != nil {
		windows = "closed, and none is in sight"
	}
	add(len(spec.Windows) > 0, "Windows", windows)

	expires := string(spec.ExpireAfter) + " after the next update"
	if expiry := status.Expiry; expiry != nil {
		expires = map[bool]string{true: "has expired at ", false: "at "}[expiry.Expired] + moment(expiry.At.Time)
	}
	add(spec.ExpireAfter.Value() > 0, "Expiry", expires)

	var followed []string
	for _, prerequisite := range spec.Prerequisites {
		if prerequisite.RerunOnChange {
			followed = append(followed, prerequisite.Name)
		}
	}
	add(len(followed) > 0, "Reruns", "when the outputs of "+strings.Join(followed, " or ")+" change")
	add(stack.PullRequest() > 0, "Reports", fmt.Sprintf("to pull request %d", stack.PullRequest()))
	return rules
}

func moment(at time.Time) string { return at.UTC().Format(time.RFC3339) }
