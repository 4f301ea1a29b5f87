package view

import (
	"errors"
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Likeness says whether two shapes are equal.
type Likeness string

// The likeness is unknown if either shape is not completely known.
const (
	LikenessSame      Likeness = "same"
	LikenessDifferent Likeness = "different"
	LikenessUnknown   Likeness = "unknown"
)

// GateComparison compares a plan with what a Stack in spec.promoteAfter has applied for the same revision.
type GateComparison struct {
	// Gate is the name of that Stack, with its namespace if that is another.
	Gate string `json:"gate"`
	// Run names the run that has deployed the revision there.
	Run        string     `json:"run,omitempty"`
	Likeness   Likeness   `json:"shape"`
	Difference Difference `json:"difference,omitzero"`
	// Uncompared has the plan's steps of a kind that the run would not have listed, even if it has made that change too.
	Uncompared Shape `json:"uncompared,omitempty"`
	// Note says why the likeness is unknown, or else that the plan and the run do not start from the same revision.
	Note string `json:"note,omitempty"`
}

// GateReader reads what a plan is compared with.
type GateReader struct {
	Stack func(StackName) (*v1.Stack, error)
	// Run returns nil if the Stack has no such logbook.
	Run func(stack StackName, run string) (*Run, error)
}

// HasGateComparisons reports whether a pending plan is compared with what the Stacks in spec.promoteAfter have applied.
// Only the plan of the Stack's own update is.
func HasGateComparisons(stack *v1.Stack, plan *v1.Plan) bool {
	return plan != nil && plan == stack.Status.PendingPlan && plan.Operation == v1.OperationUp && len(gateStacks(stack)) > 0
}

// AddGateComparisons sets r.Plan.Gates if the run has made the Stack's pending plan. AddPlan must have been called first.
// For a Stack that names no other Stack in spec.promoteAfter, it reads nothing.
func (r *Run) AddGateComparisons(stack *v1.Stack, read GateReader) {
	if r == nil || r.Plan == nil || !HasGateComparisons(stack, stack.Status.PendingPlan) || stack.Status.PendingPlan.Run != r.Name {
		return
	}
	for _, gate := range gateStacks(stack) {
		comparison, err := r.compareWithGate(stack, gate, read)
		if err != nil {
			comparison = GateComparison{Likeness: LikenessUnknown, Note: Line(err.Error())}
		}
		comparison.Gate = gate.Stack
		if gate.Namespace != stack.Namespace {
			comparison.Gate = gate.Namespace + "/" + gate.Stack
		}
		r.Plan.Gates = append(r.Plan.Gates, comparison)
	}
}

// compareWithGate returns an error that says why, if the two shapes cannot be compared.
func (r *Run) compareWithGate(stack *v1.Stack, name StackName, read GateReader) (GateComparison, error) {
	revision, base := r.Plan.Revision, deployedRevision(stack)
	if revision != "" && revision == base {
		return GateComparison{}, errors.New("this Stack has deployed the revision already, so the plan has another cause")
	}
	planned, err := r.completeShape()
	if err != nil {
		return GateComparison{}, err
	}
	gate, err := read.Stack(name)
	if err != nil {
		return GateComparison{}, err
	}
	deployed := gate.Status.Deployed
	i := slices.IndexFunc(deployed, func(d v1.Deployment) bool { return d.Revision == revision })
	if i < 0 || deployed[i].Run == "" {
		return GateComparison{}, errors.New("its status names no run that has deployed this revision")
	}
	run, err := read.Run(name, deployed[i].Run)
	if err != nil {
		return GateComparison{}, err
	}
	if run == nil {
		return GateComparison{}, fmt.Errorf("the run %s, which has deployed this revision there, is no longer kept", deployed[i].Run)
	}
	applied, err := run.completeShape()
	if err != nil {
		return GateComparison{}, err
	}
	comparison := GateComparison{Run: run.Name, Likeness: LikenessSame, Note: noteOnStart(base, deployed[:i])}
	comparison.Difference = planned.Against(applied)
	if !followedPlan(gate, run.Name, applied) {
		extra := comparison.Difference.Extra
		comparison.Difference.Extra = slices.DeleteFunc(slices.Clone(extra), onlyPlansList)
		comparison.Uncompared = extra.without(comparison.Difference.Extra)
	}
	if len(comparison.Difference.Extra) > 0 || len(comparison.Difference.Missing) > 0 {
		comparison.Likeness = LikenessDifferent
	}
	return comparison, nil
}

// onlyPlansList reports whether the runner finds such a step in Pulumi's plan file. An update without a plan has no such file.
func onlyPlansList(step ShapeStep) bool {
	return slices.Contains([]string{protocol.OpOutputs, protocol.OpInputs, protocol.OpOptions, protocol.OpLifecycle}, step.Op)
}

// followedPlan reports whether an update of the gate's Stack is known to have had a plan.
func followedPlan(gate *v1.Stack, run string, applied Shape) bool {
	usedPlan := slices.ContainsFunc(gate.Status.PastPlans, func(past v1.PastPlan) bool { return past.UsedBy == run })
	return usedPlan || slices.ContainsFunc(applied, func(step ShapeStep) bool { return step.Op == protocol.OpOutputs })
}

func (r *Run) completeShape() (Shape, error) {
	changes, err := r.Changes()
	if err != nil {
		return nil, err
	}
	if shapeExtent(r, changes) != Complete {
		return nil, fmt.Errorf("the run %s has left no complete list of its changes", r.Name)
	}
	return ShapeOf(changes.List), nil
}

// deployedRevision returns the revision that the Stack has deployed last, or "" if there is none.
func deployedRevision(stack *v1.Stack) string {
	if deployed := stack.Status.Deployed; len(deployed) > 0 {
		return deployed[len(deployed)-1].Revision
	}
	if last := stack.Status.LastUpdate; last != nil {
		return last.LastSuccessfulCommit
	}
	return ""
}

// noteOnStart returns a sentence if a plan starts from another revision than the run that it is compared with. The plan starts from base,
// and before has what the gate's Stack had deployed before that run.
func noteOnStart(base string, before []v1.Deployment) string {
	i := slices.IndexFunc(before, func(d v1.Deployment) bool { return d.Revision == base })
	switch {
	case base == "" && len(before) == 0:
		return ""
	case base == "":
		return "This Stack has deployed no revision yet, and that run has followed earlier ones."
	case i < 0:
		return "This plan starts from the revision " + ShortRevision(base) + ", and that run may have started from another."
	case i < len(before)-1:
		return fmt.Sprintf("This plan spans %d commits that were deployed there one by one, and that run is only the last.", len(before)-i)
	}
	return ""
}

// Notes returns the comparison as sentences, and a line for each step that differs.
func (c GateComparison) Notes() []string {
	gate := Line(c.Gate)
	if c.Likeness == LikenessUnknown {
		return []string{"It cannot be compared with what was applied in " + gate + ": " + c.Note + "."}
	}
	verb := "has the shape of"
	if c.Likeness == LikenessDifferent {
		verb = "differs from"
	}
	notes := []string{Line(fmt.Sprintf("It %s what was applied in %s by the run %s.", verb, gate, c.Run))}
	if c.Note != "" {
		notes = append(notes, c.Note)
	}
	return slices.Concat(notes, c.Difference.Lines(gate), c.Uncompared.lines("Not compared, since only a plan lists it: "))
}
