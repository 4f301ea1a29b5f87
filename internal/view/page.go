package view

import (
	"net/url"
	"strings"
)

// Page is the address of the web page that `stackjob ui` serves. It is empty if the operator was started without --page-url.
type Page string

// Path returns the path under which the web page shows a run. If run is empty, it returns the path of the Stack.
func Path(namespace, stack, run string) string {
	path := "/stacks/" + url.PathEscape(namespace) + "/" + url.PathEscape(stack)
	if run != "" {
		path += "/runs/" + url.PathEscape(run)
	}
	return path
}

// Of returns the full URL of a Stack or to one of its runs. It is empty if the page's address is not known.
func (p Page) Of(namespace, stack, run string) string {
	if p == "" {
		return ""
	}
	return strings.TrimRight(string(p), "/") + Path(namespace, stack, run)
}
