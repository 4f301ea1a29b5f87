package sim_test

import (
	"maps"
	"strings"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/gitops"
)

const trackingID = "argocd.argoproj.io/tracking-id"

var argoCD = []move{
	{"Argo CD applies STACK", 1, onLive(func(_ *world, m *member) { m.annotate(trackingID, "platform:pulumi.com/Stack:team/"+m.name) })},
	{"the manifest of STACK gets sync options of its own", 1, onLive(func(_ *world, m *member) {
		m.annotate(gitops.SyncOptions, "Validate=false")
	})},
	{"the manifest of STACK lets Argo CD create it again", 1, onLive(func(_ *world, m *member) {
		m.annotate(gitops.SyncOptions, gitops.PruneLast+","+gitops.Force)
	})},
	{"STACK is replaced by its manifest", 1, (*world).replace},
	deletion, suspension,
}

// replace removes the annotations that git does not have. The operator's repair is part of the move, since no pass decides before it.
func (w *world) replace(m *member, _ int) bool {
	upToDate := !m.woken && m.next == nil && len(w.refused) == 0 && !m.tampered
	if !m.live() || !upToDate {
		return false
	}
	before := m.stack
	m.write(func(stack *v1.Stack) {
		stack.Annotations = maps.Clone(stack.Annotations)
		maps.DeleteFunc(stack.Annotations, func(key, value string) bool { return !gitops.ReadsAnnotation(key) || value == gitops.PruneLast })
		maps.Copy(stack.Annotations, decide.LostAnnotations(stack))
	})
	for _, key := range []string{v1.AnnotationSuspend, v1.AnnotationPin, v1.AnnotationExpireAt, v1.AnnotationRequest} {
		require(m.stack.Annotations[key] == before.Annotations[key], noUnaskedWrite, "replacing %s has changed %s", m.name, key)
	}
	return true
}

// addPruneLast begins a pass.
func (w *world) addPruneLast(m *member) {
	if decide.WantsPruneLast(m.stack) && !w.refused[patching] {
		m.annotate(gitops.SyncOptions, gitops.PruneLast)
	}
}

// prunedFirst reports whether Argo CD would have deleted a Stack before it applied the Stack's successor.
func prunedFirst(stack *v1.Stack) bool {
	options := stack.Annotations[gitops.SyncOptions]
	return stack.Annotations[trackingID] != "" && (!strings.Contains(options, gitops.PruneLast) || strings.Contains(options, gitops.Force))
}

func (w *world) newcomersBeside(m *member) (newcomers []decide.Newcomer) {
	for _, other := range w.members {
		if other.live() && m.stack.Deleting() && decide.IsNewcomer(other.stack) && decide.NewcomerKey(other.stack) == decide.NewcomerKey(m.stack) {
			newcomers = append(newcomers, decide.Newcomer{Name: other.name, Created: other.stack.CreationTimestamp.Time})
		}
	}
	return newcomers
}
