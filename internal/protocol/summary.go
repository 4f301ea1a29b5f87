package protocol

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// maxSummaryBytes keeps a summary within the 65,536 characters of a GitHub comment.
const maxSummaryBytes = 60 << 10

// Summary renders a run with these steps as Markdown.
func Summary(stack string, result *Result, steps []Step) (text string, cut bool) {
	changes := make([]Change, len(steps))
	for i, step := range steps {
		changes[i] = step.Change()
	}
	return SummaryOfChanges(stack, result, changes)
}

// SummaryOfChanges renders a run as Markdown. What comes from the program appears only as code, so
// it cannot add a link, an image or a mention to the page that the summary is pasted into.
func SummaryOfChanges(stack string, result *Result, changes []Change) (text string, cut bool) {
	var page strings.Builder
	fmt.Fprintf(&page, "### %s: %s %s\n\n", Code(stack), result.Operation, result.Outcome)
	if result.Revision != "" {
		fmt.Fprintf(&page, "Revision %s. ", Code(result.Revision))
	}
	fmt.Fprintf(&page, "Changes: %s.\n", Code(DescribeChanges(result.Changes)))
	if link, err := url.Parse(result.Permalink); err == nil && link.Host != "" && !strings.ContainsAny(link.String(), "<> ") {
		fmt.Fprintf(&page, "\n<%s>\n", link)
	}
	if !result.Succeeded() {
		fmt.Fprintf(&page, "\n%s\n\n%s", Code(result.Reason), Fenced(result.Message))
	}
	page.WriteString(ViolationTable(result.Violations))
	if slices.ContainsFunc(changes, Change.Forgets) {
		page.WriteString("\n" + ForgetNotice + "\n")
	}
	if len(changes) > 0 {
		page.WriteString("\n| Change | Type | Name | Properties | State |\n|---|---|---|---|---|\n")
	}
	for i, c := range changes {
		row := fmt.Sprintf("| %s | %s | %s | %s | %s |\n",
			Cell(c.Op), Cell(c.Type), Cell(c.Name), Cell(c.Details()), c.State)
		if page.Len()+len(row) > maxSummaryBytes {
			fmt.Fprintf(&page, "\n%d more changes are cut from this summary.\n", len(changes)-i)
			return page.String(), true
		}
		page.WriteString(row)
	}
	return page.String(), false
}

// ViolationTable is empty if there are none.
func ViolationTable(violations []Violation) (table string) {
	for i, v := range violations {
		if i == 0 {
			table = "\n| Policy | Resource | Rule | Objection |\n|---|---|---|---|\n"
		}
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", map[bool]string{true: "mandatory", false: "advisory"}[v.Mandatory],
			Cell(v.Resource()), Cell(v.Pack+"/"+v.Rule), Cell(v.Message))
	}
	return table
}

// Fenced returns text as a block of code.
func Fenced(text string) string {
	text = Plain(text)
	fence := backticks(text, 3)
	return fence + "text\n" + text + "\n" + fence + "\n"
}

// Code returns text as a span of code on one line.
func Code(text string) string {
	if text = strings.TrimSpace(Line(text, 200)); text == "" {
		return ""
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := backticks(text, 1)
	return fence + " " + text + " " + fence
}

// Cell is code in a table, where a bar ends the cell even inside backticks. Escaping it is not
// enough, since a backslash before the escape undoes it in some renderers.
func Cell(text string) string { return Code(strings.ReplaceAll(text, "|", "¦")) }

// backticks returns a run of backticks that is longer than any in text.
func backticks(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
