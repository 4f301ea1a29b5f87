// Package markdown writes the summary of a run, and the pieces that comments on a forge are made of.
package markdown

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// maxSummaryBytes keeps a summary within the 65,536 characters of a GitHub comment.
const maxSummaryBytes = 60 << 10

// Summary renders a run with these steps as Markdown. It reports whether steps had to be left out for lack of room.
func Summary(stack string, result *protocol.Result, steps []protocol.Step) (text string, cut bool) {
	return SummaryOfChanges(stack, result, protocol.AsChanges(steps))
}

// SummaryOfChanges renders a run as Markdown, and reports whether changes had to be left out for lack of room. Text that comes from the
// user's program appears only as code, so it cannot add a link, an image or a mention to the page that the summary is pasted into.
func SummaryOfChanges(stack string, result *protocol.Result, changes []protocol.Change) (text string, cut bool) {
	var page strings.Builder
	outcome := string(result.Outcome)
	if result.CalledOff() {
		outcome = "called off"
	}
	fmt.Fprintf(&page, "### %s: %s %s\n\n", Code(stack), result.Operation, outcome)
	if result.PlanOf == v1.OperationDestroy {
		page.WriteString("**This is the plan of a destroy.** ")
	}
	if result.Revision != "" {
		fmt.Fprintf(&page, "Revision %s. ", Code(result.Revision))
	}
	fmt.Fprintf(&page, "Changes: %s.\n", Code(result.DescribeChanges()))
	link, err := url.Parse(result.Permalink)
	if err == nil && link.Host != "" && !strings.ContainsAny(link.String(), "<> ") {
		fmt.Fprintf(&page, "\n<%s>\n", link)
	}
	if !result.Succeeded() {
		fmt.Fprintf(&page, "\n%s\n\n%s", Code(result.Reason), Fenced(result.Message))
	}
	if result.UncachedSeconds > 0 {
		fmt.Fprintf(&page, "\nInstalling packages took %d s. With `cache: {}` in the Stack's spec, later runs would reuse them.\n",
			result.UncachedSeconds)
	}
	page.WriteString(ViolationTable(result.Violations))
	changes = protocol.WithoutReplacementHalves(changes)
	if slices.ContainsFunc(changes, protocol.Change.Forgets) {
		page.WriteString("\n" + protocol.ForgetNotice + "\n")
	}
	table, omitted := tableThatFits(stack, changes, maxSummaryBytes-page.Len())
	if omitted == 0 {
		return page.String() + table, false
	}
	changes = protocol.DestructiveFirst(changes, func(c protocol.Change) string { return c.Op })
	table, omitted = tableThatFits(stack, changes, maxSummaryBytes-page.Len())
	return page.String() + table + fmt.Sprintf("\n%d more changes are cut from this summary.\n", omitted), true
}

// tableThatFits returns a table of the first changes, as many as fit into room bytes.
func tableThatFits(stack string, changes []protocol.Change, room int) (text string, omitted int) {
	if len(changes) == 0 {
		return "", 0
	}
	table := ChangeTable{WithProgress: true}
	var rows strings.Builder
	rows.WriteString(table.Header())
	for i, change := range changes {
		row := table.Row(stack, change)
		if rows.Len()+len(row) > room {
			return rows.String(), len(changes) - i
		}
		rows.WriteString(row)
	}
	return rows.String(), 0
}

// WithValues appends to a summary a diff of the changed properties' old and new values, as far as the summary has room for it.
func WithValues(summary string, changes []protocol.Change) string {
	return summary + Values(changes, maxSummaryBytes-len(summary))
}

// WithSummary fills in the summary of a run's report, from the result and the steps in that report.
func WithSummary(stack string, report protocol.Report) protocol.Report {
	report.Summary, report.SummaryCut = Summary(stack, report.Result, report.Steps)
	return report
}
