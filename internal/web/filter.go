package web

import (
	"maps"
	"slices"
)

// minFilteredRows is the length from which a list has a filter.
const minFilteredRows = 6

// filter is the bar above a list, with which stack.js hides the rows that the visitor is not looking for.
type filter struct {
	// Of names the rows, and is also the id of the section that has them.
	Of    string
	Total int
	// Kinds has the kinds of row to choose from, such as "delete".
	Kinds []kindCount
}

type kindCount struct {
	Kind  string
	Count int
}

// Needed reports whether the list is long enough for a filter.
func (f filter) Needed() bool { return f.Total >= minFilteredRows }

func filterOfChanges(groups []changeGroup) filter {
	f := filter{Of: "changes"}
	counts := map[string]int{}
	for _, group := range groups {
		for _, change := range group.Changes {
			f.Total++
			counts[change.Op]++
		}
	}
	for _, op := range slices.Sorted(maps.Keys(counts)) {
		f.Kinds = append(f.Kinds, kindCount{Kind: op, Count: counts[op]})
	}
	return f
}
