package protocol

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// JoinPending joins lists of pending operations, keeping the first of each URN and type.
func JoinPending(lists ...[]v1.PendingOperation) []v1.PendingOperation {
	var all []v1.PendingOperation
	for _, op := range slices.Concat(lists...) {
		if len(all) < MaxPending && !slices.ContainsFunc(all, func(o v1.PendingOperation) bool { return o.URN == op.URN && o.Type == op.Type }) {
			all = append(all, op)
		}
	}
	return all
}

// Unlisted returns the pending operations that Pulumi's state does not know of.
func Unlisted(pending []v1.PendingOperation) []v1.PendingOperation {
	return slices.DeleteFunc(slices.Clone(pending), func(op v1.PendingOperation) bool { return !op.Unlisted })
}
