package decide

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// A Stack that others follow keeps its own track record, in the same write of the status as each outcome. A follower therefore cannot
// miss a failure or a rollback, however long it does not look.

// maxGood and maxWithdrawn limit the lists in status.trackRecord.
const maxGood, maxWithdrawn = 100, 100

// keepTrackRecord brings status.trackRecord up to date. A Stack with spec.forge keeps one too, since its followers may be in other
// clusters, which learn of skipped and withdrawn commits from the forge.
func (d *draft) keepTrackRecord(next *ruling) {
	if !d.Gates.Followed && d.Stack.Spec.Forge == nil {
		d.Status.TrackRecord = nil
		return
	}
	isNew := d.Status.TrackRecord == nil
	if isNew {
		d.Status.TrackRecord = &v1.TrackRecord{}
	}
	record, last := trackRecord{d.Status.TrackRecord}, d.Status.LastUpdate
	if last == nil || last.Restored() { // what has happened since the backup is not known
		record.Good = nil
		return
	}
	commit, pin := v1.CommitOf(last.LastAttemptedCommit), v1.CommitOf(d.Stack.Pin())
	if pin != "" { // a rollback counts from when it is asked for, since its run may wait or fail
		record.goBackTo(pin)
	}
	switch {
	case commit == "":
	case last.State == v1.OutcomeFailed:
		record.withdrawWithEquals(commit)
	case last.Type != v1.OperationUp || (pin != "" && pin != commit) || d.gateHasWithdrawn(commit):
	case record.has(commit):
		record.goBackTo(commit)
	case isNew:
		record.add(v1.GoodCommit{Commit: commit, Since: last.LastResyncTime})
	default:
		record.add(v1.GoodCommit{Commit: commit, Since: d.timestamp()})
	}
	skipped := v1.CommitOf(d.Source.Revision)
	isSkipped := skipped != "" && d.Source.Equivalent == commit && next.shows == ready
	if isSkipped && record.has(commit) && !record.has(skipped) && !d.gateHasWithdrawn(skipped) {
		record.add(v1.GoodCommit{Commit: skipped, Since: d.timestamp(), SameAs: commit})
	}
	record.withdraw(func(good v1.GoodCommit) bool {
		return d.gateHasWithdrawn(good.Commit) || (good.SameAs != "" && d.gateHasWithdrawn(good.SameAs))
	})
	record.thinOut(commit, d.timestamp())
}

// gateHasWithdrawn reports whether a Stack in spec.promoteAfter has withdrawn a commit. This Stack then withdraws it too, so that a
// rollback of dev stops the waves behind a canary which has the commit already. A person who lets the commit through overrules the gates.
func (f facts) gateHasWithdrawn(commit string) bool {
	if commit == promoteAnnotation(f.Stack) {
		return false
	}
	return slices.ContainsFunc(gateStacksOf(f.Stack), func(key types.NamespacedName) bool {
		gate := f.visibleGate(f.key(), key)
		return gate != nil && slices.Contains(gate.Record.Withdrawn, commit)
	})
}

// trackRecord edits a v1.TrackRecord.
type trackRecord struct{ *v1.TrackRecord }

func (r trackRecord) indexOf(commit string) int {
	return slices.IndexFunc(r.Good, func(good v1.GoodCommit) bool { return good.Commit == commit })
}

func (r trackRecord) has(commit string) bool { return r.indexOf(commit) >= 0 }

func (r trackRecord) add(good v1.GoodCommit) {
	r.Good = append(r.Good, good)
	r.Withdrawn = slices.DeleteFunc(r.Withdrawn, func(commit string) bool { return commit == good.Commit })
}

// goBackTo withdraws what came after a commit, except the skipped commits that are the same as it. If the record lacks the commit,
// that may be older than any, so all are withdrawn.
func (r trackRecord) goBackTo(commit string) {
	later := slices.Clone(r.Good[r.indexOf(commit)+1:])
	r.withdraw(func(good v1.GoodCommit) bool { return good.SameAs != commit && slices.Contains(later, good) })
}

// withdrawWithEquals withdraws a commit, and those that differ from it only outside spec.paths.
func (r trackRecord) withdrawWithEquals(commit string) {
	applied := commit
	if i := r.indexOf(commit); i >= 0 {
		applied = cmp.Or(r.Good[i].SameAs, commit)
	}
	r.withdraw(func(good v1.GoodCommit) bool {
		return good.Commit == applied || good.SameAs == applied || good.SameAs == commit
	})
}

func (r trackRecord) withdraw(isBad func(v1.GoodCommit) bool) {
	for _, good := range r.Good {
		if isBad(good) {
			r.Withdrawn = append(r.Withdrawn, good.Commit)
		}
	}
	r.Good = slices.DeleteFunc(r.Good, isBad)
	r.Withdrawn = r.Withdrawn[max(len(r.Withdrawn)-maxWithdrawn, 0):]
}

// thinOut keeps the list of good commits short. Dropping the oldest would starve a follower whose soak is longer than the list reaches
// back. So it drops the commit that leaves the smallest gap for its age, and a soak of any length finds a commit that is not much older.
// The commit that the Stack is at always stays.
func (r trackRecord) thinOut(current string, now metav1.Time) {
	for len(r.Good) > maxGood {
		drop, smallest := 0, 0.0
		for i := 1; i < len(r.Good)-1; i++ {
			gap := r.Good[i+1].Since.Sub(r.Good[i-1].Since.Time)
			age := max(now.Sub(r.Good[i].Since.Time), time.Second)
			share := gap.Seconds() / age.Seconds()
			if r.Good[i].Commit != current && (drop == 0 || share < smallest) {
				drop, smallest = i, share
			}
		}
		r.Good = slices.Delete(r.Good, drop, drop+1)
	}
}
