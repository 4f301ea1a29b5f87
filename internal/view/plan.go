package view

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// PlanStanding says in a word how a plan stands. A plan that is no longer pending has its v1.PlanOutcome.
type PlanStanding string

// A pending plan has one of these standings, or has been rejected.
const (
	PlanAwaitingApproval PlanStanding = "awaiting-approval"
	// PlanApproved is a plan that is approved or needs no approval, and has not been applied yet.
	PlanApproved PlanStanding = "approved"
	// PlanOutdated is a plan whose Stack has changed, and which the operator has yet to replace.
	PlanOutdated PlanStanding = "outdated"
)

// Plan says how a plan stands, or what became of it.
type Plan struct {
	ID       string       `json:"id"`
	Standing PlanStanding `json:"state"`
	// Text is the standing in words, as in "applied by run app-3, approved by alice".
	Text       string        `json:"text"`
	UsedBy     string        `json:"usedBy,omitempty"`
	ApprovedBy string        `json:"approvedBy,omitempty"`
	Rejection  *v1.Rejection `json:"rejection,omitempty"`
}

// AddPlan sets the field Plan if the run has made a plan that the Stack still knows of. The run and the Stack may be nil.
func (r *Run) AddPlan(stack *v1.Stack) {
	if r == nil || stack == nil || stack.PreviewOf() != "" {
		return
	}
	for _, pending := range stack.Status.Plans() {
		if pending.Run == r.Name {
			r.Plan = new(PlanOf(stack, pending))
			return
		}
	}
	if i := slices.IndexFunc(stack.Status.PastPlans, func(past v1.PastPlan) bool { return past.Run == r.Name }); i >= 0 {
		r.Plan = new(pastPlan(stack.Status.PastPlans[i]))
	}
}

// AddPlans calls AddPlan for each run of a history.
func AddPlans(history []Run, stack *v1.Stack) {
	for i := range history {
		history[i].AddPlan(stack)
	}
}

// PlanOf says how one of the Stack's pending plans stands.
func PlanOf(stack *v1.Stack, plan *v1.Plan) Plan {
	if rejection := stack.RejectionOf(plan); rejection != nil {
		return pastPlan(v1.PastPlan{ID: plan.ID, Outcome: v1.PlanRejected, Rejection: rejection})
	}
	p := Plan{ID: Line(plan.ID)}
	switch run := stack.Status.CurrentUpdate; {
	case run != nil && run.PlanID == plan.ID:
		p.Standing, p.Text = PlanApproved, "being applied by run "+run.Name
		p.UsedBy = run.Name
	case !plan.IsFor(stack):
		p.Standing, p.Text = PlanOutdated, "out of date"
	case stack.AwaitsApproval(plan):
		p.Standing, p.Text = PlanAwaitingApproval, "awaits approval"
	default:
		p.Standing, p.Text = PlanApproved, "not applied yet"
	}
	if p.Standing == PlanApproved {
		p.ApprovedBy = plan.ApprovedBy
	}
	p.Text = Line(p.Text + approvedBy(p.ApprovedBy))
	return p
}

func pastPlan(past v1.PastPlan) Plan {
	p := Plan{
		ID: Line(past.ID), Standing: PlanStanding(past.Outcome),
		UsedBy: past.UsedBy, ApprovedBy: past.ApprovedBy, Rejection: past.Rejection,
	}
	switch {
	case past.Rejection != nil:
		p.Text = past.Rejection.Describe()
	case past.Outcome == v1.PlanApplied:
		p.Text = "applied by run " + past.UsedBy + approvedBy(past.ApprovedBy)
	case past.Outcome == v1.PlanFailed:
		p.Text = "failed in run " + past.UsedBy + approvedBy(past.ApprovedBy)
	case past.Outcome == v1.PlanReplaced:
		p.Text = "replaced because of " + past.Cause
	default:
		p.Text = "dropped without being applied"
	}
	p.Text = Line(p.Text)
	return p
}

func approvedBy(approver string) string {
	if approver == "" {
		return ""
	}
	return ", approved by " + approver
}
