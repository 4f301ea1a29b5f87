package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/actions"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// planGroupScreen is the data of plan_group.html. The screen does not keep itself current, so no plan can join the group while the visitor
// reads it.
type planGroupScreen struct {
	frame
	// Group is nil if no plan of the shape waits.
	Group          *view.Group
	Counts         string
	Plans          []groupMember
	Steps          []groupStep
	ApproveURL     string
	ApproveDenial  string
	OverviewLink   string
	HasDestructive bool
}

type groupMember struct {
	view.ReviewedPlan
	Link string
}

// FormValue names the plan in the form "Approve". readShownPlans reads it.
func (m groupMember) FormValue() string { return m.Namespace + "/" + m.Stack + "/" + m.ID }

type groupStep struct {
	protocol.Change
	Destructive bool
}

// showPlanGroup shows the waiting plans of one shape, among the Stacks of the namespace and the search in the URL.
func (v *visit) showPlanGroup() error {
	query := v.r.URL.Query()
	scope := linkWith(query, "state", filterAll)
	screen := planGroupScreen{
		frame:        v.frame("Waiting plans"),
		ApproveURL:   v.base + "/plans/approve" + scope,
		OverviewLink: v.base + "/" + scope,
	}
	stacks, err := v.stacksWithShape(v.r.PathValue("shape"), query)
	if err != nil {
		return err
	}
	// The values and the remarks are not cached, so they are read now, just as `stackjob diff -l` reads them.
	review, err := v.client.Review(v.ctx, stacks)
	if err != nil {
		return err
	}
	for _, group := range review.Groups {
		if group.IsComplete() && group.ID() == v.r.PathValue("shape") {
			screen.addGroup(group)
			screen.ApproveDenial = v.groupDenial(stacks)
		}
	}
	return render(v, http.StatusOK, "plan_group", screen)
}

// stacksWithShape reads the Stacks whose waiting plan has a shape, as far as the visitor's watches know.
func (v *visit) stacksWithShape(id string, query url.Values) ([]*v1.Stack, error) {
	const patience = time.Minute
	namespace := strings.TrimSpace(query.Get("namespace"))
	namespaces, err := v.listableNamespaces(namespace)
	if err != nil {
		return nil, err
	}
	var rows []*row
	err = wait.PollUntilContextTimeout(v.ctx, cluster.RetryPause, patience, true, func(context.Context) (loaded bool, err error) {
		var loading bool
		rows, loading, err = v.rows(namespaces)
		return !loading, err
	})
	if err != nil {
		return nil, err
	}
	shapes, _, err := v.waitingShapes(search(ofNamespace(rows, namespace), query.Get("q")), patience)
	if err != nil {
		return nil, err
	}
	groups := view.GroupByShape(shapes)
	i := slices.IndexFunc(groups, func(group view.Group) bool { return group.IsComplete() && group.ID() == id })
	if i < 0 {
		return nil, nil
	}
	stacks, err := v.client.StacksNamed(v.ctx, groups[i].Stacks())
	return slices.DeleteFunc(stacks, func(stack *v1.Stack) bool { return stack == nil }), err
}

func (s *planGroupScreen) addGroup(group view.Group) {
	s.Group, s.Counts = &group, describeGroup(group)
	for _, plan := range group.Plans {
		s.Plans = append(s.Plans, groupMember{ReviewedPlan: plan, Link: s.Base + view.Path(plan.Namespace, plan.Stack, plan.Run)})
	}
	for _, change := range group.Changes {
		s.Steps = append(s.Steps, groupStep{Change: change, Destructive: view.IsDestructive(change)})
		s.HasDestructive = s.HasDestructive || view.IsDestructive(change)
	}
}

// groupDenial says why the visitor may approve none of the plans of these Stacks. It asks about one Stack of each namespace.
func (v *visit) groupDenial(stacks []*v1.Stack) string {
	oneOfEach := slices.CompactFunc(slices.Clone(stacks), func(a, b *v1.Stack) bool { return a.Namespace == b.Namespace })
	for _, stack := range oneOfEach {
		if !actions.IsReservedForOthers(v.ctx, v.client, stack, v1.AnnotationApprove) {
			return ""
		}
	}
	return "You may not approve these Stacks. That takes the right to patch stacks, and to approve them where approvers are set up."
}

// approvePlanGroup approves the plans that the form names, and no others.
func (v *visit) approvePlanGroup() error {
	plans, err := readShownPlans(v.r.PostFormValue("plans"))
	if err != nil {
		return v.notDone(err)
	}
	apply := func(ctx context.Context) (note, error) {
		results, err := actions.ApproveShown(ctx, v.client, plans)
		if err != nil {
			return note{}, err
		}
		return noteAboutApprovals(results), nil
	}
	return v.applyInBackground(apply, strings.TrimSuffix(v.base+"/"+linkWith(v.r.URL.Query(), "state", filterAll), "?"))
}

func readShownPlans(text string) ([]actions.ShownPlan, error) {
	var plans []actions.ShownPlan
	for word := range strings.FieldsSeq(text) {
		namespace, rest, _ := strings.Cut(word, "/")
		stack, id, _ := strings.Cut(rest, "/")
		if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(stack)) > 0 || id == "" {
			return nil, fmt.Errorf("the form has %q, which is not a namespace, a Stack and a plan", view.Line(word))
		}
		plans = append(plans, actions.ShownPlan{StackName: view.StackName{Namespace: namespace, Stack: stack}, ID: id})
	}
	if len(plans) == 0 {
		return nil, errors.New("the form names no plan")
	}
	return plans, nil
}

// noteAboutApprovals counts the approved plans, and names each of the others.
func noteAboutApprovals(results []actions.BulkResult) note {
	var problems, warnings []string
	for _, result := range results {
		name := result.Namespace + "/" + result.Stack
		switch {
		case errors.Is(result.Err, errAlreadyDone):
			// An earlier send of the same form has approved the plan.
		case result.Progress == actions.NotDone:
			problems = append(problems, view.Line(name+" was not approved: "+result.Err.Error()+"."))
		case result.Progress == actions.Unknown:
			problems = append(problems, view.Line(name+" may or may not have been approved: "+result.Err.Error()+"."))
		case result.Warning != "":
			warnings = append(warnings, view.Line(name+" was approved, but "+result.Warning+"."))
		}
	}
	headline := "Approved " + view.Count(len(results), "plan") + "."
	if len(problems) > 0 {
		headline = fmt.Sprintf("Approved %d of %s.", len(results)-len(problems), view.Count(len(results), "plan"))
	}
	lines := slices.Concat([]string{headline}, problems, warnings)
	return note{Text: strings.Join(lines, "\n"), Warning: len(lines) > 1}
}
