package sim_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
)

// A task is a StackOperation.
type task struct {
	opv1.StackOperation
	// gone says that it was deleted, or labelled as finished.
	gone bool
	// heeded says that a whole pass has seen it, and was refused nothing.
	heeded bool
	// carriedOut is the run that did what it asks for.
	carriedOut *run
	// cameWith is the UID of a Stack that had not run yet when the task was created, as after a rebuild from git.
	cameWith types.UID
}

// A stateCopy is what an edit keeps before it changes the state.
type stateCopy struct {
	run      *run
	identity string
	resource resource
}

var operations = []move{
	asking("forget the queue of STACK", opv1.VerbForget),
	asking("update only the disk of STACK", opv1.VerbUpdate),
	asking("restore the latest copy of the state of STACK", opv1.VerbRestore),
	asking("list the resources of STACK", opv1.VerbResources),
	{"five operations ask to protect what STACK does not have", 1, onStack(func(w *world, m *member) {
		for range protocol.KeptOfPurpose {
			w.ask(m, opv1.VerbProtect)
		}
	})},
	{"the oldest operation of STACK is deleted", 1, func(_ *world, m *member, _ int) bool {
		open := m.openTasks()
		return len(open) > 0 && raise(&open[0].gone)
	}},
}

func asking(what string, verb opv1.Verb) move {
	return move{"an operation asks to " + what, 1, onStack(func(w *world, m *member) { w.ask(m, verb) })}
}

func (w *world) ask(m *member, verb opv1.Verb) {
	name := w.unique("operation")
	m.tasks = append(m.tasks, &task{StackOperation: opv1.StackOperation{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Generation: 1, CreationTimestamp: metav1.NewTime(w.now)},
		Spec:       opv1.Spec{Stack: m.name, Verb: verb},
	}})
	if m.stack != nil && m.stack.Status.Sequence == 0 && len(m.openTasks()) == 1 {
		m.tasks[len(m.tasks)-1].cameWith = m.stack.UID
	}
	m.source, m.woken = resolving, true
}

// checkNoReplay looks at an edit that is about to change the state.
func checkNoReplay(r *run) {
	m := r.owner
	exempt := m.stack == nil || m.stack.Deleting() || m.tampered
	require(r.task.cameWith != r.uid || exempt, decidedOnce, "%s came with its Stack, and is carried out", r.task.Name)
}

func (m *member) openTasks() []*task {
	return slices.DeleteFunc(slices.Clone(m.tasks), func(t *task) bool { return t.gone })
}

func objectsOf(tasks []*task) (objects []opv1.StackOperation) {
	for _, t := range tasks {
		objects = append(objects, t.StackOperation)
	}
	return objects
}

// recordTasks writes the statuses of the tasks, and returns the error of a write that is refused.
func (w *world) recordTasks(m *member, tasks []*task, statuses []opv1.Status) (problem string) {
	for i, status := range statuses {
		t := tasks[i]
		if reflect.DeepEqual(t.Status, status) {
			continue
		}
		if problem := w.refusal(recording); problem != "" {
			return problem
		}
		if status.Outcome == v1.OutcomeSucceeded {
			ran := t.carriedOut
			require(ran != nil && ran.result.Succeeded() && ran.Name == status.Run, trueReport, "%s is said to have succeeded", t.Name)
		}
		if status.Finished() {
			w.reached[fmt.Sprintf("an operation to %s that %s", t.Spec.Verb, status.Outcome)]++
		}
		t.Status, t.gone, m.woken = status, t.gone || status.Finished(), true
	}
	return ""
}

// checkTurn looks at a run that is being claimed. A forget that the operator has seen may be all that saves a resource.
func checkTurn(r *run) {
	if r.task != nil || r.Type != v1.OperationDestroy || !r.kind.TakesLock() || r.owner.stack == nil || r.owner.stack.UID != r.uid {
		return
	}
	for _, t := range r.owner.openTasks() {
		ended := r.owner.stack.Status.Operation != nil && r.owner.stack.Status.Operation.UID == t.UID && r.owner.stack.Status.Operation.Outcome != ""
		require(!t.heeded || ended || r.owner.tampered, operationFirst, "run %s destroys while %s waits", r.Name, t.Name)
	}
}

// edit carries out an edit of the state in one step, as Pulumi does.
func (w *world) edit(r *run, s *state) *protocol.Result {
	m, result := r.owner, succeeded()
	switch verb := r.task.Spec.Verb; {
	case verb == opv1.VerbUnlock:
		if s.lock != nil && s.lock.alive() {
			return failed(v1.ReasonOperationInvalid)
		}
		s.lock = nil
		return result
	case verb == opv1.VerbForget && s.holdsResources() && s.resource.queue:
		m.copies = append(m.copies, &stateCopy{run: r, identity: s.identity, resource: *s.resource})
		s.resource.queue = false
	case verb == opv1.VerbRestore && m.restorable(r, s) != nil:
		kept := m.restorable(r, s)
		s.identity, s.resource = kept.identity, cmp.Or(s.resource, &resource{disk: kept.resource.disk})
		s.resource.queue = true
		m.hold(r, s)
		result.After = new(w.sight(r.at))
	default:
		return failed(v1.ReasonOperationInvalid)
	}
	checkNoReplay(r)
	r.spendDecisions()
	w.forgetWriters(s.resource)
	result.Touched = true
	for _, other := range w.members { // a person who edits a state through one Stack edits it for all that share it
		if other == m || (other.applied != nil && other.applied.at == r.at) {
			other.edited = other.applied
		}
	}
	return result
}

// forgotQueue reports whether an edit since the last update has taken the queue out of the state, or put it back.
func (m *member) forgotQueue() bool { return m.edited == m.applied }

// restorable returns the latest copy, if it is still kept and fits the state.
func (m *member) restorable(r *run, s *state) *stateCopy {
	if len(m.copies) == 0 {
		return nil
	}
	kept := m.copies[len(m.copies)-1]
	fits := s.resource == nil || (s.identity == kept.identity && s.resource.disk == kept.resource.disk)
	if !fits || s.creating != nil || kept.run.logbook == nil || kept.run.uid != r.uid || kept.run.at != r.at {
		return nil
	}
	return kept
}

// checkCopyKept looks at a run that is being pruned. Only newer edits that changed the state may push its copy out.
func checkCopyKept(r *run) {
	m := r.owner
	if !r.changedByEdit || m.stack == nil || m.stack.UID != r.uid || m.stack.Deleting() {
		return
	}
	newer := slices.DeleteFunc(slices.Clone(m.runs), func(other *run) bool {
		return !other.changedByEdit || other.uid != r.uid || v1.RunSequence(other.Name) <= v1.RunSequence(r.Name)
	})
	require(len(newer) >= protocol.KeptOfPurpose, wayBack, "the copy of run %s is pruned", r.Name)
}
