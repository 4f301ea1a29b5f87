package view

import (
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// StackName names a Stack among those of several namespaces.
type StackName struct {
	Namespace string `json:"namespace"`
	Stack     string `json:"stack"`
}

// NameOf returns a Stack's name with its namespace.
func NameOf(stack *v1.Stack) StackName {
	return StackName{Namespace: stack.Namespace, Stack: stack.Name}
}

// Review is the waiting plans of many Stacks, grouped by shape. `stackjob diff -l` prints it.
type Review struct {
	// Groups has the largest group first. A plan whose shape is not completely known has a group of its own, after the others.
	Groups []Group `json:"groups"`
	// Destructive has every step of any plan that may lose a resource, as far as the plans' lists show them.
	Destructive []DestructiveStep `json:"destructive,omitempty"`
	// Others has the Stacks without a waiting plan of their own, such as those that are still making it.
	Others []OtherStack `json:"others,omitempty"`
	// StackOpPlans has the waiting plans of StackOperations. They are in no group, since each is one person's request about one Stack.
	StackOpPlans []ReviewedPlan `json:"operationPlans,omitempty"`
}

// ReviewedPlan is one Stack's plan in a Review.
type ReviewedPlan struct {
	StackName
	Plan
	// Run names the run that has made the plan.
	Run string `json:"-"`
	// Remarks has what a reviewer should know of this plan apart from its steps, such as the advice of a policy.
	Remarks []string `json:"remarks,omitempty"`
}

// DestructiveStep is a step that may lose a resource, with the Stacks whose plans have it.
type DestructiveStep struct {
	ShapeStep
	Stacks []StackName `json:"stacks"`
}

// OtherStack is a Stack that has no plan to review.
type OtherStack struct {
	StackName
	Phase Phase `json:"phase"`
}

// WaitingPlan returns the Stack's own plan if it awaits approval, and otherwise nil.
func WaitingPlan(stack *v1.Stack) *v1.Plan {
	if plan := stack.Status.PendingPlan; plan != nil && PlanOf(stack, plan).Standing == PlanAwaitingApproval {
		return plan
	}
	return nil
}

// ReviewOf groups the waiting plans of these Stacks. It calls readRun for each Stack with such a plan. That function returns the run that
// has made the plan, or nil if its logbook has gone.
func ReviewOf(stacks []*v1.Stack, readRun func(*v1.Stack, *v1.Plan) (*Run, error)) Review {
	var (
		review Review
		plans  []Group
	)
	for _, stack := range stacks {
		if plan := UnapprovedStackOpPlan(stack); plan != nil {
			review.StackOpPlans = append(review.StackOpPlans, ReviewedPlan{StackName: NameOf(stack), Plan: PlanOf(stack, plan)})
		}
		plan := WaitingPlan(stack)
		if plan == nil {
			review.Others = append(review.Others, OtherStack{StackName: NameOf(stack), Phase: PhaseOf(stack)})
			continue
		}
		run, err := readRun(stack, plan)
		plans = append(plans, groupOfOne(reviewedPlan(stack, plan, run), plan, run, err))
	}
	review.Groups = GroupByShape(plans)
	for i, group := range review.Groups {
		if group.IsComplete() {
			review.Groups[i].Difference = group.shape.Against(review.Groups[0].shape)
		}
	}
	review.Destructive = destructiveSteps(review.Groups)
	return review
}

func reviewedPlan(stack *v1.Stack, plan *v1.Plan, run *Run) ReviewedPlan {
	reviewed := ReviewedPlan{StackName: NameOf(stack), Plan: PlanOf(stack, plan), Run: plan.Run}
	if plan.Note != "" {
		reviewed.Remarks = append(reviewed.Remarks, Line(plan.Note))
	}
	if !run.Ended() {
		return reviewed
	}
	if run.Plan != nil {
		reviewed.Plan = *run.Plan
	}
	if affected := reviewed.Affected.Describe(plan.Operation); affected != "" {
		reviewed.Remarks = append(reviewed.Remarks, affected)
	}
	for _, gate := range reviewed.Gates {
		reviewed.Remarks = append(reviewed.Remarks, strings.Join(gate.Notes(), "\n"))
	}
	for _, violation := range run.Result.Violations {
		reviewed.Remarks = append(reviewed.Remarks, "advice: "+Line(violation.String()))
	}
	return reviewed
}

func destructiveSteps(groups []Group) (steps []DestructiveStep) {
	position := map[ShapeStep]int{}
	for _, group := range groups {
		for _, step := range group.shape {
			if !v1.Destructive(step.Op) {
				continue
			}
			if _, listed := position[step]; !listed {
				position[step] = len(steps)
				steps = append(steps, DestructiveStep{ShapeStep: step})
			}
			listed := &steps[position[step]]
			listed.Stacks = append(listed.Stacks, group.Stacks()...)
		}
	}
	return steps
}
