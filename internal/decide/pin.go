package decide

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// notePin sets the condition Pinned. A Flux source or a Program offers only its latest revision,
// so once that is no longer the pinned one, the source counts as failed.
func (d *draft) notePin() {
	pin := d.Stack.Pin()
	if pin == "" {
		if d.condition(v1.ConditionPinned) != nil {
			// The pin has just been removed. Without this call, a Stack that names a tag would stay at the pinned commit.
			d.forgetResolvedRevision()
		}
		d.unset(v1.ConditionPinned)
		return
	}
	shown, unpin := protocol.Line(pin, 100), d.removeAnnotation(v1.AnnotationPin)
	d.set(v1.ConditionPinned, metav1.ConditionTrue, v1.ReasonPinAnnotation,
		fmt.Sprintf("The Stack is held at the revision %s, and deploys no other. To follow the source again: %s", shown, unpin))
	if d.Source.Availability == SourceKnown && d.Source.Revision != pin {
		d.Source.Availability = SourceFailed
		d.Source.Message = fmt.Sprintf("The Stack is pinned at %q, which its source does not offer. "+
			"Git takes a whole commit id, and any other source has only its latest revision. To unpin the Stack: %s", shown, unpin)
	}
}
