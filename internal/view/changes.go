package view

import (
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Extent says how much of a run's changes a list has: all of them, only some, or an unknown part.
type Extent int

// An empty list of changes means "no changes" only if it is Complete.
const (
	Unknown Extent = iota
	Partial
	Complete
)

// Changes is what a run did to each resource, or what a plan would do.
type Changes struct {
	Extent Extent
	List   []protocol.Change
	// Omitted counts the changes that a partial list is known to lack.
	Omitted int
}

// Changes returns the run's changes. Their Extent is Unknown while the run goes on, and if it was killed before it could list them.
// It is also Unknown if the list cannot be read, and then the error says why.
func (r *Run) Changes() (Changes, error) {
	if !r.Ended() {
		return Changes{}, nil
	}
	document, stored := r.data[protocol.KeyChanges]
	if !stored {
		return r.changesFromSummary(), nil
	}
	parsed, err := protocol.ParseChanges(document)
	if err != nil {
		return Changes{}, fmt.Errorf("reading the changes of the run %s: %w", r.Name, err)
	}
	changes := Changes{Extent: Complete, List: protocol.AsChanges(parsed.Steps), Omitted: parsed.Omitted}
	if parsed.Omitted > 0 || slices.Contains(r.Result.Cut, protocol.KeyChanges) {
		changes.Extent = Partial
	}
	return changes, nil
}

// changesFromSummary reads the changes from summary.md, for a logbook that has no changes.json.
// The first release did not write that key, and a runner that dies before its update has begun leaves none.
func (r *Run) changesFromSummary() Changes {
	summary := r.data[protocol.KeySummary]
	changes := Changes{List: parseFirstReleaseSummary(summary)}
	switch {
	case slices.Contains(r.Result.Cut, protocol.KeySummary):
		changes.Extent = Partial
	case len(changes.List) > 0, summary != "" && r.Result.Succeeded():
		changes.Extent = Complete
	}
	return changes
}

// IsDestructive reports whether a change deletes, replaces, forgets or unprotects a resource.
func IsDestructive(change protocol.Change) bool { return v1.Destructive(change.Op) }

// Diff is a run with its changes. `stackjob diff` prints it.
type Diff struct {
	Run     *Run              `json:"run"`
	Changes []protocol.Change `json:"changes"`
	// Cut says that the run had more changes than its logbook has room for.
	Cut bool `json:"cut"`
}

// DiffOf returns a run together with its changes. It fails if the list of changes cannot be read.
func DiffOf(r *Run) (Diff, error) {
	changes, err := r.Changes()
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Run: r, Changes: changes.List, Cut: changes.Extent == Partial}
	if diff.Changes == nil {
		diff.Changes = []protocol.Change{} // Scripts expect [] in the JSON, not null.
	}
	return diff, nil
}
