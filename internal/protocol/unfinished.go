package protocol

import (
	"slices"
)

// An update that fails or is killed leaves steps that are only planned or started. This file says what has become of each.

// withoutEvents are the kinds of step that Pulumi carries out without an event. An update that stops early may have done them or not.
var withoutEvents = []string{OpOptions, OpLifecycle, OpInputs}

// Interrupted returns the steps of an update that has failed or was killed, none of them planned or started any more.
// upToDate says that the update has begun no step which the list does not know of.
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

// stateOfReplacement judges a replacement by its halves. Pulumi's own step "replace" does nothing, and is done long before the old
// resource is deleted. A half that is not in the list has not begun.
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
