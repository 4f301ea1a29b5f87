package view

import (
	"slices"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// PlanStanding says in a word how a plan stands. A plan that is no longer pending has its v1.PlanOutcome.
type PlanStanding string

// A pending plan has one of these standings, or has been rejected.
const (
	PlanAwaitingApproval PlanStanding = "awaiting-approval"
	// PlanApproved is a plan that is approved or needs no approval, and has not been applied yet.
	PlanApproved PlanStanding = "approved"
	// PlanOfPreview is the plan of a pull request's preview, which is never applied.
	PlanOfPreview PlanStanding = "preview"
	// PlanOutdated is a plan whose Stack has changed, and which the operator has yet to replace.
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
	// Affected is filled in by Run.AddAffected, and only while the plan may still be applied.
	Affected Affected `json:"affected,omitzero"`
}

// Notes returns the sentences that are shown beside a plan's id.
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
	return notes
}

// Describe returns the plan's id and standing, and then its notes, each on a line of its own.
func (p Plan) Describe() string {
	return strings.Join(append([]string{p.ID + ": " + p.Text}, p.Notes()...), "\n")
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

// AddAffected adds the Stacks that the run's plan affects, after AddPlan. It calls listTakers only if the plan changes outputs.
func (r *Run) AddAffected(stack string, listTakers func() Takers) {
	if !r.MayChangeOutputs() || r.Plan == nil {
		return
	}
	if r.Plan.Standing == PlanAwaitingApproval || r.Plan.Standing == PlanApproved {
		r.Plan.Affected = AffectedBy(r, stack, listTakers())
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
