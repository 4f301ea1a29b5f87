package stack

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// tracker wakes a Stack when an object that its last pass read changes. A pass subscribes to an object before it reads that object, so no
// change can be missed. An index of the cached Stacks could miss one, because it lags behind an edit of the spec.
type tracker struct {
	wake func(types.NamespacedName)

	mu       sync.Mutex
	byObject map[trackedObject][]string
	byStack  map[types.NamespacedName][]trackedObject
}

// trackedObject is always in the namespace of the Stacks that track it.
type trackedObject struct {
	kind            schema.GroupKind
	namespace, name string
}

func newTracker(wake func(types.NamespacedName)) *tracker {
	return &tracker{wake: wake, byObject: map[trackedObject][]string{}, byStack: map[types.NamespacedName][]trackedObject{}}
}

// subscription collects what one pass reads.
type subscription struct {
	tracker *tracker
	stack   types.NamespacedName
	objects []trackedObject
}

func (t *tracker) begin(stack types.NamespacedName) *subscription {
	return &subscription{tracker: t, stack: stack}
}

func (t *tracker) forget(stack types.NamespacedName) { t.begin(stack).commit() }

func (s *subscription) add(kind schema.GroupKind, name string) {
	t, object := s.tracker, trackedObject{kind: kind, namespace: s.stack.Namespace, name: name}
	s.objects = append(s.objects, object)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.byStack[s.stack], object) {
		t.byStack[s.stack] = append(t.byStack[s.stack], object)
		t.byObject[object] = append(t.byObject[object], s.stack.Name)
	}
}

// commit ends the Stack's subscriptions to the objects that earlier passes read and this one did not.
func (s *subscription) commit() {
	t := s.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byStack[s.stack] = slices.DeleteFunc(t.byStack[s.stack], func(object trackedObject) bool {
		if slices.Contains(s.objects, object) {
			return false
		}
		t.byObject[object] = slices.DeleteFunc(t.byObject[object], func(name string) bool { return name == s.stack.Name })
		if len(t.byObject[object]) == 0 {
			delete(t.byObject, object)
		}
		return true
	})
	if len(t.byStack[s.stack]) == 0 {
		delete(t.byStack, s.stack)
	}
}

func (t *tracker) notify(kind schema.GroupKind, namespace, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wakeReaders(trackedObject{kind: kind, namespace: namespace, name: name})
}

func (t *tracker) notifyKind(kind schema.GroupKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for object := range t.byObject {
		if object.kind == kind {
			t.wakeReaders(object)
		}
	}
}

func (t *tracker) wakeReaders(object trackedObject) {
	for _, stack := range t.byObject[object] {
		t.wake(types.NamespacedName{Namespace: object.namespace, Name: stack})
	}
}

func (t *tracker) uses(kind schema.GroupKind) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for object := range t.byObject {
		if object.kind == kind {
			return true
		}
	}
	return false
}
