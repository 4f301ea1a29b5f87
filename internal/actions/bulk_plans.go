package actions

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// planDecision is an action that approves or rejects a plan. In bulk, it is for the waiting plans of the Stacks, which the person is shown.
type planDecision interface {
	Action
	// forPlan returns the same decision about the plan with this id.
	forPlan(id string) Action
}

func (a *Approve) forPlan(id string) Action { return &Approve{Plan: id, Steps: a.Steps} }

func (a *Reject) forPlan(id string) Action { return &Reject{Plan: id, Reason: a.Reason} }

// preparePlans gives the Bulk a part for each plan in the review of these Stacks.
func (b *Bulk) preparePlans(ctx context.Context, stacks []*v1.Stack, decision planDecision) error {
	review, err := b.client.Review(ctx, stacks)
	if err != nil {
		return err
	}
	verb := decision.Describe().Verb
	if len(review.Groups) == 0 {
		return notApplicable("none of the selected Stacks has a plan of its own to %s", verb)
	}
	byName := map[view.StackName]*v1.Stack{}
	for _, stack := range stacks {
		byName[view.NameOf(stack)] = stack
	}
	unseen := 0
	for _, group := range review.Groups {
		for _, name := range group.Stacks() {
			stack := byName[name]
			p := part{stack: stack, plan: stack.Status.PendingPlan.ID}
			p.action = decision.forPlan(p.plan)
			// A mistake such as a missing reason is reported before the person is asked.
			if _, err := Prepare(ctx, b.client, stack, p.action); err != nil {
				return err
			}
			if verb == view.VerbApprove && group.Unreadable != "" {
				p.refusal = notApplicable("the plan %s could not be shown", p.plan).suggest("make a new one", view.VerbRetry)
				unseen++
			}
			b.parts = append(b.parts, p)
		}
	}
	b.Review = &review
	b.Confirmation = fmt.Sprintf("This will %s %s.", verb, view.Count(len(b.parts)-unseen, "plan"))
	if unseen > 0 {
		b.Confirmation += fmt.Sprintf(" It leaves %s that cannot be shown.", view.Count(unseen, "plan"))
	}
	return nil
}

// ShownPlan names a plan that a person has been shown.
type ShownPlan struct {
	view.StackName
	ID string
}

// ApproveShown approves exactly these plans, for a front end that cannot keep a Bulk while the person decides. It leaves out each plan that
// no longer waits, and says so in its result. If it returns an error, it has changed nothing.
func ApproveShown(ctx context.Context, c *cluster.Client, plans []ShownPlan) ([]BulkResult, error) {
	var names []view.StackName
	for _, plan := range plans {
		names = append(names, plan.StackName)
	}
	now, err := c.StacksNamed(ctx, names)
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	var parts []part
	for i, plan := range plans {
		p := part{stack: now[i], plan: plan.ID, action: &Approve{Plan: plan.ID}}
		if p.stack == nil {
			p.stack = &v1.Stack{ObjectMeta: metav1.ObjectMeta{Namespace: plan.Namespace, Name: plan.Stack}}
			p.refusal = notApplicable("the Stack has been deleted meanwhile")
		}
		parts = append(parts, p)
	}
	return applyParts(ctx, c, parts, now), nil
}

// checkPlan returns a Refusal if the part decides a plan that is no longer the Stack's current one.
func (p part) checkPlan(stack *v1.Stack) error {
	pending := stack.Status.PendingPlan
	if p.plan == "" || (pending != nil && pending.ID == p.plan && pending.IsFor(stack)) {
		return nil
	}
	fate := "replaced meanwhile"
	if past := view.PastPlan(stack, p.plan); past != nil {
		fate = past.Text
	}
	return outdated("plan", "the plan %s no longer waits (%s)", p.plan, fate).suggestStatus()
}
