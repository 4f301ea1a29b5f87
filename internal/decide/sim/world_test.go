// Package sim_test plays random histories of faults against package decide, in a model of a
// cluster, its runners, a backend and a cloud, and checks the promises after every step.
package sim_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// secret is in every Stack's spec, and must show nowhere else.
const secret = "hunter2"

// world is everything that is true. The controller sees it only through observe.
type world struct {
	now time.Time
	// members are app, its prerequisite base, and twin, which comes to share the state of app.
	members [3]*member
	states  []*state
	// writer has the Stack that last changed each place, or nil if a person did.
	writer map[place]*member

	gitDown, noSlot bool
	refused         map[verb]bool
	// serial makes names unique.
	serial int
	// reached counts the ends that the history has come to.
	reached map[string]int
}

var memberNames = [3]string{"app", "base", "twin"}

// A member is a Stack's name, with all that belongs to the Stacks that have had it.
type member struct {
	name    string
	project *project
	// stack is nil while there is none. Each write replaces it, as it does a resourceVersion.
	stack               *v1.Stack
	config, credentials string
	secretMissing       bool
	runs                []*run
	backup              *backup
	memory
	ledger

	// seen is the latest that a recorded pass has seen of the source and the configuration.
	seen inputs
	// applied is the last update or preview that a pod began, and planned has the plans by their run's name.
	applied *run
	// edited is the last update before the last edit of the state.
	edited  *run
	planned map[string]*run
	// deployed has the commits of the updates that were recorded as successes, without those that a rollback has gone back from.
	deployed []string
	// tampered says that a status or a backup has been put back, so that the Stack may have forgotten what it knew.
	tampered bool
	// feedsItself says that each run of the program changes the configuration.
	feedsItself bool

	exported exported

	secret heldSecret
	// secretCopiedFor is the Stack for which the operator keeps a copy of the Secret, if any.
	secretCopiedFor types.UID

	tasks  []*task
	copies []*stateCopy
	merges []*merge
	// decisions has the approvals and overrides by their annotation and value, and overridden the values that a person has given.
	decisions  map[string]*decision
	overridden map[string]bool
	// rejected has the ids of the plans that the Stack has shown as rejected.
	rejected []string
	// unlisted is an interrupted create that no state lists.
	unlisted *create
	// stateMissing says that the last recorded run to look did not find the state.
	stateMissing bool
	// writerKilled says that a run was killed which may have held the lock.
	writerKilled bool
	// logbookDeleted is the number of the last run whose logbook a person deleted.
	logbookDeleted int64
	// retained has the places of which the Stack has retained files.
	retained map[place]bool
}

// inputs is what resources are made from.
type inputs struct {
	generation       int64
	request          string
	config, revision string
}

// A project is a git repository with one branch.
type project struct {
	name string
	// Each commit has the form commit/disk. One may drop the disk, which has retainOnDelete, for another.
	commits []string
}

func diskOf(revision string) string { return path.Base(revision) }

func newWorld() *world {
	w := &world{now: epoch, writer: map[place]*member{}, refused: map[verb]bool{}, reached: map[string]int{}}
	shop := &project{name: "shop", commits: []string{"commit/disk"}}
	for i, source := range []*project{shop, {name: "network", commits: []string{"commit/disk"}}, shop} {
		w.members[i] = &member{
			name: memberNames[i], project: source, config: "config", credentials: "credentials", secret: secretOf(memberNames[i]),
			decisions: map[string]*decision{}, overridden: map[string]bool{},
		}
	}
	w.create(w.app(), newSpec())
	return w
}

func (w *world) app() *member  { return w.members[0] }
func (w *world) base() *member { return w.members[1] }
func (w *world) twin() *member { return w.members[2] }

func (w *world) unique(stem string) string {
	w.serial++
	return fmt.Sprint(stem, w.serial)
}

func newSpec() v1.StackSpec {
	return v1.StackSpec{Stack: "dev", Backend: backendURL("first"), DestroyOnFinalize: true, HistoryLimit: new(int32(1)),
		Secrets: map[string]string{"password": secret}, GitSource: v1.GitSource{Branch: "main"}}
}

func (w *world) create(m *member, spec v1.StackSpec) {
	m.stack = &v1.Stack{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: "team", Name: m.name, UID: types.UID(w.unique("uid")), Generation: 1, Annotations: map[string]string{},
		CreationTimestamp: metav1.NewTime(w.now),
	}}
	m.applied, m.planned, m.seen, m.retained = nil, map[string]*run{}, inputs{}, map[place]bool{}
	m.restart()
}

