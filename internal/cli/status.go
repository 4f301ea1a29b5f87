package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [STACK]",
		Short:   "Say what a Stack is doing, why, and what to type next",
		Long:    "Say what a Stack is doing, why, and what to type next. Without a name, list the Stacks.",
		Example: "  stackjob status app\n  stackjob status -A\n  stackjob status -l tier=prod",
		Args:    cobra.MaximumNArgs(1),
	}
	a.takesStack(cmd)
	output := outputFlag(cmd)
	selection := addSelectionFlags(cmd)
	cmd.Args = selection.orArguments(cmd.Args)
	showOne := a.withStack(func(cmd *cobra.Command, s namedStack, _ []string) error { return printStatus(cmd, output, s) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return showOne(cmd, args)
		}
		s, err := a.selectedStacks(cmd, selection)
		if err != nil {
			return err
		}
		return listStacks(cmd, output, s)
	}
	return cmd
}

func listStacks(cmd *cobra.Command, output *format, s selectedStacks) error {
	stacks, err := s.client.Matching(cmd.Context(), s.Selection)
	if err != nil {
		return err
	}
	views := make([]view.Stack, len(stacks))
	for i, stack := range stacks {
		views[i] = view.StackOf(stack)
	}
	switch {
	case len(stacks) > 0:
		return emit(cmd, output, views, stacksTable(stacks, s.Namespace == metav1.NamespaceAll))
	case s.Labels.Empty():
		return emit(cmd, output, views, "There are no Stacks in "+s.Where()+".\n")
	}
	return s.NoMatch()
}

func stacksTable(stacks []*v1.Stack, withNamespace bool) string {
	rows := [][]string{{"NAMESPACE", "NAME", "STATE", "REASON", "LAST RUN", "WAITING PLAN"}}
	for _, stack := range stacks {
		s := view.StackOf(stack)
		lastRun := describeLastUpdate(s.LastUpdate)
		rows = append(rows, []string{s.Namespace, s.Name, phaseWithTags(s), s.Reason, lastRun, waitingPlans(stack)})
	}
	if !withNamespace {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return table(rows)
}

// waitingPlans returns the id and the counts of each plan that awaits approval, as in "3f9a61c07be2: update 2".
func waitingPlans(stack *v1.Stack) string {
	var plans []string
	for _, plan := range []*v1.Plan{view.UnapprovedStackOpPlan(stack), view.WaitingPlan(stack)} {
		if plan != nil {
			plans = append(plans, plan.ID+": "+protocol.DescribeChanges(plan.Changes))
		}
	}
	return strings.Join(plans, "; ")
}

// phaseWithTags returns, for example, "ready, pinned, drifted".
func phaseWithTags(s view.Stack) string {
	return strings.Join(append([]string{s.Standing()}, s.Tags()...), ", ")
}

// statusJSON is what `stackjob status STACK -o json` prints.
type statusJSON struct {
	view.Stack
	// Plans describes the pending plans: first the plan of the StackOperation, and then the Stack's own.
	Plans []view.Plan `json:"plans,omitempty"`
	// RootCauses is present while the Stack waits for prerequisites.
	RootCauses []view.RootCause   `json:"rootCauses,omitempty"`
	Next       []suggestedCommand `json:"next,omitempty"`
}

func printStatus(cmd *cobra.Command, output *format, s namedStack) error {
	stack, err := s.Get(cmd.Context())
	if err != nil {
		return err
	}
	status := statusJSON{Stack: view.StackOf(stack), RootCauses: s.Client.RootCauses(cmd.Context(), stack)}
	status.Next = suggestedCommands(s.commands, rootCausesFirst(view.Suggestions(stack), status.RootCauses))
	for _, plan := range stack.Status.Plans() {
		status.Plans = append(status.Plans, s.PendingPlan(cmd.Context(), stack, plan))
	}
	return emit(cmd, output, status, describeStatus(stack, status)+describeNext(status.Next))
}

// rootCausesFirst puts a look at each root cause before the other suggestions.
func rootCausesFirst(suggestions []view.Suggestion, causes []view.RootCause) []view.Suggestion {
	var first []view.Suggestion
	for _, cause := range causes {
		suggestions = slices.DeleteFunc(suggestions, func(s view.Suggestion) bool { return s.Stack == cause.Stack })
		if cause.Visible {
			first = append(first, view.Suggestion{Verb: view.VerbStatus, Stack: cause.Stack, Why: "see the root cause"})
		}
	}
	return append(first, suggestions...)
}

func describeStatus(stack *v1.Stack, status statusJSON) string {
	s, plans := status.Stack, status.Plans
	var fields fieldList
	fields.add("Stack", s.Namespace+"/"+s.Name)
	fields.add("State", phaseWithTags(s))
	if s.Phase != view.PhaseReady {
		fields.add("Reason", s.Reason)
		fields.add("Why", s.Message)
	}
	for _, cause := range status.RootCauses {
		fields.add("Cause", cause.String())
	}
	if stack.Spec.Suspend {
		fields.add("Suspended", "by spec.suspend")
	}
	if current := s.CurrentUpdate; current != nil {
		fields.addLine("Running", fmt.Sprintf("%s: %s, for %s", current.Name, view.CurrentActivity(current), age(current.StartTime.Time)))
	}
	if s.Operation != nil {
		fields.addLine("Operation", s.Operation.Name)
	}
	for i, plan := range stack.Status.Plans() {
		fields.add("Plan", describePlan(plans[i], plan.Changes))
	}
	if last := s.LastUpdate; last != nil {
		lastRun := last.Name + ": " + describeLastUpdate(last)
		if last.Reason != "" {
			lastRun += ", with " + last.Reason
		}
		// If a plan is shown, the last run's revision goes on the line "Last run". On a line of its own, it would be
		// taken for the plan's revision.
		revision := view.ShortRevision(last.LastAttemptedCommit)
		if len(plans) > 0 && revision != "" {
			lastRun, revision = lastRun+", at the revision "+revision, ""
		}
		fields.addLine("Last run", lastRun)
		fields.add("Revision", revision)
		fields.addLine("Permalink", last.Permalink)
	}
	for _, pending := range s.PendingOperations {
		fields.addLine("Pending", pending.Type+" "+pending.URN)
	}
	fields.add("Drift", s.Drift)
	for _, rule := range s.Features {
		fields.add(rule.Name, rule.Text)
	}
	for _, warning := range s.Warnings {
		fields.add("Warning", warning)
	}
	return fields.String()
}

func describePlan(plan view.Plan, counts map[string]int32) string {
	first := view.Line(fmt.Sprintf("%s: %s (%s)", plan.ID, protocol.DescribeChanges(counts), plan.Text))
	return strings.Join(append([]string{first}, plan.Notes()...), "\n")
}

func describeLastUpdate(last *v1.LastUpdate) string {
	if last == nil {
		return ""
	}
	text := fmt.Sprintf("%s %s", last.Type, last.State)
	if since := age(last.LastResyncTime.Time); since != "" {
		text += " " + since + " ago"
	}
	return text
}
