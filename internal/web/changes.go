package web

import (
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// valueLine is one line of the diff that shows a change's values.
type valueLine struct {
	// Class is the line's class in the style sheet.
	Class, Text string
}

var classOfSign = map[byte]string{'+': "added", '-': "removed", '~': "changed"}

func valueLines(change protocol.Change) (lines []valueLine) {
	for _, text := range change.ValueLines() {
		lines = append(lines, valueLine{Class: classOfSign[text[0]], Text: text})
	}
	return lines
}

type changeGroup struct {
	Title       string
	Destructive bool
	Changes     []protocol.Change
}

// groupChanges puts the destructive changes, such as deletes, into a group of their own, above the others.
func groupChanges(changes []protocol.Change) []changeGroup {
	var destructive, others []protocol.Change
	for _, change := range protocol.WithoutReplacementHalves(changes) {
		if view.IsDestructive(change) {
			destructive = append(destructive, change)
		} else {
			others = append(others, change)
		}
	}
	var groups []changeGroup
	othersTitle := "Changes"
	if len(destructive) > 0 {
		groups = append(groups, changeGroup{Title: "Deletes and replaces", Destructive: true, Changes: destructive})
		othersTitle = "Other changes"
	}
	if len(others) > 0 {
		groups = append(groups, changeGroup{Title: othersTitle, Changes: others})
	}
	return groups
}
