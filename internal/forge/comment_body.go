package forge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/markdown"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

const (
	// maxCommentBytes keeps a comment within GitHub's 65,536 characters. It leaves room for the marker and the closing lines.
	maxCommentBytes = 61_000
	maxListedStacks = 150
	maxProblemBytes = 2 << 10
	// A plan with more than largePlan changes has its details placed after those of smaller plans.
	largePlan = 100
)

// commentBody is the text of a comment while it is being written. It leaves out whatever does not fit.
type commentBody struct {
	strings.Builder
	// cut says that something has been left out.
	cut bool
}

// add appends the text and returns true, or appends nothing and returns false if there is no room for all of it.
func (b *commentBody) add(text string) bool {
	if b.Len()+len(text) > maxCommentBytes {
		b.cut = true
		return false
	}
	b.WriteString(text)
	return true
}

// renderComment writes a comment that can be read in seconds: a row for each Stack, then the changes that delete or replace something,
// and then the rest in collapsed sections. All text from a program is rendered as code, so that it cannot mention anyone or add a link.
// renderComment also returns the ids of the plans that have fitted in full, since only those can be approved by a merge.
func renderComment(title, note string, reports []stackReport) (text string, shownPlans []string) {
	var body commentBody
	body.add("### " + title + "\n\n" + note)
	reports = mostUrgentFirst(reports)
	if len(reports) > maxListedStacks {
		reports = reports[:maxListedStacks]
		body.cut = true
	}
	body.addOverview(reports)
	incomplete := body.addDestructiveChanges(reports)
	for _, report := range smallPlansFirst(reports) {
		detailsFit := body.addDetails(report)
		if detailsFit && !incomplete[report.plan] && report.plan != "" {
			shownPlans = append(shownPlans, report.plan)
		}
	}
	// The values come last, so that they take no room from any Stack's list of changes.
	for _, report := range reports {
		body.addValues(report)
	}
	if body.cut {
		body.WriteString("\nThis is cut to fit into a comment. `stackjob diff` shows each plan in full.\n")
	}
	slices.Sort(shownPlans)
	return strings.TrimSpace(body.String()), shownPlans
}

// mostUrgentFirst sorts failures first, then the Stacks that would lose a resource, and otherwise by name.
func mostUrgentFirst(reports []stackReport) []stackReport {
	rank := func(report stackReport) int {
		switch {
		case report.result == failure:
			return 0
		case slices.ContainsFunc(report.changes.List, view.IsDestructive):
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(reports), func(a, b stackReport) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return cmp.Compare(a.stack, b.stack)
	})
}

// smallPlansFirst moves large plans to the end, so that one huge plan does not leave the others without room.
// Plans of up to largePlan changes keep their order.
func smallPlansFirst(reports []stackReport) []stackReport {
	size := func(report stackReport) int { return max(len(report.changes.List), largePlan) }
	return slices.SortedStableFunc(slices.Values(reports), func(a, b stackReport) int { return size(a) - size(b) })
}

var symbols = map[result]string{success: "✅", failure: "❌", pending: "⏳"}

func (b *commentBody) addOverview(reports []stackReport) {
	if len(reports) > 0 {
		b.add("| | Stack | Result |\n|---|---|---|\n")
	}
	for _, report := range reports {
		name := markdown.Cell(report.stack)
		if report.link != "" {
			name = "[" + name + "](" + report.link + ")"
		}
		b.add(markdown.Row(symbols[report.result], name, markdown.Cell(report.headline)))
	}
}

// addDestructiveChanges adds one table with the deletes and replaces of all Stacks.
// It returns the ids of the plans that have a row which did not fit.
func (b *commentBody) addDestructiveChanges(reports []stackReport) (incomplete map[string]bool) {
	incomplete = map[string]bool{}
	table := markdown.ChangeTable{WithStack: true, WithProgress: slices.ContainsFunc(reports, stackReport.isUnfinished)}
	// The heading is added with the first row, so that there is no heading if no Stack has such a change.
	heading := "\n**Deletes and replaces**\n" + table.Header()
	for _, report := range reports {
		for _, change := range report.changes.List {
			if !view.IsDestructive(change) {
				continue
			}
			if b.add(heading + table.Row(report.stack, change)) {
				heading = ""
			} else {
				incomplete[report.plan] = true
			}
		}
	}
	return incomplete
}

// isUnfinished reports whether a Stack's update has left changes undone, so that each change has to say how far it got.
func (r stackReport) isUnfinished() bool {
	_, unfinished := protocol.Count(r.changes.List)
	return len(unfinished) > 0
}

// addValues adds a collapsed section with the values that a Stack changes, if the Stack asks for that.
func (b *commentBody) addValues(report stackReport) {
	if !report.showsValues {
		return
	}
	opening := "\n<details><summary>The values of <code>" + report.stack + "</code></summary>\n"
	const closing = "\n</details>\n"
	if values := markdown.Values(report.changes.List, maxCommentBytes-b.Len()-len(opening)-len(closing)); values != "" {
		b.add(opening + values + closing)
	}
}

// addDetails adds a collapsible section with a Stack's problem, its policy violations and its remaining changes.
// It reports whether all of those changes have fitted.
func (b *commentBody) addDetails(report stackReport) bool {
	changes := slices.DeleteFunc(slices.Clone(report.changes.List), view.IsDestructive)
	if len(changes) == 0 && len(report.violations) == 0 && report.problem == "" {
		return true
	}
	openingTag := "<details>"
	if report.problem != "" {
		openingTag = "<details open>"
	}
	if !b.add("\n" + openingTag + "<summary><code>" + report.stack + "</code></summary>\n") {
		return false
	}
	defer b.WriteString("\n</details>\n")

	if report.problem != "" {
		// Bots and GitLab's quick actions obey a line that begins with a command such as /merge, some even inside a block of code.
		// So each line of the message gets a bar in front.
		problem := protocol.Clip(report.problem, maxProblemBytes)
		b.add("\n" + markdown.Fenced("| "+strings.ReplaceAll(problem, "\n", "\n| ")))
	}
	if len(report.notes) > 0 {
		b.add("\n" + markdown.Fenced(strings.Join(report.notes, "\n")))
	}
	b.add(markdown.ViolationTable(report.violations))
	table := markdown.ChangeTable{WithProgress: report.isUnfinished()}
	header := table.Header()
	for _, change := range changes {
		if !b.add(header + table.Row(report.stack, change)) {
			return false
		}
		header = ""
	}
	if report.changes.Extent == view.Partial {
		b.cut = true
	}
	return true
}
