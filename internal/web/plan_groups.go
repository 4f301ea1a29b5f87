package web

import (
	"maps"
	"net/url"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// These keep the overview short. A group's own screen has all its plans and all its steps.
const (
	// maxHarmlessGroups applies to the groups that cannot lose a resource, and not under the filter "awaiting approval".
	maxHarmlessGroups   = 8
	maxPlansOfGroup     = 8
	maxHarmlessSteps    = 4
	maxDestructiveSteps = 100
)

// planGroups is the overview's section "Waiting plans".
type planGroups struct {
	Count int
	// Unread counts the plans that the page has yet to read.
	Unread int
	Groups []planGroup
	// MoreGroups counts the harmless groups that are left out, which AllLink shows.
	MoreGroups int
	AllLink    string
	// Unreadable has the plans whose steps cannot be shown, and WhyUnreadable gives the reason for the first of them.
	Unreadable    some[planLink]
	WhyUnreadable string
}

// planGroup is the plans of one shape, in short.
type planGroup struct {
	Count  int
	Counts string
	Plans  some[planLink]
	// Link leads to the screen on which the group is approved. For a group of one plan, that is the screen of its run.
	Link                string
	Destructive, Others some[view.ShapeStep]
	// Difference says how an outlier differs from the largest group.
	Difference []string
	Cut        bool
}

// planLink leads to the screen of a waiting plan.
type planLink struct {
	view.StackName
	Link, Counts string
	Destructive  bool
}

// planGroups groups the waiting plans of these rows by shape. It returns nil unless at least two wait, since one plan is no group.
func (v *visit) planGroups(rows []*row, query url.Values) (*planGroups, error) {
	waiting := keep(rows, func(r *row) bool { return r.waitingPlan != nil })
	if len(waiting) < 2 {
		return nil, nil
	}
	shapes, unread, err := v.waitingShapes(waiting, loadingAfter)
	if err != nil {
		return nil, err
	}
	links := v.planLinks(waiting)
	section := &planGroups{Count: len(waiting), Unread: unread, AllLink: linkWith(query, "state", string(view.PhaseAwaitingApproval))}
	section.addUnreadable(shapes, links)

	groups := view.GroupByShape(slices.DeleteFunc(shapes, func(one view.Group) bool { return one.Unreadable != "" }))
	showsAll := query.Get("state") == string(view.PhaseAwaitingApproval)
	for i, group := range groups {
		if i >= maxHarmlessGroups && isHarmless(group) && !showsAll {
			section.MoreGroups++
			continue
		}
		shown := summaryOf(group, links)
		shown.Difference = differenceOfOutlier(group, groups[0])
		if shown.Count > 1 {
			shown.Link = v.base + "/plans/" + group.ID() + linkWith(query, "state", filterAll)
		}
		section.Groups = append(section.Groups, shown)
	}
	return section, nil
}

func (v *visit) planLinks(waiting []*row) map[view.StackName]planLink {
	links := map[view.StackName]planLink{}
	for _, r := range waiting {
		links[r.stackName()] = planLink{
			StackName:   r.stackName(),
			Link:        v.base + view.Path(r.Namespace, r.Name, r.waitingPlan.Run),
			Counts:      view.Line(protocol.DescribeChanges(r.waitingPlan.Changes)),
			Destructive: countsDestructive(r.waitingPlan.Changes),
		}
	}
	return links
}

func countsDestructive(counts map[string]int32) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(counts)), v1.Destructive)
}

func isHarmless(group view.Group) bool {
	return group.IsComplete() && !slices.ContainsFunc(group.Shape(), isDestructiveStep)
}

func isDestructiveStep(step view.ShapeStep) bool { return v1.Destructive(step.Op) }

// addUnreadable lists every unreadable plan whose counts say that it may lose a resource, and a few of the others.
func (s *planGroups) addUnreadable(shapes []view.Group, links map[view.StackName]planLink) {
	var destructive, others []planLink
	for _, one := range shapes {
		if one.Unreadable == "" {
			continue
		}
		if s.WhyUnreadable == "" {
			s.WhyUnreadable = one.Unreadable
		}
		if link := links[one.Plans[0].StackName]; link.Destructive {
			destructive = append(destructive, link)
		} else {
			others = append(others, link)
		}
	}
	s.Unreadable = firstOf(append(destructive, others...), max(len(destructive), maxPlansOfGroup))
}

func summaryOf(group view.Group, links map[view.StackName]planLink) planGroup {
	var plans []planLink
	for _, name := range group.Stacks() {
		plans = append(plans, links[name])
	}
	var destructive, others []view.ShapeStep
	for _, step := range group.Shape() {
		if isDestructiveStep(step) {
			destructive = append(destructive, step)
		} else {
			others = append(others, step)
		}
	}
	return planGroup{
		Count:       len(plans),
		Counts:      describeGroup(group),
		Plans:       firstOf(plans, maxPlansOfGroup),
		Link:        plans[0].Link,
		Destructive: firstOf(destructive, maxDestructiveSteps),
		Others:      firstOf(others, maxHarmlessSteps),
		Cut:         group.Cut,
	}
}

// describeGroup says what each plan of a group does, as in "up: create 1, update 2".
func describeGroup(group view.Group) string {
	return view.Line(string(group.Operation) + ": " + protocol.DescribeChanges(group.Counts))
}

// differenceOfOutlier says how a group differs from the largest. It returns nil unless the group is a smaller variant of that one,
// since the plans of unrelated projects differ in every step.
func differenceOfOutlier(group, largest view.Group) []string {
	if !group.IsComplete() || len(group.Plans) >= len(largest.Plans) {
		return nil
	}
	difference := group.Shape().Against(largest.Shape())
	if len(difference.Missing) == len(largest.Shape()) {
		return nil
	}
	return difference.Lines("the largest group")
}
