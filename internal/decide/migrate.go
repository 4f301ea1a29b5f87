package decide

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// upgradeDigests converts the digests that an earlier release stored to today's form, so that an upgrade reruns nothing. It converts only
// digests of the current values. A digest of older values stays as it is, and so still counts as a change.
func (d *draft) upgradeDigests() {
	for _, input := range inputsOf(&d.Status) {
		input.ConfigDigest = cmp.Or(d.Inputs.Upgraded[input.ConfigDigest], input.ConfigDigest)
		input.CredentialsDigest = cmp.Or(d.Inputs.Upgraded[input.CredentialsDigest], input.CredentialsDigest)
	}
}

// formerConfigDigest returns the digest in status.lastSeen if an earlier release made it from the current
// configuration. Otherwise it is empty.
func (f facts) formerConfigDigest() string {
	if seen := f.Stack.Status.LastSeen; seen != nil && f.Inputs.Upgraded[seen.ConfigDigest] != "" {
		return seen.ConfigDigest
	}
	return ""
}

// ConfigDigests lists the digests of the configuration in a status.
func ConfigDigests(status *v1.StackStatus) (digests []string) {
	for _, input := range inputsOf(status) {
		if input.ConfigDigest != "" {
			digests = append(digests, input.ConfigDigest)
		}
	}
	return digests
}

// inputsOf returns pointers to the inputs in a status, so that the caller can edit them.
func inputsOf(status *v1.StackStatus) (inputs []*v1.Input) {
	if status.CurrentUpdate != nil {
		inputs = append(inputs, &status.CurrentUpdate.Input)
	}
	if status.LastUpdate != nil {
		inputs = append(inputs, &status.LastUpdate.Input)
	}
	if status.StoppedRuns != nil {
		inputs = append(inputs, &status.StoppedRuns.Input)
	}
	for _, plan := range status.Plans() {
		inputs = append(inputs, &plan.Input)
	}
	return inputs
}

// deployedBefore makes the first entry of status.deployed from the last successful update, for a status
// that an earlier release or the Pulumi Kubernetes Operator wrote without that list.
func deployedBefore(last *v1.LastUpdate, sourceID string) []v1.Deployment {
	if last == nil || last.LastSuccessfulCommit == "" || last.Type == v1.OperationPreview {
		return nil
	}
	deployment := v1.Deployment{Revision: last.LastSuccessfulCommit, SourceID: sourceID}
	if last.State == v1.OutcomeSucceeded {
		deployment.Run, deployment.Generation = last.Name, last.Generation
	}
	return []v1.Deployment{deployment}
}

// seenByFirstRelease derives status.lastSeen from the Stack's newest run, because the first release did not write that field.
func seenByFirstRelease(status *v1.StackStatus) v1.LastSeen {
	of := func(input v1.Input, revision string) v1.LastSeen {
		return v1.LastSeen{Generation: input.Generation, ReconcileRequest: input.ReconcileRequest, Revision: revision}
	}
	switch run := StackjobRun(status); {
	case run != nil:
		return of(run.Input, run.Commit)
	case status.PendingPlan != nil:
		return of(status.PendingPlan.Input, status.PendingPlan.Revision)
	case status.LastUpdate != nil && status.Sequence > 0 && !meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReconciling):
		return of(status.LastUpdate.Input, status.LastUpdate.LastAttemptedCommit)
	}
	return v1.LastSeen{}
}

// awaitSourceAfterUpgrade keeps a Stack that was waiting at an upgrade from turning Ready before its source
// has answered. The first release did not note for which revision a Stack waited.
func awaitSourceAfterUpgrade(f facts) *ruling {
	wasWaiting := f.Status.LastUpdate.State == v1.OutcomeSucceeded && f.condition(v1.ConditionReconciling) != nil
	if f.lastSeen().Revision != "" || !wasWaiting {
		return nil
	}
	return awaitSource(f)
}
