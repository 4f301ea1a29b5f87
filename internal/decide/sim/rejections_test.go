package sim_test

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

var rejection = move{"a plan of STACK is rejected (number CHOICE)", 2, func(_ *world, m *member, choice int) bool {
	if m.stack == nil || len(m.stack.Status.Plans()) == 0 {
		return false
	}
	plans := m.stack.Status.Plans()
	return m.annotate(v1.AnnotationReject, plans[(choice-1)%len(plans)].ID+" not now")
}}

var rejections = []move{
	manual, rejection, rejection,
	{"a plan of STACK is approved and then rejected", 1, func(w *world, m *member, choice int) bool {
		if m.stack == nil || len(m.stack.Status.Plans()) == 0 {
			return false
		}
		m.annotate(v1.AnnotationApprove, m.stack.Status.Plans()[0].ID)
		w.pass(m)
		rejection.do(w, m, choice)
		return true
	}},
	{"the rejection of STACK is removed", 1, func(_ *world, m *member, _ int) bool {
		return m.stack != nil && m.annotate(v1.AnnotationReject, "")
	}},
}

// checkPlans looks at a status that has just been written. Once a Stack has said that a plan is rejected, no run may follow that plan.
func (p *pass) checkPlans(before *v1.StackStatus) {
	m, status := p.m, &p.m.stack.Status
	if m.tampered { // a status that was put back does not know of a later rejection or run
		return
	}
	if settled := status.Settled; settled != nil && settled.Outcome == v1.OutcomeRejected {
		m.rejected = append(m.rejected, status.PendingPlan.ID)
	}
	for _, past := range status.PastPlans {
		if slices.ContainsFunc(before.Plans(), func(plan *v1.Plan) bool { return plan.ID == past.ID }) {
			m.checkPastPlan(past)
		}
	}
	for _, r := range m.runs {
		require(r.starts == 0 || !slices.Contains(m.rejected, r.PlanID), decidedOnce, "run %s follows a rejected plan", r.Name)
	}
}

func (m *member) checkPastPlan(past v1.PastPlan) {
	if past.Outcome == v1.PlanRejected {
		m.rejected = append(m.rejected, past.ID)
	}
	applied := slices.ContainsFunc(m.runs, func(r *run) bool { return r.PlanID == past.ID && r.recordedAs == v1.OutcomeSucceeded })
	touched := slices.ContainsFunc(m.runs, func(r *run) bool { return r.PlanID == past.ID && r.result != nil && r.result.Touched })
	saysUsed := past.Outcome == v1.PlanApplied || past.Outcome == v1.PlanFailed
	require(applied == (past.Outcome == v1.PlanApplied), trueReport, "the plan of run %s is said to be %s", past.Run, past.Outcome)
	require(saysUsed || !touched, trueReport, "the plan of run %s has changed something, and is said to be %s", past.Run, past.Outcome)
}
