package view

import (
	"cmp"
	"reflect"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Group is the plans that have one operation and one shape.
type Group struct {
	Operation v1.Operation   `json:"operation"`
	Plans     []ReviewedPlan `json:"plans"`
	// Counts says how many resources each kind of change affects in one plan.
	Counts map[string]int32 `json:"counts"`
	// Changes has the steps of the plans, with only the values that are the same in all of them. Varying names the other values.
	Changes []protocol.Change `json:"changes"`
	Varying []string          `json:"varying,omitempty"`
	// Cut says that Changes is incomplete. Unreadable says why there is no list of changes at all. With either, the group has one plan.
	Cut        bool   `json:"cut"`
	Unreadable string `json:"unreadable,omitempty"`
	// Difference says how the shape differs from that of the first group.
	Difference Difference `json:"difference,omitzero"`

	shape Shape
}

// GroupByShape merges groups of one plan, and returns them in the order of Review.Groups. It leaves its argument as it is.
func GroupByShape(plans []Group) []Group {
	review := Review{Groups: []Group{}}
	for _, one := range plans {
		review.add(one)
	}
	slices.SortStableFunc(review.Groups, func(a, b Group) int { return cmp.Compare(b.rank(), a.rank()) })
	return review.Groups
}

// ShapeOnly makes a group of one plan that has the plan's shape, but neither Changes nor remarks. That is small, and stays true for as long
// as the plan exists. The arguments run and readErr are what reading the plan's logbook has given.
func ShapeOnly(stack StackName, plan *v1.Plan, run *Run, readErr error) Group {
	reviewed := ReviewedPlan{StackName: stack, Plan: Plan{ID: plan.ID}, Run: plan.Run}
	group := groupOfOne(reviewed, plan, run, readErr)
	group.Changes = nil
	return group
}

func groupOfOne(reviewed ReviewedPlan, plan *v1.Plan, run *Run, readErr error) Group {
	group := Group{Operation: plan.Operation, Counts: plan.Changes, Changes: []protocol.Change{}, Plans: []ReviewedPlan{reviewed}}
	if readErr != nil {
		group.Unreadable = Line(readErr.Error())
		return group
	}
	changes, err := run.Changes()
	switch extent := shapeExtent(run, changes); {
	case err != nil:
		group.Unreadable = Line(err.Error())
	case extent == Unknown:
		group.Unreadable = Line("the ConfigMap " + plan.Run + " no longer shows the plan")
	default:
		group.Cut = extent == Partial
		group.Changes = append(group.Changes, inShapeOrder(changes.List)...)
		group.shape = ShapeOf(changes.List)
	}
	return group
}

// add puts a group of one plan into the group of its shape, or else after the other groups.
func (r *Review) add(one Group) {
	i := slices.IndexFunc(r.Groups, func(group Group) bool {
		return group.IsComplete() && one.IsComplete() && group.Operation == one.Operation && slices.Equal(group.shape, one.shape)
	})
	if i < 0 {
		one.Plans, one.Changes = slices.Clone(one.Plans), slices.Clone(one.Changes) // The plans that join the group change these.
		r.Groups = append(r.Groups, one)
		return
	}
	group := &r.Groups[i]
	group.Plans = append(group.Plans, one.Plans...)
	for step, change := range one.Changes {
		group.keepSharedValues(step, change)
	}
}

// keepSharedValues leaves a step of the group with only the values that the same step of another plan has too,
// so that one Stack's value is never shown as that of all.
func (g *Group) keepSharedValues(step int, other protocol.Change) {
	own := &g.Changes[step]
	own.Name = g.shape[step].Name
	own.ValuesCut = own.ValuesCut || other.ValuesCut
	var shared []protocol.PropertyChange
	for _, value := range own.Values {
		if slices.ContainsFunc(other.Values, func(v protocol.PropertyChange) bool { return reflect.DeepEqual(v, value) }) {
			shared = append(shared, value)
		}
	}
	for _, value := range slices.Concat(own.Values, other.Values) {
		isShared := slices.ContainsFunc(shared, func(v protocol.PropertyChange) bool { return v.Path == value.Path })
		name := Line(value.Path + " of " + cmp.Or(own.Name, "the stack"))
		if !isShared && !slices.Contains(g.Varying, name) {
			g.Varying = append(g.Varying, name)
		}
	}
	own.Values = shared
}

// IsComplete reports whether the group's list has all the steps of its plans.
func (g Group) IsComplete() bool { return !g.Cut && g.Unreadable == "" }

// Shape returns the steps that each of the group's plans has, with the destructive ones first.
func (g Group) Shape() Shape { return g.shape }

// ID is the same for complete groups of one operation and one shape, whichever plans they have.
func (g Group) ID() string {
	parts := []string{string(g.Operation)}
	for _, step := range g.shape {
		parts = append(parts, step.Op, step.Type, step.Name, step.Details)
	}
	return v1.Digest(parts...)
}

func (g Group) rank() int {
	if !g.IsComplete() {
		return 0
	}
	return len(g.Plans)
}

// Stacks names the Stacks whose plans are in the group.
func (g Group) Stacks() (names []StackName) {
	for _, plan := range g.Plans {
		names = append(names, plan.StackName)
	}
	return names
}
