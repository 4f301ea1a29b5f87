package v1

// OnDrift says what a Stack does when a drift check finds a difference.
// +kubebuilder:validation:Enum=Report;Repair
type OnDrift string

// The answers to drift.
const (
	DriftReport OnDrift = "Report"
	DriftRepair OnDrift = "Repair"
)

// Repair is the drift that the latest checks have found under `onDrift: Repair`.
type Repair struct {
	// The input of the last update before the check.
	Input `json:",inline"`
	// The revision of that update.
	Revision string `json:"revision,omitempty"`
	// The next update refreshes first, and so puts the resources back.
	Due bool `json:"due,omitempty"`
	// How many checks in a row have found each resource to differ.
	Found map[string]int32 `json:"found,omitempty"`
}

// RepairIsDue reports whether the Stack's next update has to refresh first, because a check has found drift.
func (s *Stack) RepairIsDue() bool {
	repair := s.Status.Repair
	return repair != nil && repair.Due && s.Spec.OnDrift == DriftRepair && s.Spec.Operation() == OperationUp
}

// Repeats reports whether a run has the spec, the configuration and the revision that were deployed when the drift was found.
func (r *Repair) Repeats(run *CurrentUpdate) bool {
	return run.Generation == r.Generation && run.ReconcileRequest == r.ReconcileRequest && run.ConfigDigest == r.ConfigDigest &&
		run.Commit == r.Revision
}
