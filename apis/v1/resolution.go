package v1

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// PendingCreates returns the pending operations that need a person's answer.
func (s *StackStatus) PendingCreates() []PendingOperation {
	return slices.DeleteFunc(slices.Clone(s.PendingOperations), func(op PendingOperation) bool {
		return op.Type != PendingCreate
	})
}

// Answers reports whether the resolution says what to do about urn.
func (r *Resolution) Answers(urn string) bool {
	return r != nil && (r.Import[urn] != "" || slices.Contains(r.Discard, urn))
}

// Resolution is a person's answer about the interrupted creates that a run found: which of the resources exist, and which do not.
//
// +kubebuilder:object:generate=false
type Resolution struct {
	Run string `json:"run"`
	// Import maps the URN of each resource that exists to its ID.
	Import map[string]string `json:"import,omitempty"`
	// Discard lists the URNs of the resources that do not exist.
	Discard []string `json:"discard,omitempty"`
	// AllowDelete lets the update delete or replace what is imported.
	AllowDelete bool `json:"allowDelete,omitempty"`
}

// Resolution returns the answer in the annotation stackjob.io/resolve-pending. It returns nil if there is no answer, no create is pending,
// or the answer names another run. It returns an error if the answer is unreadable, incomplete or contradictory.
func (s *Stack) Resolution() (*Resolution, error) {
	text, creates := s.Annotations[AnnotationResolvePending], s.Status.PendingCreates()
	if text == "" || len(creates) == 0 {
		return nil, nil
	}
	var resolution Resolution
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&resolution); err != nil {
		return nil, fmt.Errorf("the annotation %s cannot be read: %w", AnnotationResolvePending, err)
	}
	if resolution.Run != creates[0].Run {
		return nil, nil
	}
	for _, op := range creates {
		if !resolution.Answers(op.URN) {
			return nil, fmt.Errorf("the annotation %s has no answer for %s", AnnotationResolvePending, op.URN)
		}
		if resolution.Import[op.URN] != "" && slices.Contains(resolution.Discard, op.URN) {
			return nil, fmt.Errorf("the annotation %s both imports and discards %s", AnnotationResolvePending, op.URN)
		}
	}
	return &resolution, nil
}
