package v1

import (
	"fmt"
	"strings"
)

// PastPlan says what became of a plan that is no longer pending.
type PastPlan struct {
	// The plan's id.
	ID string `json:"id"`
	// The run that made the plan.
	Run string `json:"run"`
	// up, refresh, destroy, or what a StackOperation asked for.
	Operation Operation `json:"operation,omitempty"`
	// The revision of the source.
	Revision string `json:"revision,omitempty"`
	// Who or what asked for the plan.
	Trigger string `json:"trigger,omitempty"`
	// applied, failed, rejected, replaced or dropped.
	Outcome PlanOutcome `json:"outcome"`
	// The run that applied the plan, or tried to.
	UsedBy string `json:"usedBy,omitempty"`
	// Who approved the plan, if that is known.
	ApprovedBy string `json:"approvedBy,omitempty"`
	// What made a replaced plan out of date, such as a new revision.
	Cause string `json:"cause,omitempty"`
	// Present if the plan was rejected.
	Rejection *Rejection `json:"rejection,omitempty"`
}

// PlanOutcome is what became of a plan.
type PlanOutcome string

// The outcomes of a plan.
const (
	PlanApplied PlanOutcome = "applied"
	// PlanFailed is a plan whose run failed, and may have applied a part of it.
	PlanFailed   PlanOutcome = "failed"
	PlanRejected PlanOutcome = "rejected"
	// PlanReplaced is a plan that went out of date before any of it was applied.
	PlanReplaced PlanOutcome = "replaced"
	// PlanDropped is a plan that was given up for another reason, as when its StackOperation was deleted.
	PlanDropped PlanOutcome = "dropped"
)

// ApproverOf names the person or the merge that has approved the plan with this id. It is empty if neither is known.
func (s *Stack) ApproverOf(id string) string {
	if person := s.signer(AnnotationApprovedBy, id); person != "" {
		return person
	}
	if merge := s.Status.Merge; merge.Approves(id) {
		return TheMergeOf(merge.PullRequest)
	}
	return ""
}

// TheMergeOf is what stands in the place of an approver's name if a merge has approved a plan.
func TheMergeOf(pullRequest int64) string {
	return fmt.Sprintf("the merge of pull request %d", pullRequest)
}

// signer returns the name in the annotation approved-by or rejected-by, unless the annotation is about another plan.
func (s *Stack) signer(annotation, id string) string {
	signed, name, _ := strings.Cut(s.Annotations[annotation], " ")
	if signed != id {
		return ""
	}
	return name
}
