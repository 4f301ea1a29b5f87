package decide

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// facts is everything that a rule can see: the snapshot, the status so far, and the time.
type facts struct {
	Snapshot
	// Status is the Stack's status with what this pass has learned so far. Stack.Status is the status as it is stored.
	Status v1.StackStatus
	now    time.Time
}

// current returns the Stack with the status that this pass has so far.
func (f facts) current() *v1.Stack {
	return &v1.Stack{ObjectMeta: f.Stack.ObjectMeta, Spec: f.Stack.Spec, Status: f.Status}
}

// input is what a run that started now would be given.
func (f facts) input() v1.Input {
	return v1.Input{
		Generation: f.Stack.Generation, ReconcileRequest: f.Stack.Request(),
		ConfigDigest: f.Inputs.ConfigDigest, CredentialsDigest: f.Inputs.CredentialsDigest,
	}
}

// changeSince names what has changed since a run had this input and revision, or is empty if nothing has. While the source or a Secret
// cannot be read, it compares with status.lastSeen, so that an outage neither starts a run nor cancels one.
func (f facts) changeSince(input v1.Input, revision string) string {
	switch {
	case input.Restored():
		return triggerRestore
	case input.Generation != f.Stack.Generation:
		return "a change to the spec"
	case input.ReconcileRequest != f.Stack.Request():
		return triggerRequest
	case f.superseded(revision):
		return "a new revision"
	case differ(input.ConfigDigest, f.lastSeen().ConfigDigest):
		return "a change to referenced configuration"
	}
	return ""
}

// differ reports whether two values are both known, and not the same.
func differ(then, now string) bool { return then != "" && now != "" && then != now }

// revisionToCompare is empty for a run with a target, such as a destroy, because a new commit does not change what that run does.
func revisionToCompare(stateID, revision string) string {
	if stateID != "" {
		return ""
	}
	return revision
}

// outdated reports whether the Stack's input or revision has changed since the run started.
func (f facts) outdated(run *v1.CurrentUpdate) bool {
	revision := revisionToCompare(run.StateID, run.Commit)
	// A drift check or a StackOperation may use a commit that touches nothing in spec.paths. Its revision therefore counts as current for
	// as long as the last update's revision does.
	last := f.Status.LastUpdate
	if protocol.KindOf(run).For != protocol.ForStack && last != nil && !f.superseded(last.LastAttemptedCommit) {
		revision = ""
	}
	return f.changeSince(run.Input, revision) != ""
}

// sameRevision reports whether a run had the last update's revision, or one that differs from it only outside spec.paths.
func (f facts) sameRevision(run *v1.CurrentUpdate, last *v1.LastUpdate) bool {
	return last.LastAttemptedCommit == run.Commit || last.LastAttemptedCommit == f.Source.Equivalent
}

// repeats reports whether a run had the same input as the last update, apart from the credentials.
func (f facts) repeats(run *v1.CurrentUpdate, last *v1.LastUpdate) bool {
	return f.sameRevision(run, last) && last.Generation == run.Generation &&
		last.ReconcileRequest == run.ReconcileRequest && last.ConfigDigest == run.ConfigDigest
}

// newlyAsked reports whether this is the first pass since the spec or the request annotation changed.
func (f facts) newlyAsked() bool { return f.current().Unobserved() }

// headsForDestroy reports whether the Stack has been deleted or has expired, so that a destroy comes next and not an update.
func (f facts) headsForDestroy() bool { return f.Stack.Deleting() || f.expiring() }

// newestState is the state that the Stack last wrote to, or nil.
func newestState(status *v1.StackStatus) *v1.State {
	if len(status.States) == 0 {
		return nil
	}
	return &status.States[len(status.States)-1]
}

func (f facts) reached(at time.Time) bool { return !f.now.Before(at) }

// timestamp is the present time as the API server will store it, in whole seconds.
func (f facts) timestamp() metav1.Time { return metav1.NewTime(f.now.Truncate(time.Second)) }

func (f facts) condition(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(f.Status.Conditions, conditionType)
}
