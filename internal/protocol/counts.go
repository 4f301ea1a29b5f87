package protocol

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// IsHalf reports whether op is one of the two halves of a replacement: the step that creates the new resource, or the step that deletes or
// forgets the old one. Pulumi lists these in addition to the step "replace".
func IsHalf(op string) bool { return op == opCreateReplacement || slices.Contains(opsOnOldHalf, op) }

const opCreateReplacement = "create-replacement"

// opsOnOldHalf are the steps by which a replacement gets rid of the old resource.
var opsOnOldHalf = []string{"delete-replaced", OpForgetReplaced}

// WithoutReplacementHalves leaves each replacement as the one change "replace", by dropping the steps that create the new resource and
// delete the old one. It keeps such a step if it has failed. It also keeps the step that forgets the old resource, since nothing else would
// tell that this resource is not deleted.
func WithoutReplacementHalves(changes []Change) []Change {
	type resource struct{ urn, resourceType, name string } // a change that was read from a summary has no URN
	replaced := map[resource]bool{}
	for _, change := range changes {
		if change.Op == OpReplace {
			replaced[resource{change.URN, change.Type, change.Name}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(change Change) bool {
		isListedApart := change.Op == OpForgetReplaced || change.State == StepFailed
		return IsHalf(change.Op) && replaced[resource{change.URN, change.Type, change.Name}] && !isListedApart
	})
}

// Count counts changes, with each replacement as one change. done counts those that are planned or done, by their op, such as create.
// unfinished counts the others by their state, such as failed. A forgotten resource counts under both "forget" and "delete".
func Count(changes []Change) (done map[string]int32, unfinished map[StepState]int32) {
	done, unfinished = map[string]int32{}, map[StepState]int32{}
	for _, change := range WithoutReplacementHalves(changes) {
		if change.State != StepPlanned && change.State != StepDone {
			unfinished[change.State]++
			continue
		}
		done[change.Op]++
		if change.Op == OpForget { // Results count a forgotten resource under both words, as Pulumi does: see DescribeChanges.
			done["delete"]++
		}
	}
	return done, unfinished
}

const noChanges = "no changes"

// DescribeChanges puts change counts into words, such as "create 2, delete 1" or "no changes".
func DescribeChanges(changes map[string]int32) string {
	var parts []string
	for _, op := range slices.Sorted(maps.Keys(changes)) {
		count := changes[op]
		if op == "delete" { // this count includes the resources that are only forgotten
			count -= changes[OpForget]
		}
		if op != "same" && count > 0 {
			parts = append(parts, fmt.Sprintf("%s %d", op, count))
		}
	}
	if len(parts) == 0 {
		return noChanges
	}
	return strings.Join(parts, ", ")
}

// DescribeChanges puts into words what a run has changed or planned, and what it has left unfinished.
func (r *Result) DescribeChanges() string {
	var unfinished []string
	for _, state := range []StepState{StepHalfDone, StepFailed, StepNotDone, StepUnknown} {
		if count := r.Unfinished[state]; count > 0 {
			unfinished = append(unfinished, fmt.Sprintf("%d %s", count, state.Words()))
		}
	}
	// A run that was killed may have begun steps that nobody has heard of.
	if r.Unclean && r.Touched && r.Unfinished[StepUnknown] == 0 {
		unfinished = append(unfinished, "the rest is unknown")
	}
	done := DescribeChanges(r.Changes)
	if len(unfinished) == 0 {
		return done
	}
	if done == noChanges && len(r.Unfinished) == 0 {
		return "changes unknown"
	}
	if done == noChanges {
		done = "nothing"
	}
	return "done: " + done + "; " + strings.Join(unfinished, ", ")
}
