package v1

import "slices"

// StackOpPlan returns the plan of the StackOperation in status.operation, or nil.
func (s *StackStatus) StackOpPlan() *Plan {
	if s.Operation == nil {
		return nil
	}
	return s.Operation.Plan
}

// Plans lists the plans that are still to be carried out: first the StackOperation's plan, then status.pendingPlan.
func (s *StackStatus) Plans() []*Plan {
	return slices.DeleteFunc([]*Plan{s.StackOpPlan(), s.PendingPlan}, func(plan *Plan) bool { return plan == nil })
}

// PlanToFollow returns the plan with this id, which a run has to follow, or nil if there is none. If a merge has approved the plan, the
// result points to the plan file that the pull request's preview saved.
func (s *StackStatus) PlanToFollow(id string) *Plan {
	for _, plan := range s.Plans() {
		if plan.ID == id {
			followed := *plan
			if s.Merge.Approves(id) {
				followed.Run, followed.Parts = s.Merge.Run, s.Merge.Parts
			}
			return &followed
		}
	}
	return nil
}

// RequiresApproval reports whether each change is planned first, and carried out only as planned.
func (s *StackSpec) RequiresApproval() bool {
	return s.Approval == ApprovalManual || s.Approval == ApprovalDestructive
}

// harmless lists the kinds of change that need no approval under `approval: Destructive`. Every other kind waits for approval, including
// any that a later version of Pulumi adds.
var harmless = []string{
	"create", "update", "import", "refresh", "refer", "discard", "protect", "retain", "rename", "options", "inputs", "outputs", "configure",
}

// Destructive reports whether a kind of change, such as "delete", may lose a resource or removes a safeguard such as protect.
func Destructive(change string) bool {
	return change != "same" && change != "read" && !slices.Contains(harmless, change)
}

// AwaitsApproval reports whether a plan waits for a person to decide. A rejected plan does not, so false does not mean approved.
func (s *Stack) AwaitsApproval(plan *Plan) bool {
	if s.RejectionOf(plan) != nil {
		return false
	}
	if plan == nil || s.Annotations[AnnotationApprove] == plan.ID || s.Status.Merge.Approves(plan.ID) {
		return false
	}
	for change := range plan.Changes {
		if s.Spec.Approval != ApprovalDestructive || Destructive(change) {
			return true
		}
	}
	return false
}
