package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stackjob/stackjob/internal/view"
)

const (
	rowsPerPage = 100
	mostNeeding = 25
)

type fleetScreen struct {
	frame
	Query, State, In string
	// Forbidden says that the visitor may list Stacks nowhere that is known, or not where asked.
	Forbidden, Loading bool
	// Partial says that there may be namespaces which the page cannot find.
	Partial                 bool
	Namespaces              []string
	Filters                 []filter
	Needing, Rows           []*row
	Total, Needed, Matching int
	Previous, Next          string
}

type filter struct {
	Name, Link string
	Count      int
}

const needsMe = "needs-attention"

var states = []string{needsMe, string(view.PhaseAwaitingApproval), string(view.PhaseFailed), string(view.PhaseStalled), "drifted", string(view.PhaseRunning),
	string(view.PhaseWaiting), string(view.PhaseUnseen), string(view.PhaseSuspended), string(view.PhaseExpired), string(view.PhaseReady)}

func (r *row) is(state string) bool {
	return state == "" || state == string(r.Phase) || slices.Contains(r.Marks, state) || (state == needsMe && r.Need != "")
}

func (r *row) has(words []string) bool {
	text := strings.ToLower(r.Namespace + "/" + r.Name + " " + r.Reason + " " + r.Revision)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// fleet answers "what needs me?", and then lists the Stacks that the URL's filters leave.
func (v *visit) fleet() error {
	query := v.r.URL.Query()
	screen := fleetScreen{frame: v.frame("Stacks"), Query: query.Get("q"), State: query.Get("state"), In: strings.TrimSpace(query.Get("namespace"))}
	scopes, err := v.scopes(screen.In)
	if err != nil {
		return err
	}
	screen.Partial = !slices.Contains(scopes, "")
	screen.Forbidden = screen.Partial && (len(scopes) == 0 || (screen.In != "" && !slices.Contains(scopes, screen.In)))
	rows, loading, err := v.rows(scopes)
	if err != nil {
		return err
	}
	screen.Loading, screen.Total = loading, len(rows)
	words := strings.Fields(strings.ToLower(screen.Query))
	for _, r := range rows {
		screen.Namespaces = append(screen.Namespaces, r.Namespace)
	}
	screen.Namespaces = slices.Compact(screen.Namespaces)
	rows = slices.DeleteFunc(rows, func(r *row) bool { return (screen.In != "" && r.Namespace != screen.In) || !r.has(words) })
	only := func(state string) []*row {
		return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.is(state) })
	}
	for _, state := range append([]string{""}, states...) {
		if count := len(only(state)); count > 0 || state == screen.State {
			screen.Filters = append(screen.Filters, filter{state, linkWith(query, "state", state), count})
		}
	}
	needing := only(needsMe)
	slices.SortStableFunc(needing, func(a, b *row) int { return slices.Index(view.Needs, a.Need) - slices.Index(view.Needs, b.Need) })
	screen.Needed, screen.Needing, rows = len(needing), needing[:min(len(needing), mostNeeding)], only(screen.State)

	page, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	page = min(max(page, 1), (max(len(rows), 1)-1)/rowsPerPage+1)
	screen.Matching, screen.Rows = len(rows), rows[(page-1)*rowsPerPage:min(page*rowsPerPage, len(rows))]
	if page > 1 {
		screen.Previous = linkWith(query, "page", strconv.Itoa(page-1))
	}
	if page*rowsPerPage < len(rows) {
		screen.Next = linkWith(query, "page", strconv.Itoa(page+1))
	}
	return render(v, http.StatusOK, "fleet", screen)
}

// linkWith keeps the other filters, and starts at the first page.
func linkWith(query url.Values, key, value string) string {
	query = maps.Clone(query)
	query.Del("page")
	query.Set(key, value)
	maps.DeleteFunc(query, func(key string, values []string) bool { return values[0] == "" || key == "note" })
	return "?" + query.Encode()
}

// Label is the filter's name as people read it.
func (f filter) Label() string { return cmp.Or(strings.ReplaceAll(f.Name, "-", " "), "all") }
