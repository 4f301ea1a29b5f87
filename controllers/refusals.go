package controllers

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stackjob/stackjob/internal/decide"
)

// refusals remembers why the objects of a run could not be created. It need not survive a
// restart: the next attempt is refused again.
type refusals struct {
	mu      sync.Mutex
	byStack map[types.NamespacedName]runRefusal
}

type runRefusal struct {
	run string
	*decide.Refusal
}

func (f *refusals) set(stack types.NamespacedName, run string, refusal *decide.Refusal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byStack == nil {
		f.byStack = map[types.NamespacedName]runRefusal{}
	}
	if f.byStack[stack] = (runRefusal{run, refusal}); refusal == nil {
		delete(f.byStack, stack)
	}
}

func (f *refusals) get(stack types.NamespacedName, run string) *decide.Refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := f.byStack[stack]; last.run == run {
		return last.Refusal
	}
	return nil
}
