package view

import (
	"cmp"
	"slices"
	"strconv"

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
	// The runs' numbers alone do not give the order, because a Stack that is deleted and created again numbers its runs from 1 again.
	slices.SortFunc(runs, func(a, b Run) int {
		if order := a.Created.Compare(b.Created); order != 0 {
			return order
		}
		return cmp.Compare(a.Number(), b.Number())
	})
	return runs
}

// Latest returns the run that people mean if they name none, or nil if the history is empty. Drift checks and lists of the
// resources would hide the last update, so Latest returns such a run only if the history has no other.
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
	return lastMatching(history, func(r Run) bool { return refersTo(nameOrNumber, r.Name) })
}

// LatestListing returns the newest run that has listed the resources of the state, or nil if there is none.
func LatestListing(history []Run) *Run {
	return lastMatching(history, func(r Run) bool { return r.Operation == v1.OperationList && r.Phase == RunSucceeded })
}

// refersTo reports whether a word that a person has typed is the name of a run, or the number at the end of that name.
func refersTo(word, runName string) bool {
	return word == runName || word == strconv.FormatInt(v1.RunSequence(runName), 10)
}

func lastMatching(history []Run, matches func(Run) bool) *Run {
	for _, r := range slices.Backward(history) {
		if matches(r) {
			return &r
		}
	}
	return nil
}
