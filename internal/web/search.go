package web

import (
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/view"
)

// A filter selects the Stacks that the overview's table shows. It is a state, a tag such as "drifted", or one of these two constants.
const (
	filterAll            = ""
	filterNeedsAttention = "needs-attention"
)

// filters lists the filters in the order of their links above the table.
var filters = []string{
	filterAll, filterNeedsAttention,
	string(view.PhaseAwaitingApproval), string(view.PhaseFailed), string(view.PhaseStalled), string(view.PhaseRejected), "drifted",
	string(view.AttentionHeldUp), string(view.HoldupCannotStart), string(view.PhaseRunning), string(view.PhaseWaiting),
	string(view.PhaseUnseen), string(view.PhaseSuspended), string(view.PhaseExpired), string(view.PhaseReady),
}

// keep returns the rows that pass a test.
func keep(rows []*row, passes func(*row) bool) []*row {
	var kept []*row
	for _, r := range rows {
		if passes(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// ofNamespace returns the rows of one namespace, or all rows if the namespace is empty.
func ofNamespace(rows []*row, namespace string) []*row {
	if namespace == "" {
		return rows
	}
	return keep(rows, func(r *row) bool { return r.Namespace == namespace })
}

// search returns the rows that show every word of the text.
func search(rows []*row, text string) []*row {
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 0 {
		return rows
	}
	return keep(rows, func(r *row) bool {
		shown := r.shownText()
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(shown, word) })
	})
}

// shownText is what the overview's table shows of a row, in lower case. It has the whole revision, since people paste a commit's whole ID.
func (r *row) shownText() string {
	parts := append([]string{r.Namespace + "/" + r.Name, r.State, r.Reason, r.Message, r.Revision}, r.Tags...)
	if r.AttentionIsUnsaid() {
		parts = append(parts, string(r.Attention))
	}
	return strings.ToLower(strings.Join(parts, " "))
}

func filtered(rows []*row, filter string) []*row {
	return keep(rows, func(r *row) bool { return r.matches(filter) })
}

func (r *row) matches(filter string) bool {
	switch filter {
	case filterAll:
		return true
	case filterNeedsAttention:
		return r.Attention != view.AttentionNone
	case string(view.PhaseAwaitingApproval):
		return r.Attention == view.AttentionApproval
	}
	return filter == r.State || slices.Contains(r.Tags, filter)
}

// byAttention returns the rows that need a person, in view.AttentionOrder.
func byAttention(rows []*row) []*row {
	needing := filtered(rows, filterNeedsAttention)
	slices.SortStableFunc(needing, func(a, b *row) int {
		return slices.Index(view.AttentionOrder, a.Attention) - slices.Index(view.AttentionOrder, b.Attention)
	})
	return needing
}
