package markdown

import (
	"fmt"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// Values renders the values of changes as a diff of at most room bytes. It is empty if no change has a value that fits.
// The caller must have checked that the Stack asks for this with spec.valuesInComments.
func Values(changes []protocol.Change, room int) string {
	const cutNotice = "  (there was no room for more values)\n"
	const fenceBytes = 100
	var diff strings.Builder
	for _, change := range protocol.DestructiveFirst(changes, func(c protocol.Change) string { return c.Op }) {
		lines := change.ValueLines()
		if len(lines) == 0 {
			continue
		}
		title := protocol.Line(fmt.Sprintf("@@ %s %s (%s) @@", change.Op, change.Name, change.Type), 400)
		block := title + "\n" + strings.Join(lines, "\n") + "\n"
		if diff.Len()+len(block)+len(cutNotice)+fenceBytes > room {
			diff.WriteString(cutNotice)
			break
		}
		diff.WriteString(block)
	}
	if text := "\n" + fenced("diff", strings.TrimSuffix(diff.String(), "\n")); diff.Len() > 0 && len(text) <= room {
		return text
	}
	return ""
}
