package view

import (
	"cmp"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

// Dependency is what the search for a root cause needs to know of a Stack.
type Dependency struct {
	Prerequisites []string

	phase    Phase
	reason   string
	deleting bool
	// behind is the operator's own account of why the Stack's dependents must wait. It is empty if they need not.
	behind string
}

// DependencyOf returns a Stack's part in a chain of prerequisites.
func DependencyOf(stack *v1.Stack) Dependency {
	outline, situation := decide.OutlineOf(stack), SituationOf(stack)
	return Dependency{
		Prerequisites: outline.Prerequisites,
		phase:         situation.Phase,
		reason:        situation.Reason,
		deleting:      stack.Deleting(),
		behind:        outline.Behind,
	}
}

func (d Dependency) awaitsPrerequisites() bool { return d.reason == v1.ReasonPrerequisite }

// problem says why the Stack holds its dependents up, as the rest of a sentence that begins with its name.
func (d Dependency) problem() string {
	switch {
	case d.deleting:
		return d.behind
	case d.phase == PhaseFailed:
		return "has failed with " + cmp.Or(d.reason, "no reason given")
	case d.phase == PhaseStalled:
		return "is stalled with " + d.reason
	case d.phase == PhaseAwaitingApproval:
		return "awaits approval"
	case d.phase == PhaseRunning, d.phase == PhaseSuspended:
		return "is " + string(d.phase)
	case d.phase == PhaseWaiting && d.reason != "":
		return "is waiting with " + d.reason
	}
	return d.behind
}

// RootCause is a Stack that holds others up, and that does not itself wait for a prerequisite.
type RootCause struct {
	Stack string `json:"stack"`
	// Problem is the rest of a sentence that begins with the Stack's name, as in "awaits approval".
	Problem string `json:"problem"`
	// Visible is false if the Stack does not exist or cannot be read.
	Visible bool `json:"-"`
}

func (c RootCause) String() string { return Line(c.Stack + " " + c.Problem) }

// FindDependency looks a Stack of the same namespace up. It returns nil and no error if there is no such Stack.
type FindDependency func(name string) (*Dependency, error)

// RootCauses follows the prerequisites that a Stack waits for, through all Stacks that only wait themselves, and returns those at the
// ends. For a Stack that waits for no prerequisite, it looks nothing up and returns nil.
func RootCauses(waiting Dependency, find FindDependency) []RootCause {
	if !waiting.awaitsPrerequisites() {
		return nil
	}
	search := causeSearch{find: find, holds: map[string]bool{}}
	search.among(waiting.Prerequisites)
	return search.causes
}

type causeSearch struct {
	find FindDependency
	// holds says of each Stack that has been looked up whether it holds its dependents up.
	holds  map[string]bool
	causes []RootCause
}

// among adds the root causes behind these prerequisites, and reports whether any of them holds its dependents up.
func (s *causeSearch) among(prerequisites []string) (anyHolds bool) {
	for _, name := range prerequisites {
		if _, seen := s.holds[name]; !seen {
			s.visit(name)
		}
		anyHolds = anyHolds || s.holds[name]
	}
	return anyHolds
}

func (s *causeSearch) visit(name string) {
	stack, err := s.find(name)
	s.holds[name] = stack == nil || stack.behind != ""
	switch {
	case err != nil:
		s.causes = append(s.causes, RootCause{Stack: name, Problem: "may be the cause, but cannot be read: " + err.Error()})
		return
	case stack == nil:
		s.causes = append(s.causes, RootCause{Stack: name, Problem: "does not exist"})
		return
	case stack.behind == "":
		return
	}
	if stack.awaitsPrerequisites() {
		if onlyWaits := s.among(stack.Prerequisites); onlyWaits {
			return
		}
	}
	s.causes = append(s.causes, RootCause{Stack: name, Problem: stack.problem(), Visible: true})
}
