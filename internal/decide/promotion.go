package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Under spec.promoteAfter, the Stack's revision is status.promotion.passed and not the head of its branch. This file chooses that commit.
// The other rules then treat it as they treat any revision.

// PromotedCommit returns status.promotion.passed, which the controller gives as the revision of a Stack with spec.promoteAfter.
func PromotedCommit(stack *v1.Stack) string { return promotionIn(&stack.Status).Passed }

func promotionIn(status *v1.StackStatus) v1.Promotion {
	if status.Promotion == nil {
		return v1.Promotion{}
	}
	return *status.Promotion
}

// keepsToGates reports whether spec.promoteAfter chooses the Stack's revision. A pin goes before the gates, and a destroy has none.
func keepsToGates(stack *v1.Stack) bool {
	return len(stack.Spec.PromoteAfter) > 0 && !stack.Deleting() && stack.Pin() == ""
}

// notePromotion brings status.promotion and the condition PromotionWaiting up to date. Unless the snapshot's revision is the commit
// that has passed, it also marks the source as not known, so that no run starts with that revision.
func (d *draft) notePromotion() {
	switch {
	case len(d.Stack.Spec.PromoteAfter) == 0 || d.Stack.Deleting():
		d.showPromotion(v1.Promotion{})
	case !keepsToGates(d.Stack):
		d.showPromotion(v1.Promotion{Spent: d.spentPromotion()})
	case len(d.Source.History) == 0: // the branch cannot be read, so the status stays as it is
	case hasStatusGate(d.Stack) && d.Forge.Checks == nil:
		d.withholdRevision(SourceResolving, "Asking the forge for the statuses in spec.promoteAfter.")
	case d.planAwaitsForge():
		d.withholdRevision(SourceAwaited, "The plan is kept until the forge gives the statuses in spec.promoteAfter again.")
	default:
		d.promote()
	}
}

// planAwaitsForge reports whether only an outage of the forge speaks against the commit of the pending plan. The plan is then kept but
// not applied, so that a short outage does not cost a review. A person can still let a commit through.
func (f facts) planAwaitsForge() bool {
	if f.Status.PendingPlan == nil || !hasStatusGate(f.Stack) || len(f.Forge.Checks) > 0 {
		return false
	}
	return slices.Contains(f.commitsToCheck(), promotionIn(&f.Status).Passed)
}

func (d *draft) promote() {
	promotion := v1.Promotion{Spent: d.spentPromotion()}
	gates := d.gateJudges()
	var waiting []verdict
	promotion.Passed, waiting = d.newestPassed(gates)
	if len(waiting) > 0 {
		head := waiting[0]
		promotion.Waiting, promotion.WaitsFor = d.Source.History[0], strings.Join(head.lacks, "; ")
		if !head.lacksMore {
			promotion.Until = new(metav1.NewTime(head.until))
		}
	}
	// The Stack stays Ready at its old commit until a pass is given the new one. Without a waiting commit, that would read as the new
	// commit's success.
	if len(waiting) == 0 && promotion.Passed != d.Source.Revision && promotionIn(&d.Status).Waiting != "" {
		promotion.Waiting, promotion.WaitsFor = promotion.Passed, "it has passed, and is about to be taken"
	}
	d.promotionChanges = d.firstSoakEnd(waiting)
	d.showPromotion(promotion)

	switch promotion.Passed {
	case "":
		d.withholdRevision(SourceAwaited, d.describeWait(promotion))
	case d.Source.Revision:
	default: // the next pass is given the new commit, and learns whether it touches spec.paths
		d.withholdRevision(SourceResolving, "Looking at the commit "+promotion.Passed+".")
		d.promotionChanges = d.now.Add(atOnce)
	}
}

// newestPassed returns the commit that the Stack is to deploy, or "" if there is none, and the verdicts on the newer commits, newest first.
// Each pass judges afresh, so a commit that the Stack has not run yet is dropped when a gate no longer vouches for it.
func (f facts) newestPassed(gates []judge) (passed string, waiting []verdict) {
	for _, commit := range f.Source.History {
		if f.needsNoGate(commit) {
			return commit, waiting
		}
		found := judgeAll(gates, commit)
		if found.passed() {
			return commit, waiting
		}
		waiting = append(waiting, found)
	}
	return "", waiting
}

// needsNoGate reports whether the Stack has already run a commit, or a person has let it through. The search for a commit ends at the
// first such commit, which is why the Stack never goes back.
func (f facts) needsNoGate(commit string) bool {
	return commit == f.lastRunCommit() || (commit == promoteAnnotation(f.Stack) && commit != f.spentPromotion())
}

