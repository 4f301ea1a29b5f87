package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// History returns the runs in these logbooks, oldest first.
func History(logbooks []corev1.ConfigMap) []Run {
	runs := make([]Run, len(logbooks))
	for i := range logbooks {
		runs[i] = RunOf(&logbooks[i])
	}
	SortRuns(runs)
	return runs
}

// SortRuns puts runs in order, oldest first.
func SortRuns(runs []Run) {
	// The runs' numbers alone do not give the order, because a Stack that is deleted and created again numbers its runs from 1 again.
	slices.SortFunc(runs, func(a, b Run) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Number(), b.Number()), cmp.Compare(a.Name, b.Name))
	})
}

// Latest returns the newest run that is neither a drift check nor a list of the resources, which is the run that people mean if they name
// none. If the history has only such runs, it returns the newest of them. It returns nil if the history is empty.
func Latest(history []Run) *Run {
	notable := lastMatching(history, func(r Run) bool {
		return r.Kind.Keep != protocol.KeepLatest && r.Operation != v1.OperationList
	})
	if notable != nil || len(history) == 0 {
		return notable
	}
	return &history[len(history)-1]
}

// Named returns the newest run with this name or number, or nil if there is none.
func Named(history []Run, nameOrNumber string) *Run {
	return lastMatching(history, func(r Run) bool { return RefersTo(nameOrNumber, r.Name) })
}

// LatestListing returns the newest successful run of `stackjob resources`, which lists the resources in the state, or nil if there is none.
func LatestListing(history []Run) *Run {
	return lastMatching(history, func(r Run) bool { return r.Operation == v1.OperationList && r.Phase == RunSucceeded })
}

// ChangedSince names the last run that has changed the state after this run, or the run that is changing it now. It is empty if there is
// no such run, so that a list of the resources which this run has made still holds.
func (r *Run) ChangedSince(stack *v1.Stack) string {
	if current := stack.Status.CurrentUpdate; current != nil && current.Claim != nil && protocol.KindOf(current).ChangesState() {
		return current.Name
	}
	if last := stack.Status.StateChangedBy; v1.RunSequence(last) > r.Number() {
		return last
	}
	return ""
}

// RefersTo reports whether a word that a person has typed is the name of a run, or the number at the end of that name.
func RefersTo(word, runName string) bool {
	return word == runName || NameOrNumber(word) == strconv.FormatInt(v1.RunSequence(runName), 10)
}

// NameOrNumber returns the word by which a person has named a run, without the sign in "#4", which is how the page writes a run's number.
func NameOrNumber(word string) string {
	if number := strings.TrimPrefix(word, "#"); number != "" {
		return number
	}
	return word
}

func lastMatching(history []Run, matches func(Run) bool) *Run {
	for _, r := range slices.Backward(history) {
		if matches(r) {
			return &r
		}
	}
	return nil
}
