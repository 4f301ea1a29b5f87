package decide

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A run can change its own input: a program may write to a ConfigMap that its Stack refers to, or two Stacks may take
// each other's outputs. Such a Stack would run for ever, so it stalls once its input has differed after too many runs in a row.

const maxReruns = 10

// countRerun counts in status.reruns how many runs in a row were due only because referenced values changed during the run before.
func (d *draft) countRerun() {
	before, revision := d.inputBefore()
	if before == nil || !before.IsFor(d.Stack) || d.superseded(revision) {
		d.Status.Reruns = nil
		return
	}
	if !d.valuesDifferFrom(*before) {
		return
	}

	former := d.Status.Reruns
	next := &v1.Reruns{
		Input: d.input(), Revision: d.lastSeen().Revision, Sequence: d.Status.Sequence,
		Count: 1, Parts: d.Inputs.Parts, Versions: d.Inputs.Versions,
	}
	if former != nil {
		next.Differing = differingParts(former.Parts, next.Parts)
	}
	// If the values changed while the Stack was at rest, someone else changed them, and the count ends. But where Stacks take
	// each other's outputs, each is at rest while the others run.
	selfCaused := d.ended != nil || d.Inputs.Circular
	switch {
	case former != nil && former.Sequence == next.Sequence && former.Versions == next.Versions:
		// No run has begun and nobody has written since the last count, so the count stands.
	case !selfCaused || (former != nil && former.Sequence == next.Sequence):
		d.Status.Reruns = nil
	case len(next.Differing) == 0:
		d.Status.Reruns = next
	default:
		next.Count += former.Count
		d.Status.Reruns = next
	}
}

// inputBefore returns the earlier input and revision with which countRerun compares the current ones. They come from status.reruns if that
// is set, and otherwise from the latest run.
func (d *draft) inputBefore() (*v1.Input, string) {
	status := &d.Status
	switch ended := StackjobRun(&d.Stack.Status); {
	case status.Reruns != nil:
		return &status.Reruns.Input, status.Reruns.Revision
	case ended != nil && protocol.KindOf(ended).For == protocol.ForStack:
		return &ended.Input, revisionToCompare(ended.StateID, ended.Commit)
	case status.PendingPlan != nil:
		return &status.PendingPlan.Input, status.PendingPlan.Revision
	case status.LastUpdate != nil:
		return &status.LastUpdate.Input, status.LastUpdate.LastAttemptedCommit
	}
	return nil, ""
}

// valuesDifferFrom reports whether the referenced values have changed since this input in a way that makes a run due. New credentials
// make a run due only after a failure.
func (f facts) valuesDifferFrom(input v1.Input) bool {
	failed := f.Status.LastUpdate != nil && f.Status.LastUpdate.State == v1.OutcomeFailed
	return differ(input.ConfigDigest, f.Inputs.ConfigDigest) || (failed && differ(input.CredentialsDigest, f.Inputs.CredentialsDigest))
}

func differingParts(before, now map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if before[name] != now[name] {
			names = append(names, name)
		}
	}
	return names
}

// forgetReruns ends the count when the Stack has come to rest. Stacks that take each other's outputs
// come to rest between any two runs, so they keep counting until they reach the limit.
func (d *draft) forgetReruns() {
	if reruns := d.Status.Reruns; reruns != nil && (!d.Inputs.Circular || reruns.Count >= maxReruns) {
		d.Status.Reruns = nil
	}
}

func stallOnReruns(f facts) *ruling {
	reruns := f.Status.Reruns
	if reruns == nil || reruns.Count < maxReruns {
		return nil
	}
	return stallForGood(f, v1.ReasonInputKeepsChanging, fmt.Sprintf(
		"The Stack has run %d times in a row with the same spec and revision, because this differed after each run: the %s. "+
			"Look for what a run writes there, such as a timestamp. The Stack goes on when someone else changes it, or after: %s",
		reruns.Count, strings.Join(reruns.Differing, " and the "), f.askAgain(f.Stack.RunName(f.Status.Sequence)))+f.orAbandon())
}
