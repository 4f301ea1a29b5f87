package main

import (
	"slices"
	"strings"

	"github.com/stackjob/stackjob/e2e/ledger"
)

// stackOf is the Stack that an item belongs to.
func stackOf(item string) string {
	stack, _, _ := strings.Cut(item, "-")
	return stack
}

// overlapsIn finds the changes that a pod began after another pod had taken over its Stack. It
// goes by starts, since the cloud finishes a call whose caller has died.
func overlapsIn(journal ledger.Journal) (overlaps []string) {
	pods := map[string][]string{}
	for _, entry := range journal.Changes() {
		stack := stackOf(entry.Item)
		switch i := slices.Index(pods[stack], entry.Pod); {
		case entry.Phase != ledger.Start:
		case i < 0:
			pods[stack] = append(pods[stack], entry.Pod)
		case i < len(pods[stack])-1:
			overlaps = append(overlaps, entry.String())
		}
	}
	return overlaps
}

// duplicatesIn names the items that exist more than once.
func duplicatesIn(items []ledger.Item) (names []string) {
	seen := map[string]bool{}
	for _, item := range items {
		if seen[item.Name] {
			names = append(names, item.Name)
		}
		seen[item.Name] = true
	}
	return names
}
