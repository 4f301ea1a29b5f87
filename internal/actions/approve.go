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
	// Steps approves only which resources and properties the plan changes, and lets their values differ in the update, as a timestamp does.
	// The field spec.planMatch: Steps does the same for every plan.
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
the pending plan and asks.

With -l or -A, it shows the waiting plans of many Stacks grouped by shape, asks once, and
approves the plans that it has shown.`,
			Example: "  stackjob approve app\n  stackjob approve app \"$plan\" --wait\n  stackjob approve -l tier=prod",
		},
		Params: []Param{
			{Name: "plan", Label: "The id of the plan", Presence: RequiredInForms, Choices: ChoiceOfPlans, Text: &a.Plan},
			{
				Name: "steps", Label: "Let the values differ, as a timestamp does", IsFlag: true, Presence: Optional, Switch: &a.Steps,
				Help: "hold the update to the plan's resources and properties, but let their values differ",
			},
		},
		MayAsk: true, CanWait: true, InBulk: true,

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
	approval.goal = view.Goal{Revision: plan.Revision}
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

// choosePlan returns the pending plan with this id. If id is empty, it returns the plan that awaits approval, and that of a
// StackOperation if there are two. It returns a Refusal if there is no such plan, if the plan has been rejected, or if the Stack's spec
// or request annotation has changed since the plan was made. The argument verb is only for the message.
func choosePlan(stack *v1.Stack, id string, verb view.Verb) (*v1.Plan, error) {
	plans := stack.Status.Plans()
	// A Stack that previews a pull request has a plan too, but that plan is never applied, so it can be neither approved nor rejected.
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
