package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	rowsPerPage = 100
	// maxNeedingAttention is the most Stacks that the list "Needs attention" shows. The filter of the same name shows all of them.
	maxNeedingAttention = 25
)

func (s *server) addOverviewRoutes(routes *http.ServeMux) {
	routes.Handle("GET /{$}", s.handler((*visit).showFleet))
	routes.Handle("POST /stacks/{namespace}/{stack}/do/teardown", s.handler((*visit).tearDown))
}

// fleetScreen is the data of fleet.html, the overview.
type fleetScreen struct {
	frame
	// Search, Filter and InNamespace are the visitor's choices, from the URL's query.
	Search, Filter, InNamespace string
	// Forbidden says that the visitor may not list the Stacks of the chosen namespace, or that the page has found no
	// namespace at all whose Stacks they may list.
	Forbidden bool
	// Partial says that the visitor is not allowed to list the Stacks of the whole cluster,
	// so there may be namespaces that the page has not found.
	Partial bool
	Loading bool
	// Namespaces are offered as the visitor types into the field "Namespace".
	Namespaces []string
	Filters    []filterLink
	// Total counts the Stacks before the search and the filters.
	Total int

	// NeedingAttention has the first few Stacks that need a person, and AttentionCount counts all such Stacks.
	NeedingAttention []*row
	AttentionCount   int

	// Rows is one page of the Stacks that match the search and the filter, and MatchCount counts all that match.
	// Previous and Next link to the neighbouring pages.
	Rows           []*row
	MatchCount     int
	Previous, Next string
}

// A filter selects the Stacks that the overview's table shows. It is a phase, a tag such as "drifted", or one of these two constants.
const (
	filterAll            = ""
	filterNeedsAttention = "needs-attention"
)

// filters lists the filters in the order of their links above the table.
var filters = []string{
	filterAll, filterNeedsAttention,
	string(view.PhaseAwaitingApproval), string(view.PhaseFailed), string(view.PhaseStalled), string(view.PhaseRejected), "drifted",
	string(view.PhaseRunning), string(view.PhaseWaiting), string(view.PhaseUnseen), string(view.PhaseSuspended),
	string(view.PhaseExpired), string(view.PhaseReady),
}

type filterLink struct {
	Name, Link string
	Count      int
}

// Label returns the filter's name as people read it.
func (f filterLink) Label() string {
	if f.Name == filterAll {
		return "all"
	}
	return strings.ReplaceAll(f.Name, "-", " ")
}

// showFleet shows the Stacks that need a person, and below them all Stacks that match the search and the filter in the URL.
func (v *visit) showFleet() error {
	query := v.r.URL.Query()
	screen := fleetScreen{
		frame:       v.frame("Stacks"),
		Search:      query.Get("q"),
		Filter:      query.Get("state"),
		InNamespace: strings.TrimSpace(query.Get("namespace")),
	}
	namespaces, err := v.listableNamespaces(screen.InNamespace)
	if err != nil {
		return err
	}
	screen.Partial = !slices.Contains(namespaces, metav1.NamespaceAll)
	chosenIsForbidden := screen.InNamespace != "" && !slices.Contains(namespaces, screen.InNamespace)
	screen.Forbidden = screen.Partial && (len(namespaces) == 0 || chosenIsForbidden)
	rows, loading, err := v.rows(namespaces)
	if err != nil {
		return err
	}
	screen.Loading = loading
	screen.Total = len(rows)
	screen.Namespaces = namespacesOf(rows)

	rows = search(rows, screen.InNamespace, screen.Search)
	screen.addFilterLinks(rows, query)
	screen.addNeedingAttention(rows)
	screen.addPage(filtered(rows, screen.Filter), query)
	return render(v, http.StatusOK, "fleet", screen)
}

// namespacesOf returns each namespace of the rows once. The rows must be sorted by namespace.
func namespacesOf(rows []*row) []string {
	var namespaces []string
	for _, r := range rows {
		namespaces = append(namespaces, r.Namespace)
	}
	return slices.Compact(namespaces)
}

// search returns the rows that contain every word of the text in their namespace, name, reason or revision.
// If a namespace is given, it returns only rows of that namespace.
func search(rows []*row, namespace, text string) []*row {
	words := strings.Fields(strings.ToLower(text))
	var found []*row
	for _, r := range rows {
		if (namespace == "" || r.Namespace == namespace) && r.containsAll(words) {
			found = append(found, r)
		}
	}
	return found
}

func (r *row) containsAll(words []string) bool {
	text := strings.ToLower(r.Namespace + "/" + r.Name + " " + r.Reason + " " + r.Revision)
	for _, word := range words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

func filtered(rows []*row, filter string) []*row {
	var kept []*row
	for _, r := range rows {
		if r.matches(filter) {
			kept = append(kept, r)
		}
	}
	return kept
}

func (r *row) matches(filter string) bool {
	switch filter {
	case filterAll:
		return true
	case filterNeedsAttention:
		return r.Attention != view.AttentionNone
	}
	return filter == string(r.Phase) || slices.Contains(r.Tags, filter)
}

// addFilterLinks adds a link for each filter. It omits a filter that no Stack matches, unless the visitor has chosen it.
func (s *fleetScreen) addFilterLinks(rows []*row, query url.Values) {
	for _, filter := range filters {
		if count := len(filtered(rows, filter)); count > 0 || filter == s.Filter {
			s.Filters = append(s.Filters, filterLink{Name: filter, Link: linkWith(query, "state", filter), Count: count})
		}
	}
}

func (s *fleetScreen) addNeedingAttention(rows []*row) {
	needing := filtered(rows, filterNeedsAttention)
	slices.SortStableFunc(needing, func(a, b *row) int {
		return slices.Index(view.AttentionOrder, a.Attention) - slices.Index(view.AttentionOrder, b.Attention)
	})
	s.AttentionCount = len(needing)
	s.NeedingAttention = needing[:min(len(needing), maxNeedingAttention)]
}

// addPage adds the page of rows that the URL asks for. If there is no such page, it adds the nearest page.
func (s *fleetScreen) addPage(rows []*row, query url.Values) {
	lastPage := max((len(rows)+rowsPerPage-1)/rowsPerPage, 1)
	page, _ := strconv.Atoi(query.Get("page")) // A value that is not a number leads to the first page.
	page = min(max(page, 1), lastPage)
	s.MatchCount = len(rows)
	s.Rows = rows[(page-1)*rowsPerPage : min(page*rowsPerPage, len(rows))]
	if page > 1 {
		s.Previous = linkWith(query, "page", strconv.Itoa(page-1))
	}
	if page < lastPage {
		s.Next = linkWith(query, "page", strconv.Itoa(page+1))
	}
}

// linkWith returns a link to the overview with one parameter changed. It keeps the other filters,
// but drops the page number and the note about the last action.
func linkWith(query url.Values, key, value string) string {
	query = maps.Clone(query)
	query.Del("page")
	query.Del("note")
	query.Set(key, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return "?" + query.Encode()
}
