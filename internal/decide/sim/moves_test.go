package sim_test

import (
	"slices"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A move is something that can happen. It reports whether it did, since most need the world to be a certain way.
type move struct {
	// text says what happens. STACK stands for the Stack's name, and CHOICE for the choice.
	text string
	// choices is how many variants there are, which count from 1.
	choices int
	do      action
}

type action func(w *world, m *member, choice int) (happened bool)

// routine is what happens on a good day.
var routine = []move{
	{"the controller takes one stage of a pass over STACK", 1, func(w *world, m *member, _ int) bool { return w.stepController(m, false) }},
	{"the controller finishes a pass over STACK", 1, func(w *world, m *member, _ int) bool { return w.pass(m) }},
	{"the poll, Jobs and pods of STACK move on", 1, func(w *world, m *member, _ int) bool { return w.stepCluster(m) }},
	{"everything works for CHOICE turn(s)", 6, func(w *world, _ *member, turns int) bool { return w.workFor(turns) }},
	{"everything works until it has to wait", 1, func(w *world, _ *member, _ int) bool { return w.workFor(20) }},
	{"CHOICE0 seconds pass", 10, always(func(w *world, tens int) { w.now = w.now.Add(time.Duration(tens) * 10 * time.Second) })},
	{"a person answers the conditions of STACK (way CHOICE)", 2, (*world).answer},
	{"everything works and a person answers, for a while", 1, func(w *world, _ *member, _ int) (moved bool) {
		for range 3 {
			worked := w.workFor(20)
			moved = w.answerAll() || worked || moved
		}
		return moved
	}},
	{"an outage ends (number CHOICE)", 3, func(w *world, _ *member, choice int) bool { return w.mend(choice) }},
}

// untilAtWork comes before many a mishap, since few would hit an operation by chance.
var untilAtWork = move{"everything works until a run of STACK has taken CHOICE stage(s) from its claim on", 2, func(w *world, m *member, stages int) (moved bool) {
	for range 10 {
		r := m.current()
		if (r != nil && slices.ContainsFunc(r.pods, func(p *pod) bool { return p.stage == preparing+stage(stages) })) || !w.work() {
			break
		}
		moved = true
	}
	return moved
}}

// workFor stops early when only time or a person can bring anything about.
func (w *world) workFor(turns int) (moved bool) {
	for ; turns > 0 && w.work(); turns-- {
		moved = true
	}
	return moved
}

// faults are what a person, the cluster or the world does unasked.
var faults = slices.Concat(edits, outages, mishaps, stateChanges, restores, commits, loops, slices.Concat(features...))

// features are moves that lead somewhere only together.
var features = [][]move{
	operations, operations, merges, rejections, windows, expiries, pins, crashes, holds, argoCD, {prerequisite, expiries[0], commits[0]},
	repairs, exporting,
}

// resyncs leaves a personal preview alone. With resyncs it would last its full two hours, which takes more turns than comeToRest has.
var resyncs = move{"STACK gets resyncs", 1, func(_ *world, m *member, _ int) bool {
	if m.stack == nil || m.stack.IsPersonalPreview() {
		return false
	}
	m.edit(func(s *v1.StackSpec) { s.ContinueResyncOnCommitMatch, s.ResyncFrequencySeconds = true, 120 })
	return true
}}

var prerequisite = move{"app gets the prerequisite base (form CHOICE)", 2, (*world).addBase}

var deletion = move{"STACK is deleted", 1, onLive((*world).delete)}

var edits = []move{
	{"the spec of STACK is edited", 1, onSpec(func(*v1.StackSpec) {})},
	manual, destructive, resyncs, prerequisite,
	{"STACK gets drift checks", 1, onSpec(func(s *v1.StackSpec) { s.DriftCheckInterval = "2m" })},
	{"spec.preview of STACK is flipped", 1, onSpec(func(s *v1.StackSpec) { s.Preview = !s.Preview })},
	{"STACK is pointed at an empty backend", 1, onLive(func(w *world, m *member) {
		m.edit(func(s *v1.StackSpec) { s.Backend = backendURL(w.unique("bucket")) })
	})},
	{"a run of STACK is requested", 1, onStack(func(w *world, m *member) { m.annotate(v1.AnnotationRequest, w.unique("request")) })},
	{"the configuration in the Secret of STACK changes", 1, onStack(func(w *world, m *member) { m.config = w.unique("config") })},
	{"the credentials of STACK are rotated", 1, onStack(func(w *world, m *member) { m.credentials = w.unique("credentials") })},
	deletion,
	{"STACK is abandoned", 1, func(_ *world, m *member, _ int) bool {
		return m.stack != nil && m.stack.Deleting() && m.annotate(v1.AnnotationAbandon, "true")
	}},
	{"app is copied as twin", 1, func(w *world, _ *member, _ int) bool { return w.addTwin() }},
	personalPreview,
	{"app is renamed to twin in git", 1, func(w *world, _ *member, _ int) bool {
		renamed := w.addTwin()
		if renamed {
			w.delete(w.app())
		}
		return renamed
	}},
}

func (w *world) addBase(_ *member, form int) bool {
	if !w.app().live() || w.base().retained != nil {
		return false
	}
	prerequisite := v1.Prerequisite{Name: "base"}
	if form == 2 {
		prerequisite.Requirement = &v1.Requirement{SucceededWithinDuration: "1m"}
	}
	w.create(w.base(), newSpec())
	w.app().edit(func(s *v1.StackSpec) { s.Prerequisites = []v1.Prerequisite{prerequisite} })
	return true
}

func (w *world) addTwin() bool {
	if !w.app().live() || w.twin().retained != nil {
		return false
	}
	w.create(w.twin(), w.app().stack.Spec)
	return true
}

var suspension = move{"STACK is suspended", 1, func(_ *world, m *member, _ int) bool {
	return m.stack != nil && m.annotate(v1.AnnotationSuspend, "true")
}}

var outages = slices.Concat([]move{
	{"git goes down", 1, func(w *world, _ *member, _ int) bool { return raise(&w.gitDown) }},
	{"the slots are all taken", 1, func(w *world, _ *member, _ int) bool { return raise(&w.noSlot) }},
	{"the Secret of STACK goes missing", 1, func(_ *world, m *member, _ int) bool { return m.stack != nil && raise(&m.secretMissing) }},
	suspension,
	{"the operator restarts", 1, always(func(w *world, _ int) {
		for _, m := range w.members {
			m.restart()
		}
	})},
	{"a pass over STACK breaks off after CHOICE stage(s)", 4, func(w *world, m *member, stages int) bool {
		for w.stepController(m, false); stages > 1 && m.next != nil; stages-- {
			w.stepController(m, false)
		}
		m.next = nil
		return m.stack != nil
	}},
	{"a pass over STACK begins on a stale cache", 1, func(w *world, m *member, _ int) bool { return m.next == nil && w.stepController(m, true) }},
}, refusals())

func refusals() (moves []move) {
	for _, v := range verbs {
		moves = append(moves, move{"the API server begins to refuse " + string(v), 1, func(w *world, _ *member, _ int) bool {
			isNew := !w.refused[v]
			w.refused[v] = true
			return isNew
		}})
	}
	return moves
}

func raise(flag *bool) (isNew bool) {
	isNew, *flag = !*flag, true
	return isNew
}

var mishaps = []move{
	providerCrash,
	{"the run of STACK is cancelled", 1, onJob(func(_ *world, r *run) bool { return r.owner.annotate(v1.AnnotationCancel, r.Name) })},
	{"the operation of STACK is going to fail", 1, onJob(func(_ *world, r *run) bool { return r.result == nil && r.before == nil && raise(&r.doomed) })},
	{"the runner of STACK loses the API server", 1, onJob(func(_ *world, r *run) bool { return r.atWork() && raise(&r.mute) })},
	{"the Job of STACK is deleted", 1, onJob(func(w *world, r *run) bool { w.deleteJob(r); return true })},
	{"the Job of STACK gets another pod", 1, onJob(func(_ *world, r *run) bool { r.addPod(); return true })},
	{"the logbook of STACK is deleted", 1, onJob(func(_ *world, r *run) bool {
		// Until the status has a copy of the claim, a lost logbook leaves only a guess at the state.
		if r.logbook == nil || r.owner.stack.Status.CurrentUpdate.Claim == nil {
			return false
		}
		r.logbook, r.owner.logbookDeleted = nil, v1.RunSequence(r.Name)
		// With its node silent and its report gone, a run that ended by itself cannot be told from one that was killed.
		silent := slices.ContainsFunc(r.pods, func(p *pod) bool { return p.node != decide.NodeHealthy })
		// Only the logbook tells whether a run that plans first has gone on to its update.
		mayBeUpdate := r.request.Purpose == v1.PurposePlanAndApply && !r.recorded
		r.owner.writerKilled = r.owner.writerKilled || (silent && r.kind.TakesLock()) || mayBeUpdate
		return true
	})},
	{"pod CHOICE of STACK is killed", 2, onPod(created, (*world).exit)},
	{"pod CHOICE of STACK is evicted", 2, onPod(created, func(w *world, _ *run, p *pod) { w.evict(p) })},
	{"pod CHOICE of STACK is force-deleted", 2, onPod(created, func(_ *world, _ *run, p *pod) { p.forgotten = true })},
	{"the node of pod CHOICE of STACK is cut off", 2, onPod(claimed, func(_ *world, _ *run, p *pod) { p.node = decide.NodeUnreachable })},
	{"the node of pod CHOICE of STACK is powered off", 2, onPod(claimed, func(w *world, r *run, p *pod) {
		p.node = decide.NodeOutOfService
		w.exit(r, p)
	})},
	{"Pulumi is killed in the run of STACK, and the runner reports that", 1, onJob(func(w *world, r *run) bool {
		i := slices.IndexFunc(r.pods, func(p *pod) bool { return p.stage == operating })
		if i >= 0 && r.kind.TakesLock() {
			result := failed(v1.ReasonKilled)
			result.Touched, result.Unclean, r.owner.writerKilled = r.kind.Yields != protocol.YieldsCleanup, true, true
			w.report(r, r.pods[i], result)
		}
		return i >= 0 && r.kind.TakesLock()
	})},
}

var stateChanges = []move{
	{"the state of STACK is renamed", 1, onState(func(w *world, _ *member, s *state) { w.put(s, place{s.at.backend, s.at.project, w.unique("stack")}) })},
	{"the state of STACK is hidden", 1, onState(func(_ *world, _ *member, s *state) { s.hidden = true })},
	{"the state of STACK is removed", 1, onState(func(_ *world, _ *member, s *state) { s.lost = true })},
	{"the stack of STACK is removed and made again", 1, onState(func(w *world, _ *member, s *state) { w.put(&state{}, s.at) })},
	{"the state of STACK is destroyed by hand", 1, onState(func(w *world, _ *member, s *state) { w.empty(s) })},
	{"the state of STACK is replaced by a stranger's", 1, onState(func(w *world, _ *member, s *state) {
		w.put(&state{identity: identityAt(epoch.Add(-time.Duration(len(w.states)) * time.Hour)), resource: &resource{disk: "disk"}}, s.at)
	})},
	{"the state of STACK is copied to a new backend, and the spec follows", 1, func(w *world, m *member, choice int) bool {
		// A copy that is taken while a run may yet write to the original would lose that run's work.
		return m.live() && m.current() == nil && m.next == nil && onState(func(w *world, m *member, s *state) {
			m.edit(func(spec *v1.StackSpec) { spec.Backend = backendURL(w.unique("bucket")) })
			w.put(&state{identity: s.identity, resource: s.resource}, m.aim(&m.stack.Spec))
		})(w, m, choice)
	}},
	{"a hidden state shows again", 1, func(w *world, _ *member, _ int) bool {
		i := slices.IndexFunc(w.states, func(s *state) bool { return s.hidden && !w.inUse(s.at) })
		if i >= 0 {
			w.put(w.states[i], w.states[i].at)
		}
		return i >= 0
	}},
}

func always(do func(w *world, choice int)) action {
	return func(w *world, _ *member, choice int) bool {
		do(w, choice)
		return true
	}
}

func onStack(do func(*world, *member)) action {
	return func(w *world, m *member, _ int) bool {
		if m.stack != nil {
			do(w, m)
		}
		return m.stack != nil
	}
}

func onLive(do func(*world, *member)) action {
	return func(w *world, m *member, choice int) bool { return m.live() && onStack(do)(w, m, choice) }
}

func onSpec(change func(*v1.StackSpec)) action {
	return onStack(func(_ *world, m *member) { m.edit(change) })
}

func onJob(do func(*world, *run) bool) action {
	return func(w *world, m *member, _ int) bool {
		r := m.current()
		return r != nil && r.job != nil && do(w, r)
	}
}

// onPod picks a pod of the current run that has got to a stage, and lives.
func onPod(from stage, do func(*world, *run, *pod)) action {
	return func(w *world, m *member, choice int) bool {
		r := m.current()
		if r == nil || len(r.pods) == 0 {
			return false
		}
		p := r.pods[(choice-1)%len(r.pods)]
		if p.stage < from || p.stage == dead {
			return false
		}
		do(w, r, p)
		return true
	}
}

// onState picks the state that a Stack's spec leads to.
func onState(do func(*world, *member, *state)) action {
	return func(w *world, m *member, _ int) bool {
		if m.stack == nil {
			return false
		}
		at := m.aim(&m.stack.Spec)
		s := w.stateAt(at)
		if s == nil || w.inUse(at) {
			return false
		}
		w.writer[at] = nil
		do(w, m, s)
		return true
	}
}
