package view

import (
	"net/url"
	"strings"
)

// Page is the address of the page that `stackjob ui` serves. It is empty if that is not known.
type Page string

// Path is where the page shows a Stack, or one of its runs.
func Path(namespace, stack, run string) string {
	path := "/stacks/" + url.PathEscape(namespace) + "/" + url.PathEscape(stack)
	if run != "" {
		path += "/runs/" + url.PathEscape(run)
	}
	return path
}

// Of returns the link to a Stack or to one of its runs, or nothing if the address is not known.
func (p Page) Of(namespace, stack, run string) string {
	if p == "" {
		return ""
	}
	return strings.TrimRight(string(p), "/") + Path(namespace, stack, run)
}
