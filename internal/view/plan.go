package view

import (
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// PlanStanding is a plan's status in one word. For a plan that is rejected or no longer pending, it is a value of
// v1.PlanOutcome, such as "applied".
type PlanStanding string

// A pending plan has one of these standings, or has been rejected.
const (
	PlanAwaitingApproval PlanStanding = "awaiting-approval"
	// PlanApproved is a plan that is approved or needs no approval, and is being applied or has yet to be.
	PlanApproved PlanStanding = "approved"
	// PlanOfPreview is the plan of a pull request's preview, which is never applied.
	PlanOfPreview PlanStanding = "preview"
	// PlanOutdated is a plan that was made before the Stack's spec or request annotation last changed. The operator has yet to replace it.
	PlanOutdated PlanStanding = "outdated"
)

// Plan says what a plan is for, and how it stands or what became of it.
type Plan struct {
	ID        string       `json:"id"`
	Operation v1.Operation `json:"operation,omitempty"`
	Revision  string       `json:"revision,omitempty"`
	// Trigger says who or what asked for the plan.
	Trigger  string       `json:"trigger,omitempty"`
	Standing PlanStanding `json:"state"`
	// Text is the standing in words, as in "applied by run app-3, approved by alice".
	Text       string        `json:"text"`
	UsedBy     string        `json:"usedBy,omitempty"`
	ApprovedBy string        `json:"approvedBy,omitempty"`
	Rejection  *v1.Rejection `json:"rejection,omitempty"`
	// Affected names the other Stacks that use an output which the plan changes. It is empty until Run.AddAffected is called, and stays
	// empty unless the plan may still be applied.
	Affected Affected `json:"affected,omitzero"`
	// Gates compares a pending plan with what the Stacks in spec.promoteAfter have applied. It is empty until Run.AddGateComparisons is
	// called.
	Gates []GateComparison `json:"gates,omitempty"`
}

// Notes returns the sentences that are shown beside a plan's id. As far as they apply, they say that it is the plan of a destroy, which
// revision it is for, who asked for it, which other Stacks it affects, and how it compares with what its gates have applied.
func (p Plan) Notes() []string {
	var notes []string
	if p.Operation == v1.OperationDestroy {
		notes = append(notes, "It is the plan of a destroy.")
	}
	if p.Revision != "" {
		notes = append(notes, "It is for the revision "+ShortRevision(p.Revision)+".")
	}
	if p.Trigger != "" {
		notes = append(notes, "It was asked for by "+Line(p.Trigger)+".")
	}
	if affected := p.Affected.Describe(p.Operation); affected != "" {
		notes = append(notes, affected)
	}
	for _, gate := range p.Gates {
		notes = append(notes, gate.Notes()...)
	}
	return notes
}

// Describe returns the plan's id and standing, and then its notes, each on a line of its own.
func (p Plan) Describe() string {
	return strings.Join(append([]string{p.ID + ": " + p.Text}, p.Notes()...), "\n")
}

// AddPlan sets r.Plan if the run has made a plan that is among the Stack's pending plans or in its status.pastPlans. It does nothing if the
// run or the Stack is nil, or if the Stack only previews a pull request, a ref or a working tree.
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

// AddAffected sets r.Plan.Affected to the Stacks that use an output which the run's plan changes. The argument stack
// names the run's own Stack, and AddPlan must have been called first. Unless the plan changes outputs and may still be
// applied, it does nothing, and does not call listTakers.
func (r *Run) AddAffected(stack string, listTakers func() Takers) {
	if !r.MayChangeOutputs() || r.Plan == nil {
		return
	}
	if r.Plan.Standing == PlanAwaitingApproval || r.Plan.Standing == PlanApproved {
		r.Plan.Affected = AffectedBy(r, stack, listTakers())
	}
}

// AddPlans sets the field Plan of each run in the history that has made a plan which the Stack's status still has. The Stack may be nil.
func AddPlans(history []Run, stack *v1.Stack) {
	for i := range history {
		history[i].AddPlan(stack)
	}
}

// PlanOf says how one of the Stack's pending plans stands.
func PlanOf(stack *v1.Stack, plan *v1.Plan) Plan {
	p := Plan{ID: Line(plan.ID), Operation: plan.Operation, Revision: plan.Revision, Trigger: plan.Trigger}
	p.Rejection = stack.RejectionOf(plan)
	switch run := stack.Status.CurrentUpdate; {
	case p.Rejection != nil:
		p.Standing, p.Text = PlanStanding(v1.PlanRejected), p.Rejection.Describe()
	case run != nil && run.PlanID == plan.ID:
		p.Standing, p.Text = PlanApproved, "being applied by run "+run.Name
		p.UsedBy = run.Name
	case stack.PreviewOf() != "":
		p.Standing, p.Text = PlanOfPreview, "only a preview"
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

// PastPlan says what became of the plan with this id, or returns nil if the Stack's status.pastPlans does not have it.
func PastPlan(stack *v1.Stack, id string) *Plan {
	for _, past := range stack.Status.PastPlans {
		if past.ID == id {
			return new(pastPlan(past))
		}
	}
	return nil
}

func pastPlan(past v1.PastPlan) Plan {
	p := Plan{
		ID: Line(past.ID), Operation: past.Operation, Revision: past.Revision, Trigger: past.Trigger, Standing: PlanStanding(past.Outcome),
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
