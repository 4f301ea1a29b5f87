package view

import (
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Takers has the outputs that each Stack of a namespace takes from others, by that Stack's name.
type Takers map[string][]v1.OutputRef

// TakersAmong returns what these Stacks take.
func TakersAmong(stacks []*v1.Stack) Takers {
	takers := Takers{}
	for _, stack := range stacks {
		takers[stack.Name] = OutputsTakenBy(stack)
	}
	return takers
}

// OutputsTakenBy lists the outputs that make a Stack run when they change. An entry without a key stands for all outputs of its Stack.
func OutputsTakenBy(stack *v1.Stack) []v1.OutputRef { return decide.OutlineOf(stack).Takes }

// Affected names the Stacks that take an output which a plan changes.
type Affected struct {
	Stacks []string `json:"stacks,omitempty"`
	// Unsure says that the plan's list of changes is cut, so that Stacks has every Stack which takes any output.
	Unsure bool `json:"unsure,omitempty"`
	// Unknown says that the namespace's Stacks could not be listed.
	Unknown bool `json:"unknown,omitempty"`
}

// MayChangeOutputs reports whether it is worth looking for the Stacks that the run's plan affects.
func (r *Run) MayChangeOutputs() bool { return r.Ended() && r.Result.Changes[protocol.OpOutputs] > 0 }

// AffectedBy returns the Stacks that are affected if the named Stack applies the plan of this run. If takers is nil, they are unknown.
func AffectedBy(run *Run, stack string, takers Takers) Affected {
	changed, unsure := changedOutputs(run)
	if len(changed) == 0 && !unsure {
		return Affected{}
	}
	if takers == nil {
		return Affected{Unknown: true}
	}
	var names []string
	for name, refs := range takers {
		if slices.ContainsFunc(refs, func(ref v1.OutputRef) bool { return ref.Stack == stack && (unsure || takesAny(ref, changed)) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return Affected{Stacks: names, Unsure: unsure && len(names) > 0}
}

// changedOutputs names the stack's outputs that a run changes. If unsure is true, the run's logbook may not list them all.
func changedOutputs(run *Run) (names []string, unsure bool) {
	changes, _ := run.Changes() // If the list cannot be read, its extent is Unknown.
	if i := slices.IndexFunc(changes.List, protocol.Change.ChangesStackOutputs); i >= 0 {
		return changes.List[i].Properties, changes.List[i].MayLackProperties()
	}
	return nil, changes.Extent != Complete
}

func takesAny(ref v1.OutputRef, outputs []string) bool {
	return ref.Key == "" || slices.ContainsFunc(outputs, func(name string) bool {
		return ref.Key == protocol.OutputKey(name) || ref.Key == protocol.SuffixedOutputKey(name)
	})
}

// Describe returns a sentence about the Stacks that a plan of this operation affects. It is empty if there are none.
func (a Affected) Describe(operation v1.Operation) string {
	names := strings.Join(a.Stacks, ", ")
	switch {
	case a.Unknown:
		return "It changes outputs. The Stacks that take them could not be listed."
	case len(a.Stacks) == 0:
		return ""
	case operation == v1.OperationDestroy:
		return Line("These Stacks lose outputs that they take: " + names + ".")
	case a.Unsure:
		return Line("These Stacks may run again, since they take outputs that may change: " + names + ".")
	}
	return Line("These Stacks will run again, since they take outputs that change: " + names + ".")
}