// lastRunCommit is the commit that the Stack's resources were last made from, even if only in part. A commit that has only been planned
// or previewed does not count, and so still needs its gates.
func (f facts) lastRunCommit() string {
	last, state := f.Status.LastUpdate, newestState(&f.Status)
	switch {
	case last == nil:
		return ""
	case last.Type != v1.OperationPreview || f.Stack.Spec.Preview:
		return last.LastAttemptedCommit
	case state != nil:
		return state.Revision
	}
	return ""
}

func promoteAnnotation(stack *v1.Stack) string {
	return strings.ToLower(strings.TrimSpace(stack.Annotations[v1.AnnotationPromote]))
}

// spentPromotion returns the value of the annotation promote if the Stack has run that commit. Without this, an annotation that is left on
// the Stack would let its commit through again after a rollback.
func (f facts) spentPromotion() string {
	if given := promoteAnnotation(f.Stack); given == f.lastRunCommit() || given == promotionIn(&f.Status).Spent {
		return given
	}
	return ""
}

// promotesWaitingCommit reports whether a person has let through the commit that the status still shows as waiting.
func promotesWaitingCommit(stack *v1.Stack) bool {
	promotion := promotionIn(&stack.Status)
	return promotion.Waiting != "" && promotion.Waiting == promoteAnnotation(stack) && promotion.Waiting != promotion.Spent
}

// firstSoakEnd returns the next time at which one of the waiting commits ends its soak, or zero.
func (f facts) firstSoakEnd(waiting []verdict) (first time.Time) {
	for _, commit := range waiting {
		if !f.reached(commit.until) && (first.IsZero() || commit.until.Before(first)) {
			first = commit.until
		}
	}
	return first
}

func (d *draft) withholdRevision(availability SourceAvailability, message string) {
	d.Source.Availability, d.Source.Message = availability, message
	d.Source.Revision, d.Source.Equivalent = "", ""
}

func (d *draft) showPromotion(promotion v1.Promotion) {
	d.Status.Promotion = nil
	if promotion != (v1.Promotion{}) {
		d.Status.Promotion = new(promotion)
	}
	d.showNote(v1.ConditionPromotionWaiting, v1.ReasonAwaitingPromotion, d.describeWait(promotion))
}

func (f facts) describeWait(promotion v1.Promotion) string {
	if promotion.Waiting == "" {
		return ""
	}
	message := fmt.Sprintf("The commit %s waits for spec.promoteAfter: %s. ", promotion.Waiting, promotion.WaitsFor)
	if promotion.Waiting == promotion.Spent {
		return message + "It has been let through once. To do that again, first: " + f.removeAnnotation(v1.AnnotationPromote)
	}
	return message + "To let it through: " + f.annotate(v1.AnnotationPromote, promotion.Waiting)
}

func (d *draft) wakeForPromotion(next *ruling) {
	if !d.promotionChanges.IsZero() {
		next.wakeAt(d.promotionChanges)
	}
}

// nothingHasPassed reports whether the Stack has no commit to run: it has run none of its branch, and none has passed the gates.
func (f facts) nothingHasPassed() bool {
	promotion := promotionIn(&f.Status)
	return promotion.Passed == "" && promotion.Waiting != "" && f.Source.Availability != SourceFailed
}

// awaitPromotion delays a run for which there is no commit yet, as in a first deployment.
func awaitPromotion(f facts) *ruling {
	if !f.nothingHasPassed() {
		return nil
	}
	next := progress(v1.ReasonAwaitingPromotion, f.describeWait(*f.Status.Promotion))
	next.planIsObsolete = true
	return next
}

// noLongerPromoted reports whether a gate has ceased to vouch for a run's commit, as after a rollback of the gate's Stack.
func (f facts) noLongerPromoted(run *v1.CurrentUpdate) bool {
	position := slices.Index(f.Source.History, run.Commit)
	if !keepsToGates(f.Stack) || run.StateID != "" || position < 0 || f.Status.Promotion == nil || f.needsNoGate(run.Commit) {
		return false
	}
	if f.nothingHasPassed() || position < slices.Index(f.Source.History, f.Status.Promotion.Passed) {
		return true
	}
	// Once a newer commit has passed, the forge is no longer asked about this one. That alone must not withdraw the run, or a stream of
	// commits could keep every run from starting.
	return !judgeAll(f.stackJudges(), run.Commit).passed()
}
