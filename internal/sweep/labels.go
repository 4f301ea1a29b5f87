package sweep

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A run with the purpose plan-and-apply turns out to be either an update or a plan. The runner can say so only in the labels of its
// logbook, so the operator copies those labels to the Job and its pods.

// Relabel has the labels that a Job or a pod is to get.
type Relabel struct {
	Name      string
	Purpose   v1.Purpose
	Operation v1.Operation
}

// relabel returns the chore for a Job or a pod whose labels are out of date, or none.
func (s *sweeper) relabel(object metav1.Object) []Relabel {
	own := v1.Purpose(object.GetLabels()[v1.LabelPurpose])
	switch turnedOut := s.purposeOf(object.GetLabels()[v1.LabelRun]); {
	case turnedOut == v1.PurposeApply && own == v1.PurposePlanAndApply:
		return []Relabel{{Name: object.GetName(), Purpose: v1.PurposeApply, Operation: v1.OperationUp}}
	case turnedOut == v1.PurposePlan && (own == v1.PurposePlanAndApply || own == v1.PurposeApply):
		// A run goes back from an update to a plan if Pulumi refuses the update before it has changed anything.
		return []Relabel{{Name: object.GetName(), Purpose: v1.PurposePlan, Operation: v1.OperationPreview}}
	}
	return nil
}

// purposeOf returns the purpose that a run has had so far. It asks the status first, because the logbook in the cache may be behind,
// and a Job that is no longer watched would then never get its labels.
func (s *sweeper) purposeOf(run string) v1.Purpose {
	if s.stack != nil {
		if plan := s.stack.Status.PendingPlan; plan != nil && plan.Run == run {
			return v1.PurposePlan
		}
		if last := s.stack.Status.LastUpdate; last != nil && last.Name == run && last.Type == v1.OperationUp {
			return v1.PurposeApply
		}
	}
	if logbook := s.logbookOf(run); logbook != nil {
		return v1.Purpose(logbook.Labels[v1.LabelPurpose])
	}
	return ""
}
