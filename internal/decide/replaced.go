package decide

import (
	"maps"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// Replacing a Stack by its manifest removes the annotations that people have put on it, and leaves the status.
// So the status has a copy of those whose loss would start a run or destroy something. Only this file writes that copy.

// lastingAnnotations leaves out the answers to one plan or one run. If one of those is lost, the Stack just asks again.
var lastingAnnotations = []string{v1.AnnotationSuspend, v1.AnnotationPin, v1.AnnotationExpireAt, v1.AnnotationAbandon}

// maxKeptBytes is far more than any valid value takes.
const maxKeptBytes = 512

func (d *draft) keepAnnotations() {
	d.Status.KeptAnnotations = nil
	for _, key := range lastingAnnotations {
		value := d.Stack.Annotations[key]
		if value == "" {
			continue
		}
		if d.Status.KeptAnnotations == nil {
			d.Status.KeptAnnotations = map[string]string{}
		}
		d.Status.KeptAnnotations[key] = protocol.Clip(value, maxKeptBytes)
	}
}

// LostAnnotations returns the annotations to put back on a Stack that has been replaced. One that the new manifest has stays as it is.
func LostAnnotations(stack *v1.Stack) map[string]string {
	// Without its last request, the Stack would count as newly requested.
	lost := map[string]string{v1.AnnotationRequest: stack.Status.ObservedReconcileRequest}
	for _, key := range lastingAnnotations {
		lost[key] = stack.Status.KeptAnnotations[key]
	}
	maps.DeleteFunc(lost, func(key, value string) bool {
		_, present := stack.Annotations[key]
		return present || value == ""
	})
	return lost
}
