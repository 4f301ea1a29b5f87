package stack

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

// notes is what one pass over a Stack leaves in memory for the next. None of it has to survive a restart of the operator.
type notes struct {
	failures [stageCount]failure
	// refusal is why the objects of the current run could not be created.
	refusal *decide.Refusal
	// lookedUpFor has the UIDs of the StackOperations that have already caused a fresh lookup of the Stack's git ref.
	lookedUpFor sets.Set[types.UID]
	// outputsToRemove is a Stack that is going or gone, and whose outputs Secret is still to be removed.
	outputsToRemove *v1.Stack
}

func (n *notes) empty() bool {
	return n.failures == [stageCount]failure{} && n.refusal == nil && n.lookedUpFor.Len() == 0 && n.outputsToRemove == nil
}

// notesByStack has the notes of each Stack between its passes. Two passes over one Stack never run at once.
type notesByStack struct{ byStack sync.Map }

func (n *notesByStack) take(key types.NamespacedName) *notes {
	if kept, found := n.byStack.LoadAndDelete(key); found {
		return kept.(*notes)
	}
	return &notes{}
}

func (n *notesByStack) keep(key types.NamespacedName, kept *notes) {
	if !kept.empty() {
		n.byStack.Store(key, kept)
	}
}
