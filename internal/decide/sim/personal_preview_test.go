package sim_test

import (
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/preview"
)

// personalPreview is a command that never deletes its preview. The world does not come to rest before the preview has gone.
var personalPreview = move{"a person previews a branch of app as twin, and closes the laptop", 1, func(w *world, _ *member, _ int) bool {
	if !w.app().live() || w.twin().retained != nil {
		return false
	}
	made := preview.Personal(w.app().stack, w.twin().name, preview.Source{Ref: "topic"})
	w.create(w.twin(), made.Spec)
	w.twin().stack.Labels = made.Labels
	return true
}}

func (p *pass) deletePreview() (problem string) {
	m := p.m
	if problem := p.refusal(deleting); problem != "" || m.stack != p.seen.Stack {
		return problem
	}
	require(m == p.twin() && m.stack.Spec.Preview, noWrongDeletion, "the operator deletes %s, which is no preview", m.name)
	require(p.now.Sub(m.stack.CreationTimestamp.Time) >= v1.PersonalPreviewAfterlife, noWrongDeletion, "a preview is deleted too early")
	p.delete(m)
	p.reached["a personal preview removed by the operator"]++
	return ""
}
