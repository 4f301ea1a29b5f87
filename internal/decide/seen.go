package decide

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// noteSeen keeps the latest revision and configuration in status.lastSeen. They are used while the source or a Secret
// cannot be read, so that a run which was due before an outage or a restart is still due during it.
func (d *draft) noteSeen() {
	seen := d.lastSeen()
	hasRevision := d.Source.Availability == SourceKnown || d.Source.Revision != "" // an invalid Program has a revision too
	if hasRevision && !d.Stack.Deleting() {
		seen.Generation, seen.ReconcileRequest = d.Stack.Generation, d.Stack.Request()
		seen.Revision = cmp.Or(d.Source.Equivalent, d.Source.Revision)
	}
	seen.ConfigDigest = cmp.Or(d.Inputs.ConfigDigest, seen.ConfigDigest)
	if seen != (v1.LastSeen{}) {
		d.Status.LastSeen = &seen
	}
}

func (f facts) lastSeen() v1.LastSeen { return lastSeen(&f.Status) }

func lastSeen(status *v1.StackStatus) v1.LastSeen {
	if status.LastSeen == nil {
		return seenByFirstRelease(status)
	}
	return *status.LastSeen
}

// ResolvedRevision returns the commit that the Stack's tag was last resolved to. It is empty if the spec or the request annotation has
// changed since, or if the Stack is pinned or was restored. The controller uses this commit in place of the tag, so that a tag which has
// moved is not deployed merely because the operator restarts.
func ResolvedRevision(stack *v1.Stack) string {
	seen := lastSeen(&stack.Status)
	askedSince := seen.Generation != stack.Generation || seen.ReconcileRequest != stack.Request()
	if askedSince || inherited(stack) || meta.IsStatusConditionTrue(stack.Status.Conditions, v1.ConditionPinned) {
		return ""
	}
	return seen.Revision
}

// forgetResolvedRevision makes ResolvedRevision return "", by clearing the generation for which the revision was seen.
func (d *draft) forgetResolvedRevision() {
	if d.Status.LastSeen != nil {
		d.Status.LastSeen.Generation = 0
	}
}

// superseded reports whether the source is known to have moved on from a revision.
func (f facts) superseded(revision string) bool {
	switch {
	case f.Stack.Deleting() || revision == "":
		return false
	case f.Source.Availability == SourceKnown:
		return revision != f.Source.Revision && revision != f.Source.Equivalent
	}
	return differ(revision, f.lastSeen().Revision)
}
