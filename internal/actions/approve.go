package actions

import (
	"context"
	"fmt"
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// Approve approves a pending plan: either the Stack's plan or the plan of its current StackOperation.
type Approve struct {
	// Plan is the id of the plan that the person has reviewed. If it is empty, the pending plan is shown and has to be confirmed.
	Plan string
	// Steps approves the plan's steps with any values, as spec.planMatch: Steps does for every plan.
	Steps bool
}

func (a *Approve) Describe() Description {
	return Description{
		Verb:  view.VerbApprove,
		Label: "Approve",
		Help: Help{
			Arguments: "STACK [PLAN]",
			Short:     "Approve the plan that a Stack waits on",
			Long: `Approve the pending plan of a Stack with spec.approval. With PLAN, the id of a
plan that you have reviewed, it fails if another has taken its place. Without, it shows
the pending plan and asks.`,
			Example: "  stackjob approve app\n  stackjob approve app \"$plan\" --wait",
		},
		Params: []Param{
			{Name: "plan", Label: "The id of the plan", Presence: RequiredInForms, Choices: ChoiceOfPlans, Text: &a.Plan},
			{
				Name: "steps", Label: "Let the values differ, as a timestamp does", IsFlag: true, Presence: Optional, Switch: &a.Steps,
				Help: "hold the update to the plan's resources and properties, but let their values differ",
			},
		},
		MayAsk: true, CanWait: true,

		ApproversAnnotation: v1.AnnotationApprove,
	}
}

func (a *Approve) prepare(ctx context.Context, c *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	plan, err := choosePlan(stack, a.Plan, view.VerbApprove)
	if err != nil {
		return nil, err
	}
	message := fmt.Sprintf("Approved the plan %s of the Stack %s: %s.", plan.ID, stack.Name, protocol.DescribeChanges(plan.Changes))
	approval := answer{annotation: v1.AnnotationApprove, value: plan.ID, signature: v1.AnnotationApprovedBy, message: view.Line(message)}
	approval.also = map[string]*string{v1.AnnotationApproveSteps: nil}
	if a.Steps {
		approval.also[v1.AnnotationApproveSteps] = &plan.ID
	}
	if plan == stack.Status.StackOpPlan() {
		approval.stackOp = stack.Status.Operation.Name
	}
	if a.Plan != "" {
		return &Prepared{write: approval}, nil
	}
	diff, err := readPlan(ctx, c, stack, plan)
	if err != nil {
		return nil, err
	}
	confirmation := fmt.Sprintf("This approves the plan %s, and starts its %s.", plan.ID, plan.Operation)
	if plan.Note != "" {
		confirmation = plan.Note + " " + confirmation
	}
	return &Prepared{Plan: &diff, Confirmation: view.Line(confirmation), write: approval}, nil
}

// choosePlan returns the pending plan that the person has named, or else the first that awaits approval, or else the first.
func choosePlan(stack *v1.Stack, id string, verb view.Verb) (*v1.Plan, error) {
	plans := stack.Status.Plans()
	// The preview of a pull request has a plan too, but that plan is never applied, so it cannot be approved.
	if len(plans) == 0 || stack.PreviewOf() != "" {
		return nil, notApplicable("the Stack %s has no plan to %s", stack.Name, verb).suggestStatus()
	}
	plan := plans[max(slices.IndexFunc(plans, stack.AwaitsApproval), 0)]
	if id != "" {
		named := slices.IndexFunc(plans, func(plan *v1.Plan) bool { return plan.ID == id })
		if named < 0 {
			refusal := outdated("plan", "the pending plan of the Stack %s is %s, not %q", stack.Name, plan.ID, id)
			return nil, refusal.suggest("review it", view.VerbDiff)
		}
		plan = plans[named]
	}
	if !plan.IsFor(stack) {
		refusal := outdated("plan", "the Stack %s has changed since the plan %s was made", stack.Name, plan.ID)
		return nil, refusal.suggest("wait for the next", view.VerbWait)
	}
	if rejection := stack.RejectionOf(plan); rejection != nil {
		refusal := notApplicable("the plan %s was %s", plan.ID, view.Line(rejection.Describe()))
		if plan == stack.Status.StackOpPlan() {
			return nil, refusal
		}
		return nil, refusal.suggest("make a new one", view.VerbRetry)
	}
	return plan, nil
}

func readPlan(ctx context.Context, c *cluster.Client, stack *v1.Stack, plan *v1.Plan) (view.Diff, error) {
	run, err := c.Stack(stack.Namespace, stack.Name).Run(ctx, plan.Run)
	if err != nil {
		return view.Diff{}, err
	}
	if !run.Ended() {
		return view.Diff{}, notApplicable("the ConfigMap %s no longer shows the plan", plan.Run).suggest("make a new one", view.VerbRetry)
	}
	c.Stack(stack.Namespace, stack.Name).AddPlan(ctx, run, stack)
	return view.DiffOf(run)
}
