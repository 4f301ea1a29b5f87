package decide

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/window"
)

// awaitWindow holds a run that would change resources while spec.windows forbids that, unless a person has let its input through.
func awaitWindow(f facts, run v1.CurrentUpdate) *step {
	kind := protocol.KindOf(&run)
	if len(f.Stack.Spec.Windows) == 0 || !kind.WritesState || (run.Type != v1.OperationUp && run.Type != v1.OperationDestroy) {
		return nil
	}
	calendar, _ := window.Parse(f.Stack.Spec.Windows) // a mistake has stalled the Stack before this
	at, found := calendar.Opens(f.now)
	parts := []string{string(f.Stack.UID), strconv.FormatInt(f.Stack.Generation, 10), f.Stack.Request(), f.Inputs.ConfigDigest, run.Commit, run.StateID}
	if kind.Asked {
		parts = append(parts, string(f.Status.Operation.UID))
	}
	closed := &v1.ClosedWindow{Input: v1.Digest(parts...)[:12]}
	if (found && f.reached(at)) || f.Stack.Annotations[v1.AnnotationOverrideWindow] == closed.Input {
		return nil
	}
	when := "No window is in sight."
	if found {
		closed.OpensAt, when = new(metav1.NewTime(at.UTC())), "The next one opens at "+at.UTC().Format(time.RFC3339)+"."
	}
	next := progress(v1.ReasonOutsideWindow, "The "+string(run.Type)+" waits for a window (spec.windows). "+when+
		" To start it now: "+f.annotate(v1.AnnotationOverrideWindow, closed.Input)).waking(at)
	next.window = closed
	return next
}
