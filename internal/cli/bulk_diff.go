package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// printReview prints the waiting plans of the selected Stacks, for `stackjob diff -l`.
func printReview(cmd *cobra.Command, output *format, s selectedStacks) error {
	if output.name == formatMarkdown {
		return usageError(cmd, errors.New("-o markdown is for one Stack: with -l or -A, use text or json"))
	}
	stacks, err := s.client.Select(cmd.Context(), s.Selection)
	if err != nil {
		return err
	}
	review, err := s.client.Review(cmd.Context(), stacks)
	if err != nil {
		return err
	}
	return emit(cmd, output, review, s.reviewText(review))
}

// reviewText ends with the outliers and the destructive steps, so that these are still on the screen when a person is asked to approve.
func (s selectedStacks) reviewText(review view.Review) string {
	sections := []string{reviewHeadline(review)}
	for i, group := range review.Groups {
		sections = append(sections, s.groupText(i+1, group))
	}
	sections = append(sections, s.notReviewedText(review), s.destructiveText(review))
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n")
}

func reviewHeadline(review view.Review) string {
	plans := 0
	for _, group := range review.Groups {
		plans += len(group.Plans)
	}
	if plans == 0 {
		return "No Stack has a plan of its own that awaits approval.\n"
	}
	return fmt.Sprintf("Awaiting approval: %s in %s.\n", view.Count(plans, "plan"), view.Count(len(review.Groups), "group"))
}

func (s selectedStacks) groupText(number int, group view.Group) string {
	title := view.Count(len(group.Plans), "plan")
	if group.Operation != v1.OperationUp {
		title += " of a " + string(group.Operation)
	}
	text := view.Line(fmt.Sprintf("Group %d, %s: %s", number, title, protocol.DescribeChanges(group.Counts))) + "\n"
	var rows [][]string
	for _, plan := range group.Plans {
		rows = append(rows, []string{"  " + s.name(plan.StackName), plan.ID, view.ShortRevision(plan.Revision)})
	}
	text += table(rows)
	for _, line := range slices.Concat(group.Difference.Lines("group 1"), s.remarks(group)) {
		text += view.Indent(line) + "\n"
	}
	if group.Unreadable != "" {
		return text + "  Its changes cannot be shown: " + group.Unreadable + ".\n"
	}
	text += changesText(group.Changes)
	if len(group.Varying) > 0 {
		text += "\nThese values are left out, since not all of the plans show the same: " + strings.Join(group.Varying, ", ") + ".\n"
	}
	return text + cutNotice(group.Cut)
}

// remarks returns each remark on the group's plans once, with the names of its Stacks unless it is about all of them.
func (s selectedStacks) remarks(group view.Group) []string {
	var remarks []string
	about := map[string][]view.StackName{}
	for _, plan := range group.Plans {
		for _, remark := range plan.Remarks {
			if about[remark] == nil {
				remarks = append(remarks, remark)
			}
			if !slices.Contains(about[remark], plan.StackName) {
				about[remark] = append(about[remark], plan.StackName)
			}
		}
	}
	for i, remark := range remarks {
		if len(about[remark]) < len(group.Plans) {
			remarks[i] = s.names(about[remark]) + ": " + remark
		}
	}
	return remarks
}

func (s selectedStacks) notReviewedText(review view.Review) string {
	byPhase := map[view.Phase][]view.StackName{}
	for _, other := range review.Others {
		byPhase[other.Phase] = append(byPhase[other.Phase], other.StackName)
	}
	var text strings.Builder
	for _, phase := range slices.Sorted(maps.Keys(byPhase)) {
		fmt.Fprintf(&text, "No waiting plan (%s): %s\n", phase, s.names(byPhase[phase]))
	}
	for _, plan := range review.StackOpPlans {
		advice := s.commandsFor(plan.StackName).Advice(view.Suggestion{Verb: view.VerbApprove, Why: "review it"})
		fmt.Fprintf(&text, "The plan %s is that of an operation, and is left out: %s\n", plan.ID, advice)
	}
	return text.String()
}

// destructiveText lists every step that may lose a resource, and every plan that may have such a step which its list does not show.
func (s selectedStacks) destructiveText(review view.Review) string {
	var lines strings.Builder
	for _, step := range review.Destructive {
		fmt.Fprintf(&lines, "%s %s in %s\n", symbol(step.Op), step.ShapeStep, s.names(step.Stacks))
	}
	for _, group := range review.Groups {
		if !group.IsComplete() {
			counts := view.Line(protocol.DescribeChanges(group.Counts))
			fmt.Fprintf(&lines, "? not every step is listed for %s, whose plan counts: %s\n", s.names(group.Stacks()), counts)
		}
	}
	switch {
	case lines.Len() > 0:
		return "Steps that may lose a resource:\n" + lines.String()
	case len(review.Groups) > 0:
		return "No step of these plans may lose a resource.\n"
	}
	return ""
}
