// Package failure has the error type by which any part of the runner gives the reason and the message of a failed run.
package failure

import (
	"fmt"
	"slices"
)

// Error is an error that becomes the reason and the message of a run's result.
type Error struct {
	// Reason is one of the reasons in apis/v1, such as UpdateFailed.
	Reason  string
	Message string
	// Final says that the same run would fail again, so the operator does not retry it.
	Final bool
	// Blockers names the obstacles that a person can remove: the holders of a lock, or the URNs of protected resources.
	Blockers []string
}

// New returns a failure that the operator retries.
func New(reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Final returns a failure that the operator does not retry.
func Final(reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...), Final: true}
}

func (e *Error) Error() string { return e.Message }

// BlockedBy sets the blockers, and returns the same failure.
func (e *Error) BlockedBy(blockers ...string) *Error {
	e.Blockers = slices.Compact(slices.Sorted(slices.Values(blockers)))
	return e
}
