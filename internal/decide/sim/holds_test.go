package sim_test

import (
	"slices"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/hold"
	"github.com/stackjob/stackjob/internal/refs"
)

// heldSecret is the Secret with a Stack's credentials.
type heldSecret struct {
	hold.Object
	gone bool
}

func secretOf(name string) heldSecret {
	return heldSecret{Object: hold.Object{Need: v1.Need{Kind: refs.Secret, Name: name}}}
}

var holds = []move{
	{"the Secret of STACK is deleted", 1, func(w *world, m *member, _ int) bool { return m.stack != nil && w.deleteSecret(m) }},
	{"STACK is deleted with its Secret", 1, onLive(func(w *world, m *member) {
		w.deleteSecret(m)
		w.delete(m)
	})},
}

// deleteSecret reports whether the guard has let the deletion pass.
func (w *world) deleteSecret(m *member) bool {
	s := &m.secret
	if s.gone || !s.Deleted.IsZero() || (!s.Held && hold.NeedsOf(m.stack).Destroys) {
		return false
	}
	s.Deleted, s.gone = w.now, !s.Held
	return true
}

func (m *member) copyOfSecret() hold.Object {
	return hold.Object{Need: v1.Need{Kind: refs.Secret, Name: m.name + "-copy"}, CopyOf: m.name, CopyFor: m.secretCopiedFor}
}

// hasOnlyCopy reports whether the Secret has gone, and the present Stack has a copy of it for its destroy.
func (m *member) hasOnlyCopy() bool {
	return m.secret.gone && m.stack != nil && m.stack.Spec.Destroys() && m.secretCopiedFor == m.stack.UID
}

// lacksSecret reports whether the Stack's runs have to wait for the Secret to come back.
func (m *member) lacksSecret() bool {
	destroysWithCopy := m.hasOnlyCopy() && m.stack.Deleting()
	return m.secret.gone && !destroysWithCopy
}

// stepHolds takes a pass of the controller that holds objects, and reports whether it changed any.
func (w *world) stepHolds() (moved bool) {
	if w.refused[patching] || w.refused[creating] || w.refused[deleting] {
		return false
	}
	var stacks []hold.StackNeeds
	var objects []hold.Object
	for _, m := range w.members {
		if m.stack != nil {
			stacks = append(stacks, hold.NeedsOf(m.stack))
		}
		if !m.secret.gone {
			objects = append(objects, m.secret.Object)
		}
		if m.secretCopiedFor != "" {
			objects = append(objects, m.copyOfSecret())
		}
	}
	chores := hold.Decide(stacks, objects, w.now)
	for _, m := range w.members {
		before, copiedBefore := m.secret.Held, m.secretCopiedFor
		w.doHoldChores(m, chores)
		if m.secret.Held != before || m.secretCopiedFor != copiedBefore {
			m.woken, moved = true, true
		}
	}
	return moved
}

func (w *world) doHoldChores(m *member, chores hold.Chores) {
	s := &m.secret
	needed := m.stack != nil && m.stack.Spec.Destroys() && !m.stack.Abandoned() && len(m.holdings) > 0 && !m.tampered
	if slices.Contains(chores.Hold, s.Need) {
		s.Held = true
	}
	if slices.Contains(chores.DeleteCopies, m.copyOfSecret().Need) {
		require(!needed || s.Held || m.secretCopiedFor != m.stack.UID, goesOnlyEmpty, "the copy for %s goes before its destroy", m.name)
		m.secretCopiedFor = ""
	}
	for _, copying := range chores.Copy {
		if copying.Original == s.Need {
			m.secretCopiedFor = copying.For[0].UID
			s.Held, s.gone = false, true
		}
	}
	if slices.Contains(chores.Release, s.Need) {
		require(!needed, goesOnlyEmpty, "the Secret of %s is let go before its destroy", m.name)
		s.Held, s.gone = false, !s.Deleted.IsZero()
	}
}

// checkSecretAtRest fails if a deleted Secret lingers, which would hang a sync, or if a copy has outlived its purpose.
func checkSecretAtRest(m *member) {
	require(m.secret.gone || m.secret.Deleted.IsZero(), noSilentWait, "the deleted Secret of %s is still held", m.name)
	require(m.stack != nil || !m.secret.Held, noSilentWait, "the Secret of %s is held after its Stack has gone", m.name)
	require(m.secretCopiedFor == "" || m.hasOnlyCopy(), secretsStayPut, "a copy of the Secret of %s is left", m.name)
}
