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
	// maxOfOneAttention is the most Stacks of one kind that the list "Needs attention" shows, so that a wave of plans does not crowd a
	// failure out. The filter of the same name shows all of them.
	maxOfOneAttention = 6
)

func (s *server) addOverviewRoutes(routes *http.ServeMux) {
	routes.Handle("GET /{$}", s.handler((*visit).showFleet))
	routes.Handle("GET /plans/{shape}", s.handler((*visit).showPlanGroup))
	routes.Handle("POST /plans/approve", s.handler((*visit).approvePlanGroup))
	routes.Handle("POST /namespaces/{namespace}/teardown", s.handler((*visit).tearDown))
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
	// Total counts the Stacks of the chosen namespace, or of all, before the search and the filter.
	Total int

	// NeedingAttention has the first few Stacks that need a person, and AttentionCount counts all such Stacks.
	NeedingAttention []*row
	AttentionCount   int
	// AttentionLink leads to all of those Stacks.
	AttentionLink string
	// Elsewhere counts the Stacks that need a person, but that the search or the chosen namespace leaves out.
	Elsewhere int

	Plans  *planGroups
	Chains chains
	// Teardown is set in the view of one namespace.
	Teardown *teardownSection

	// Rows is one page of the Stacks that match the search and the filter, and MatchCount counts all that match.
	// Previous and Next link to the neighbouring pages.
	Rows           []*row
	MatchCount     int
	Previous, Next string
}

// Narrowed reports whether the visitor has searched or filtered. The table then has the messages and the buttons of "Needs attention".
func (s fleetScreen) Narrowed() bool { return s.Search != "" || s.Filter != filterAll }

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

// showFleet shows the Stacks that need a person, the waiting plans and the promotions, and below them all Stacks. Each part follows the
// namespace and the search in the URL.
func (v *visit) showFleet() error {
	query := v.r.URL.Query()
	screen := fleetScreen{
		frame:       v.frame("Stacks"),
		Search:      strings.TrimSpace(query.Get("q")),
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
	screen.Namespaces = namespacesOf(rows)
	if !screen.Loading && !screen.Forbidden {
		if err := v.fillFleet(&screen, rows, query); err != nil {
			return err
		}
	}
	return render(v, http.StatusOK, "fleet", screen)
}

// fillFleet adds the parts of the overview that are about Stacks. The argument visible has all Stacks that the visitor may list.
func (v *visit) fillFleet(screen *fleetScreen, visible []*row, query url.Values) error {
	chosen := ofNamespace(visible, screen.InNamespace)
	found := search(chosen, screen.Search)
	needing := byAttention(found)

	screen.Total = len(chosen)
	screen.Elsewhere = len(filtered(visible, filterNeedsAttention)) - len(needing)
	screen.addFilterLinks(found, query)
	screen.addNeedingAttention(needing, query)
	if screen.Filter == filterNeedsAttention {
		screen.addPage(needing, query)
	} else {
		screen.addPage(filtered(found, screen.Filter), query)
	}
	if screen.Filter == filterAll {
		screen.Chains = chainsAmong(visible, found, v.base)
	}
	if screen.InNamespace != "" {
		screen.Teardown = v.in(screen.InNamespace).teardownSection(chosen)
	}
	var err error
	if slices.Contains([]string{filterAll, filterNeedsAttention, string(view.PhaseAwaitingApproval)}, screen.Filter) {
		screen.Plans, err = v.planGroups(found, query)
	}
	return err
}

// in returns the visit as it would be if its URL named this namespace.
func (v *visit) in(namespace string) *visit {
	there := *v
	there.namespace = namespace
	return &there
}

// namespacesOf returns each namespace of the rows once. The rows must be sorted by namespace.
func namespacesOf(rows []*row) []string {
	var namespaces []string
	for _, r := range rows {
		namespaces = append(namespaces, r.Namespace)
	}
	return slices.Compact(namespaces)
}

// addFilterLinks adds a link for each filter. It omits a filter that no Stack matches, unless the visitor has chosen it.
func (s *fleetScreen) addFilterLinks(rows []*row, query url.Values) {
	for _, filter := range filters {
		if count := len(filtered(rows, filter)); count > 0 || filter == s.Filter {
			s.Filters = append(s.Filters, filterLink{Name: filter, Link: linkWith(query, "state", filter), Count: count})
		}
	}
}

func (s *fleetScreen) addNeedingAttention(needing []*row, query url.Values) {
	s.AttentionCount = len(needing)
	s.AttentionLink = linkWith(query, "state", filterNeedsAttention)
	shown := map[view.Attention]int{}
	for _, r := range needing {
		if shown[r.Attention] < maxOfOneAttention {
			shown[r.Attention]++
			s.NeedingAttention = append(s.NeedingAttention, r)
		}
	}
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
