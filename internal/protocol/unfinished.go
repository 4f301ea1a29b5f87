package protocol

import (
	"slices"
)

// An update that fails or is killed leaves steps that are only planned or started. This file says what has become of each.

// withoutEvents are the kinds of step for which Pulumi's engine sends no event. If an update stops early, nobody can tell whether it has
// done them.
var withoutEvents = []string{OpOptions, OpLifecycle, OpInputs}

// Interrupted returns the steps of an update that has failed or was killed, with their final states. A step that was started becomes
// unknown, and a replacement is judged by its two halves. upToDate says that the list shows every step that the update had begun. Only then
// can a step that is still planned become not done. Otherwise it becomes unknown too.
func Interrupted(steps []Step, upToDate bool) []Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		switch {
		case step.State == StepPlanned && upToDate && !slices.Contains(withoutEvents, step.Op):
			steps[i].State = StepNotDone
		case step.State == StepPlanned, step.State == StepStarted:
			steps[i].State = StepUnknown
		}
	}

	halves := map[string][]StepState{}
	for _, step := range steps {
		if IsHalf(step.Op) {
			halves[step.URN] = append(halves[step.URN], step.State)
		}
	}
	for i, step := range steps {
		if step.Op == OpReplace && len(halves[step.URN]) > 0 {
			steps[i].State = stateOfReplacement(halves[step.URN])
		}
	}
	return steps
}

// stateOfReplacement returns the state of a replacement, given the states of its halves, which create the new resource and delete the old.
// Pulumi's own step "replace" does nothing, and is done long before the old resource is deleted. A half that is not in the list has not
// begun.
func stateOfReplacement(halves []StepState) StepState {
	anyDone := slices.Contains(halves, StepDone)
	switch {
	case len(halves) > 1 && !slices.ContainsFunc(halves, func(half StepState) bool { return half != StepDone }):
		return StepDone
	case anyDone:
		return StepHalfDone
	case slices.Contains(halves, StepUnknown):
		return StepUnknown
	}
	return StepNotDone
}
