package actions

import (
	"context"
	"fmt"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// Reject turns a pending plan down: either the Stack's plan or the plan of its current StackOperation.
type Reject struct {
	// Plan is the id of the plan that the person has reviewed. If it is empty, the pending plan is shown and has to be confirmed.
	Plan   string
	Reason string
}

func (a *Reject) Describe() Description {
	return Description{
		Verb:  view.VerbReject,
		Label: "Reject",
		Help: Help{
			Arguments: "STACK [PLAN] --reason TEXT",
			Short:     "Turn down the plan that a Stack waits on",
			Long: `Reject the pending plan, even one that is approved, unless its run has begun. The Stack
stalls until a new change or a retry makes a new plan. An operation ends. With PLAN,
the id of a plan that you have reviewed, it fails if another has taken its place.
Without, it shows the pending plan and asks.`,
			Example: `  stackjob reject app "$plan" --reason "it replaces the database"`,
		},
		Params: []Param{
			{Name: "plan", Label: "The id of the plan", Presence: RequiredInForms, Choices: ChoiceOfPlans, Text: &a.Plan},
			{Name: "reason", Label: "Why you reject it", IsFlag: true, Help: "why you reject the plan", Text: &a.Reason},
		},
		MayAsk: true, InBulk: true,

		ApproversAnnotation: v1.AnnotationReject,
	}
}

func (a *Reject) prepare(ctx context.Context, c *cluster.Client, stack *v1.Stack) (*Prepared, error) {
	reason := strings.Join(strings.Fields(protocol.Plain(a.Reason)), " ")
	if reason == "" {
		return nil, badValue("reason", "say why you reject the plan, with --reason").inForms("say why you reject the plan")
	}
	if len(reason) > v1.MaxRejectionReason {
		return nil, badValue("reason", "the reason takes %d bytes, and the limit is %d", len(reason), v1.MaxRejectionReason)
	}
	plan, err := choosePlan(stack, a.Plan, view.VerbReject)
	if err != nil {
		return nil, err
	}
	if stack.Status.HasBegun(plan) {
		refusal := notApplicable("the run %s has begun to apply the plan %s", stack.Status.CurrentUpdate.Name, plan.ID)
		return nil, refusal.suggest("stop it", view.VerbCancel)
	}
	rejection := answer{
		annotation: v1.AnnotationReject, value: plan.ID + " " + reason, signature: v1.AnnotationRejectedBy,
		message: view.Line(describeRejection(stack, plan)),
	}
	if a.Plan != "" {
		return &Prepared{write: rejection}, nil
	}
	diff, err := readPlan(ctx, c, stack, plan)
	if err != nil {
		return nil, err
	}
	confirmation := fmt.Sprintf("This rejects the plan %s, so that its %s does not run.", plan.ID, plan.Operation)
	return &Prepared{Plan: &diff, Confirmation: view.Line(confirmation), write: rejection}, nil
}

// CanReject reports whether a pending plan can still be rejected, so that the web page can offer the form. An approved plan can, until a
// pod has claimed the run that applies it. A plan that is out of date, already rejected or only a preview cannot.
func CanReject(stack *v1.Stack, plan *v1.Plan) bool {
	_, err := choosePlan(stack, plan.ID, view.VerbReject)
	return err == nil && !stack.Status.HasBegun(plan)
}

func describeRejection(stack *v1.Stack, plan *v1.Plan) string {
	message := fmt.Sprintf("Rejected the plan %s of the Stack %s: %s.", plan.ID, stack.Name, protocol.DescribeChanges(plan.Changes))
	if run := stack.Status.CurrentUpdate; run != nil && run.PlanID == plan.ID {
		return message + " The run " + run.Name + " is withdrawn, unless it begins before the operator sees this."
	}
	if plan == stack.Status.StackOpPlan() {
		return message + " The operation " + stack.Status.Operation.Name + " ends."
	}
	return message
}
