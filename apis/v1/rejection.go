package v1

import "strings"

// Rejection is a person's refusal of a plan.
type Rejection struct {
	// Who has rejected the plan. It is empty if the annotation rejected-by did not say.
	By string `json:"by,omitempty"`
	// Why the plan was rejected, in that person's words.
	Reason string `json:"reason,omitempty"`
}

// MaxRejectionReason is the length, in bytes, of the longest reason that the status keeps whole.
const MaxRejectionReason = 500

// Describe returns, for example, "rejected by alice: it deletes the database".
func (r *Rejection) Describe() string {
	text := "rejected"
	if r.By != "" {
		text += " by " + r.By
	}
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	return text
}

// RejectionOf returns the rejection of a plan, or nil if it has none. A rejection outweighs an approval, until a run has begun to
// apply the plan. Once the status has a rejection, it no longer depends on the annotation, which the next rejection overwrites.
func (s *Stack) RejectionOf(plan *Plan) *Rejection {
	if plan == nil || s.Status.HasBegun(plan) {
		return nil
	}
	if plan.Rejection != nil {
		return plan.Rejection
	}
	id, reason, _ := strings.Cut(s.Annotations[AnnotationReject], " ")
	if id != plan.ID {
		return nil
	}
	return &Rejection{By: s.signer(AnnotationRejectedBy, plan.ID), Reason: strings.TrimSpace(reason)}
}

// HasBegun reports whether a pod has claimed a run that applies the plan, so that resources may be changing.
func (s *StackStatus) HasBegun(plan *Plan) bool {
	run := s.CurrentUpdate
	return run != nil && run.PlanID == plan.ID && run.Claim != nil
}
