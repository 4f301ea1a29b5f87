package decide

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A personal preview is the short-lived Stack with which `stackjob preview` previews a ref or a working tree.
// A person waits for it at a terminal, and nothing of it is to stay afterwards.

// failPersonalPreviewWithoutSource tells the person at once of a ref that cannot be found. Any other Stack would wait for it to be pushed.
func failPersonalPreviewWithoutSource(f facts) *ruling {
	if !f.Stack.IsPersonalPreview() || f.Source.Availability != SourceFailed {
		return nil
	}
	return stallForGood(f, f.Source.failureReason(), f.Source.Message)
}

// killPersonalPreview lets a deleted personal preview go without waiting for its run. Pulumi answers a request to cancel only
// once its providers do, which may be never. The run holds no lock and writes nothing, so its pod can be killed.
func killPersonalPreview(f facts) *ruling {
	run := StackjobRun(&f.Status)
	if !f.Stack.Deleting() || !f.Stack.IsPersonalPreview() || run == nil || run.Purpose != v1.PurposePersonal {
		return nil
	}
	if job := f.Run.Job; job != nil && job.DeletionTimestamp == nil {
		return progress(v1.ReasonProcessing, "The preview is being stopped.").withAction(DeleteJob)
	}
	return removeFinalizer()
}

// removeLeftPreview changes a ruling so that it deletes a personal preview whose time is up, or else wakes the Stack at that time.
// It needs the conditions that the ruling has led to.
func removeLeftPreview(f facts, next *ruling) {
	if !f.Stack.IsPersonalPreview() || f.Stack.Deleting() {
		return
	}
	at := f.endOfPersonalPreview()
	if f.reached(at) {
		next.withAction(DeleteStack)
	} else {
		next.wakeAt(at)
	}
}

func (f facts) endOfPersonalPreview() time.Time {
	end := f.Stack.CreationTimestamp.Add(v1.PersonalPreviewLifetime)
	if f.Status.Settled == nil {
		return end
	}
	for _, conditionType := range []string{v1.ConditionReady, v1.ConditionStalled} {
		outcome := f.condition(conditionType)
		if outcome == nil || outcome.Status != metav1.ConditionTrue {
			continue
		}
		if afterOutcome := outcome.LastTransitionTime.Add(v1.PersonalPreviewAfterlife); afterOutcome.Before(end) {
			return afterOutcome
		}
	}
	return end
}
