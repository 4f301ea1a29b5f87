package web

// some is the beginning of a list that may be too long for a screen.
type some[Item any] struct {
	Shown []Item
	// More counts the items that are left out.
	More int
}

func firstOf[Item any](items []Item, most int) some[Item] {
	if len(items) <= most {
		return some[Item]{Shown: items}
	}
	return some[Item]{Shown: items[:most], More: len(items) - most}
}
