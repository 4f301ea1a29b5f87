package sim_test

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

var annotateCommand = regexp.MustCompile(`kubectl -n team annotate stack \w+ --overwrite ([^=]+)=(\S+)`)

// answer does what a Stack's conditions offer, as a person would who confirms only what is true.
// choice picks between ways out that are equally right.
func (w *world) answer(m *member, choice int) bool {
	if m.stack == nil || m.stack.Status.ObservedGeneration != m.stack.Generation {
		return false
	}
	for _, t := range m.openTasks() {
		waiting := meta.FindStatusCondition(t.Status.Conditions, v1.ConditionReconciling)
		if waiting != nil && (waiting.Reason == v1.ReasonAwaitingApproval || waiting.Reason == v1.ReasonOutsideWindow) {
			return w.answerCondition(m, waiting, choice) // a Stack has one annotation for each kind of decision
		}
	}
	return holdUp(m.stack) != nil && w.answerCondition(m, holdUp(m.stack), choice)
}

func (w *world) answerCondition(m *member, condition *metav1.Condition, choice int) (answered bool) {
	offered := map[string]string{}
	for _, command := range annotateCommand.FindAllStringSubmatch(condition.Message, -1) {
		offered[command[1]] = command[2]
	}
	run := func(key string) bool { return offered[key] != "" && m.annotate(key, offered[key]) }
	switch {
	case condition.Reason == v1.ReasonSpecInvalid && m.lacksSecret():
		m.secret, answered = secretOf(m.name), true
	case condition.Reason == v1.ReasonStateMissing:
		answered = w.answerAboutState(m, m.find(offered[v1.AnnotationAcceptState]), choice, run)
	case condition.Reason == v1.ReasonStateShared && m.live(): // an expiry would destroy the other Stack's resources
		m.edit(func(spec *v1.StackSpec) { spec.ExpireAfter = "" })
		answered = true
	case condition.Reason == v1.ReasonStateShared:
		w.checkNoHandover(m)
		answered = run(v1.AnnotationAbandon)
	case condition.Reason == v1.ReasonPendingOperations:
		answered = w.answerAboutCreate(m) || run(v1.AnnotationRequest)
	case condition.Reason == v1.ReasonUpdateConflict && w.answerAboutLock(m):
		answered = true
	case condition.Reason == v1.ReasonInputKeepsChanging:
		m.feedsItself = false
		answered = run(v1.AnnotationRequest)
	case condition.Reason == v1.ReasonOutsideWindow && choice == 1:
		m.overridden[offered[v1.AnnotationOverrideWindow]] = true
		answered = run(v1.AnnotationOverrideWindow)
	case condition.Type == v1.ConditionStalled && strings.Contains(condition.Message, "Stack base has") && w.base().live() &&
		w.base().stack.Spec.ExpireAfter != "":
		w.base().edit(func(spec *v1.StackSpec) { spec.ExpireAfter = "" })
		answered = true
	case condition.Reason == v1.ReasonDependentsRemain && m.stack.Deleting():
		for _, other := range w.members {
			if other.live() && strings.Contains(condition.Message, other.name) {
				w.delete(other)
				answered = true
			}
		}
	case strings.Contains(condition.Message, "Stack base does not exist"):
		m.edit(func(spec *v1.StackSpec) { spec.Prerequisites = nil })
		answered = true
	case offered[v1.AnnotationUnlock] != "":
		if r := m.find(offered[v1.AnnotationUnlock]); r != nil {
			for _, p := range r.pods {
				if p.stage != dead {
					w.exit(r, p)
				}
			}
		}
		// The person's word is a kill as far as anyone can tell, also if the run had ended by itself.
		current := m.stack.Status.CurrentUpdate
		m.writerKilled = m.writerKilled || protocol.KindOf(current).TakesLock()
		answered = run(v1.AnnotationUnlock)
	default:
		answered = run(v1.AnnotationApprove) || run(v1.AnnotationRequest)
	}
	if answered {
		w.reached["an answer to "+condition.Reason]++
		w.wakeAll()
	}
	return answered
}

// checkNoHandover is for a Stack that asks to be abandoned. It must not do so if it and another are Ready on the very same state.
func (w *world) checkNoHandover(m *member) {
	if m.woken || m.next != nil || len(m.holdings) != 1 || len(m.stack.Status.States) != 1 || m.tampered || len(m.stack.Status.PendingOperations) > 0 {
		return
	}
	own := m.holdings[0]
	for _, other := range w.members {
		if other == m || !other.live() || other.tampered || len(other.holdings) != 1 || !isReady(&other.stack.Status) {
			continue
		}
		theirs := other.holdings[0]
		same := theirs.state == own.state && theirs.at == own.at && theirs.identity == own.identity && own.identity != ""
		require(!same, noSilentWait, "%s needs a person, although %s has taken its state over", m.name, other.name)
	}
}

// answerAboutState brings the state back if it can be had, and accepts only what is still so.
func (w *world) answerAboutState(m *member, r *run, choice int, run func(key string) bool) bool {
	if r == nil || r.before == nil {
		return run(v1.AnnotationRequest)
	}
	h := m.holdingAt(r.at)
	if h != nil && !h.state.lost && h.state != w.stateAt(r.at) && !w.takenOver(m, h.state) {
		if renamed := h.state.at; choice%2 == 0 && m.live() && !h.state.hidden && renamed != m.aim(&m.stack.Spec) {
			m.edit(func(spec *v1.StackSpec) { spec.Stack = renamed.stack })
			return true
		}
		if w.inUse(r.at) || w.inUse(h.state.at) {
			return false
		}
		w.put(h.state, r.at)
	}
	if w.sight(r.at) != *r.before {
		return run(v1.AnnotationRequest)
	}
	if found := w.stateAt(r.at); m.stack.Deleting() && found != nil && found.resource != nil && found.resource.keptBy != nil {
		return run(v1.AnnotationAbandon) // what was found is a stale copy, and so is not right
	}
	for _, former := range m.stack.Status.States {
		if former.Mismatch != nil && former.Mismatch.Run == r.Name {
			m.writeOff(func(other *holding) bool { return other == h || other.state.identity == former.Identity })
		}
	}
	m.edition, m.unlisted = m.edition+1, nil
	return run(v1.AnnotationAcceptState)
}

// takenOver reports whether another Stack has followed a state to where it is now.
func (w *world) takenOver(m *member, s *state) bool {
	return !s.hidden && slices.ContainsFunc(w.members[:], func(other *member) bool { return other != m && other.holdingAt(s.at) != nil })
}

// inUse reports whether a run is in the middle of its operation on a place. Pulumi's lock keeps a person out meanwhile.
func (w *world) inUse(at place) bool {
	return w.anyPod(func(r *run, p *pod) bool { return r.at == at && p.stage == operating })
}

// mend ends one of the outages, if there is any.
func (w *world) mend(choice int) bool {
	var cures []func()
	cure := func(ill bool, do func()) {
		if ill {
			cures = append(cures, do)
		}
	}
	cure(w.gitDown, func() { w.gitDown = false })
	cure(w.noSlot, func() { w.noSlot = false })
	cure(len(w.refused) > 0, func() { clear(w.refused) })
	for _, m := range w.members {
		cure(m.secretMissing, func() { m.secretMissing = false })
		cure(m.stack != nil && m.lacksSecret(), func() { m.secret = secretOf(m.name) })
		cure(m.stack != nil && m.stack.Suspended(), func() { m.annotate(v1.AnnotationSuspend, "") })
	}
	if len(cures) > 0 {
		cures[choice%len(cures)]()
		w.wakeAll()
	}
	return len(cures) > 0
}