func (m *member) live() bool { return m.stack != nil && !m.stack.Deleting() }

// write replaces the Stack with a changed copy. The change must not edit a map or a slice in place.
func (m *member) write(change func(*v1.Stack)) {
	stack := *m.stack
	change(&stack)
	m.stack, m.woken = &stack, true
}

func (m *member) edit(change func(*v1.StackSpec)) {
	m.write(func(stack *v1.Stack) {
		change(&stack.Spec)
		stack.Generation++
	})
	m.source = resolving
}

// annotate reports whether the value is new. An empty one removes the annotation.
func (m *member) annotate(key, value string) bool {
	if m.stack.Annotations[key] == value {
		return false
	}
	m.write(func(stack *v1.Stack) {
		stack.Annotations = maps.Clone(stack.Annotations)
		if stack.Annotations[key] = value; value == "" {
			delete(stack.Annotations, key)
		}
	})
	if key == v1.AnnotationRequest || key == v1.AnnotationPin {
		m.source = resolving
	}
	return true
}

func (w *world) delete(m *member) {
	m.write(func(stack *v1.Stack) {
		stack.DeletionTimestamp = &metav1.Time{Time: w.now}
		stack.Generation++
	})
}

func (m *member) find(name string) *run {
	if i := slices.IndexFunc(m.runs, func(r *run) bool { return r.Name == name }); i >= 0 {
		return m.runs[i]
	}
	return nil
}

// current returns the objects of status.currentUpdate, if the Stack has made any.
func (m *member) current() *run {
	if m.stack == nil || m.stack.Status.CurrentUpdate == nil {
		return nil
	}
	if r := m.find(m.stack.Status.CurrentUpdate.Name); r != nil && r.uid == m.stack.UID {
		return r
	}
	return nil
}

// newest returns the Stack's newest run that has a logbook.
func (m *member) newest() (newest *run) {
	for _, r := range m.runs {
		if r.uid == m.stack.UID && r.logbook != nil && (newest == nil || v1.RunSequence(r.Name) > v1.RunSequence(newest.Name)) {
			newest = r
		}
	}
	return newest
}

func (w *world) wakeAll() {
	for _, m := range w.members {
		m.woken = true
	}
}

// work gives the controller and the cluster one turn each, and reports whether either had anything
// to do. The controller looks only when something has happened, or when it asked to be woken.
func (w *world) work() (moved bool) {
	for _, m := range w.members {
		if m.woken || m.next != nil || (!m.wake.IsZero() && !w.now.Before(m.wake)) {
			moved = w.pass(m) || moved
		}
		moved = w.stepCluster(m) || moved
	}
	return w.stepHolds() || moved
}

// sleep moves the clock to the next wake-up, if anyone has asked for one.
func (w *world) sleep() bool {
	var next time.Time
	for _, m := range w.members {
		if !m.wake.IsZero() && (next.IsZero() || m.wake.Before(next)) {
			next = m.wake
		}
	}
	if next.After(w.now) {
		w.now = next
	}
	return !next.IsZero()
}

// comeToRest ends the faults. From here on a person does only what the conditions say.
func (w *world) comeToRest() {
	for w.mend(0) {
	}
	w.wakeAll()
	for range 2000 {
		if w.work() || w.answerAll() {
			continue
		}
		busy := slices.IndexFunc(w.members[:], (*member).busy)
		if busy < 0 {
			w.checkRest()
			return
		}
		require(w.sleep(), noSilentWait, "%s waits for nothing", memberNames[busy])
	}
	require(false, comesToRest, "the Stacks do not come to rest")
}

func (w *world) answerAll() bool {
	return slices.ContainsFunc(w.members[:], func(m *member) bool { return w.answer(m, 0) })
}

// busy reports whether anything is left to do. An expiry that waits for live dependents is at rest.
func (m *member) busy() bool {
	if m.stack == nil {
		return len(m.openTasks()) > 0
	}
	if m.stack.IsPersonalPreview() {
		return true
	}
	return (holdUp(m.stack) != nil && !m.keptForDependents()) || decide.StackjobRun(&m.stack.Status) != nil || len(m.openTasks()) > 0
}

func (m *member) keptForDependents() bool {
	return m.live() && holdUp(m.stack) != nil && holdUp(m.stack).Reason == v1.ReasonDependentsRemain
}
