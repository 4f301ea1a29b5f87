package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stackjob/stackjob/internal/protocol"
)

// ShapeStep is a step without its stack, its project and its values.
type ShapeStep struct {
	Op   string `json:"op"`
	Type string `json:"type"`
	// Name is empty for the stack's own resource, whose name consists of the project and the stack.
	Name string `json:"name,omitempty"`
	// Details has the properties that differ, in alphabetical order, or the former type and name of a renamed resource.
	Details string `json:"details,omitempty"`
}

// String returns, for example, "update aws:s3:Bucket logs (acl, tags)".
func (s ShapeStep) String() string {
	text := strings.TrimSpace(s.Op + " " + s.Type + " " + s.Name)
	if s.Details != "" {
		text += " (" + s.Details + ")"
	}
	return Line(text)
}

func shapeStepOf(change protocol.Change) ShapeStep {
	change.Properties = slices.Sorted(slices.Values(change.Properties))
	step := ShapeStep{Op: change.Op, Type: change.Type, Name: change.Name, Details: change.Details()}
	if change.Type == protocol.StackType {
		step.Name = ""
	}
	return step
}

// Shape is what a plan would do or a run has done, in a form that is equal for two Stacks that make the same change.
type Shape []ShapeStep

// ShapeOf returns the shape of a list of changes.
func ShapeOf(changes []protocol.Change) Shape {
	var shape Shape
	for _, change := range inShapeOrder(changes) {
		shape = append(shape, shapeStepOf(change))
	}
	return shape
}

// inShapeOrder returns the changes that make up a shape, with the destructive ones first. Pulumi's own order is of no use,
// since it differs from run to run.
func inShapeOrder(changes []protocol.Change) []protocol.Change {
	changes = slices.DeleteFunc(protocol.WithoutReplacementHalves(changes), func(change protocol.Change) bool {
		return change.State == protocol.StepNotDone
	})
	slices.SortStableFunc(changes, func(a, b protocol.Change) int {
		x, y := shapeStepOf(a), shapeStepOf(b)
		return cmp.Or(cmp.Compare(x.Type, y.Type), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Op, y.Op), cmp.Compare(x.Details, y.Details))
	})
	return protocol.DestructiveFirst(changes, func(change protocol.Change) string { return change.Op })
}

// shapeExtent says how much of a run's shape its list of changes shows. Only a Complete shape can be called equal to another.
func shapeExtent(run *Run, changes Changes) Extent {
	if changes.Extent != Complete {
		return changes.Extent
	}
	// A result counts as "unknown" the parts of Pulumi's report that the runner could not read.
	if run.Result.Changes["unknown"] > 0 || slices.ContainsFunc(changes.List, isCut) {
		return Partial
	}
	return Complete
}

// isCut reports whether the logbook may have had no room for a change's whole name, or for all of its properties.
func isCut(change protocol.Change) bool {
	endsEarly := func(text string) bool { return strings.HasSuffix(text, protocol.CutMark) }
	return change.MayLackProperties() || endsEarly(change.Name) || slices.ContainsFunc(change.Properties, endsEarly)
}

// Difference is how one shape differs from another.
type Difference struct {
	// Extra has the steps that only the one shape has, and Missing those that only the other has.
	Extra   Shape `json:"extra,omitempty"`
	Missing Shape `json:"missing,omitempty"`
}

// Against says how the shape differs from another.
func (s Shape) Against(other Shape) Difference {
	return Difference{Extra: s.without(other), Missing: other.without(s)}
}

// without counts equal steps, because two resources with different parents can have the same type and name.
func (s Shape) without(other Shape) (rest Shape) {
	unmatched := map[ShapeStep]int{}
	for _, step := range other {
		unmatched[step]++
	}
	for _, step := range s {
		if unmatched[step] > 0 {
			unmatched[step]--
		} else {
			rest = append(rest, step)
		}
	}
	return rest
}

// Lines lists the steps that differ, one on each line. The argument other names what the shape was compared with.
func (d Difference) Lines(other string) []string {
	return slices.Concat(d.Extra.lines("Only here: "), d.Missing.lines("Only in "+other+": "))
}

func (s Shape) lines(prefix string) (lines []string) {
	const most = 10
	for _, step := range s[:min(len(s), most)] {
		lines = append(lines, prefix+step.String())
	}
	if len(s) > most {
		lines = append(lines, prefix+Count(len(s)-most, "more step"))
	}
	return lines
}
