package sim_test

import (
	"slices"
	"strings"
	"time"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A place is a stack's name in a backend.
type place struct{ backend, project, stack string }

func backendURL(bucket string) string { return "s3://user:" + secret + "@" + bucket }

func (m *member) aim(spec *v1.StackSpec) place {
	return place{strings.Replace(spec.Backend, "user:"+secret+"@", "", 1), m.project.name, spec.Stack}
}

// A state is what a backend keeps of a stack.
type state struct {
	at place
	// A hidden state can be brought back, and a lost one cannot.
	hidden, lost bool
	// An empty state has neither an identity nor a resource.
	identity string
	resource *resource
	// destroyed has the identities that the stack's history shows to have been destroyed.
	destroyed []string
	lock      *lock
	creating  *create
}

// A resource is in the cloud until it is deleted, whichever states list it.
type resource struct {
	disk     string
	madeFrom inputs
	deleted  bool
	// drifted says that the resource differs from the state, and contested that it does so again after each update.
	drifted, contested bool
	// queue says that the state has the queue too.
	queue bool
	// keptBy is set once an update has dropped the resource with retainOnDelete.
	keptBy *holding
}

func (s *state) holdsResources() bool {
	return s != nil && s.resource != nil && !s.resource.deleted && s.resource.keptBy == nil
}

// stateAt returns what the backend shows in a place.
func (w *world) stateAt(at place) *state {
	if i := slices.IndexFunc(w.states, func(s *state) bool { return s.at == at && !s.hidden && !s.lost }); i >= 0 {
		return w.states[i]
	}
	return nil
}

func (w *world) sight(at place) protocol.SeenState {
	switch s := w.stateAt(at); {
	case s == nil:
		return protocol.SeenState{Contents: protocol.NoStack}
	case s.resource == nil:
		return protocol.SeenState{Contents: protocol.NoResources}
	default:
		return protocol.SeenState{Contents: protocol.HasResources, Identity: s.identity}
	}
}

// put moves a state to a place by hand, over whatever is there.
func (w *world) put(s *state, at place) {
	if old := w.stateAt(at); old != nil {
		old.lost = true
	}
	if !slices.Contains(w.states, s) {
		w.states = append(w.states, s)
	}
	w.writer[s.at], w.writer[at] = nil, nil
	s.at, s.hidden = at, false
}

// empty deletes a state's resource, after which no Stack has to answer for it.
func (w *world) empty(s *state) {
	if s.resource == nil {
		return
	}
	gone := s.resource
	for _, m := range w.members {
		m.writeOff(func(h *holding) bool { return h.state.resource == gone })
	}
	s.destroyed = append(slices.Clip(s.destroyed), s.identity)
	gone.deleted, s.resource, s.identity, s.creating = true, nil, "", nil
}

// forgetWriters stops holding any Stack to what a resource is made from.
func (w *world) forgetWriters(changed *resource) {
	for _, s := range w.states {
		if s.resource == changed {
			w.writer[s.at] = nil
		}
	}
}

func (w *world) anyPod(is func(*run, *pod) bool) bool {
	for _, m := range w.members {
		for _, r := range m.runs {
			if slices.ContainsFunc(r.pods, func(p *pod) bool { return is(r, p) }) {
				return true
			}
		}
	}
	return false
}

// A ledger has the states in which a Stack has resources. It is the truth that status.states is held to.
type ledger struct {
	// ever also has the holdings that are over.
	holdings, ever []*holding
	// edition changes whenever the Stack has something new to remember of its states.
	edition int
	// copied is the edition as of the last pass that had recorded every run and got as far as the annotation.
	copied int
}

type holding struct {
	owner *member
	at    place
	state *state
	// identity is the state's, once the operator has recorded a run that reported it.
	identity string
	// run began the holding, and forgotten says that a status or a backup from before it has been put back.
	run       *run
	forgotten bool
}

func (l *ledger) holdingAt(at place) *holding {
	if i := slices.IndexFunc(l.holdings, func(h *holding) bool { return h.at == at }); i >= 0 {
		return l.holdings[i]
	}
	return nil
}

func (l *ledger) writeOff(is func(*holding) bool) {
	before := len(l.holdings)
	if l.holdings = slices.DeleteFunc(l.holdings, is); len(l.holdings) < before {
		l.edition++
	}
}

// hold notes that an update is about to write to a state. Its older places are stale copies from then on.
func (m *member) hold(r *run, s *state) *holding {
	if h := m.holdingAt(r.at); h != nil && h.state == s {
		return h
	}
	m.writeOff(func(h *holding) bool { return h.at == r.at || h.state.identity == s.identity })
	h := &holding{owner: m, at: r.at, state: s, run: r}
	m.holdings, m.ever, m.edition = append(m.holdings, h), append(m.ever, h), m.edition+1
	if m.stack == nil || m.stack.UID != r.uid { // nothing records what a run does after its Stack has gone
		m.forget(func(other *holding) bool { return other == h })
	}
	return h
}

func identityAt(created time.Time) string { return created.Format(time.RFC3339Nano) }
