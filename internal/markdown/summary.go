// Package markdown writes the summary of a run, and the pieces that comments on a forge are made of.
package markdown

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// maxSummaryBytes keeps a summary within the 65,536 characters of a GitHub comment.
const maxSummaryBytes = 60 << 10

// Summary renders a run with these steps as Markdown. It reports whether steps had to be left out for lack of room.
func Summary(stack string, result *protocol.Result, steps []protocol.Step) (text string, cut bool) {
	changes := make([]protocol.Change, len(steps))
	for i, step := range steps {
		changes[i] = step.Change()
	}
	return SummaryOfChanges(stack, result, changes)
}

// SummaryOfChanges renders a run as Markdown. Text that comes from the program appears only as code, so it cannot add a link,
// an image or a mention to the page that the summary is pasted into.
func SummaryOfChanges(stack string, result *protocol.Result, changes []protocol.Change) (text string, cut bool) {
	var page strings.Builder
	fmt.Fprintf(&page, "### %s: %s %s\n\n", Code(stack), result.Operation, result.Outcome)
	if result.Revision != "" {
		fmt.Fprintf(&page, "Revision %s. ", Code(result.Revision))
	}
	fmt.Fprintf(&page, "Changes: %s.\n", Code(protocol.DescribeChanges(result.Changes)))
	link, err := url.Parse(result.Permalink)
	if err == nil && link.Host != "" && !strings.ContainsAny(link.String(), "<> ") {
		fmt.Fprintf(&page, "\n<%s>\n", link)
	}
	if !result.Succeeded() {
		fmt.Fprintf(&page, "\n%s\n\n%s", Code(result.Reason), Fenced(result.Message))
	}
	page.WriteString(ViolationTable(result.Violations))
	if slices.ContainsFunc(changes, protocol.Change.Forgets) {
		page.WriteString("\n" + protocol.ForgetNotice + "\n")
	}
	table := ChangeTable{WithProgress: true}
	if len(changes) > 0 {
		page.WriteString(table.Header())
	}
	for i, change := range changes {
		row := table.Row(stack, change)
		if page.Len()+len(row) > maxSummaryBytes {
			fmt.Fprintf(&page, "\n%d more changes are cut from this summary.\n", len(changes)-i)
			return page.String(), true
		}
		page.WriteString(row)
	}
	return page.String(), false
}

// WithSummary fills in the summary of a run's report, from the result and the steps in that report.
func WithSummary(stack string, report protocol.Report) protocol.Report {
	report.Summary, report.SummaryCut = Summary(stack, report.Result, report.Steps)
	return report
}
