package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/view"
)

// watchLifetime is how often a watch is opened anew. A connection that is dropped silently goes unnoticed for at most this long.
const watchLifetime = time.Minute

// stackWatch watches one or more Stacks with one connection, and reconnects after any outage of the API server.
type stackWatch struct {
	client *Client
	stacks []client.ObjectKey
	// onVersion gets each version of each Stack, and nil while there is no such Stack. The watch ends when it returns true.
	onVersion func(client.ObjectKey, *v1.Stack) (done bool)
	// onOutage is called once at the start of each outage.
	onOutage func(text string)

	everConnected, inOutage bool
}

// run watches until onVersion returns true. It fails at once if the cluster cannot be reached at the start, or denies a request.
// After any other error it tries again.
func (w *stackWatch) run(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, RetryPause, true, func(ctx context.Context) (bool, error) {
		done, err := w.listAndWatch(ctx)
		if err != nil && ctx.Err() == nil {
			return false, w.handleError(err)
		}
		return done, nil
	})
}

// handleError returns nil if the watch should try again.
func (w *stackWatch) handleError(err error) error {
	if !w.everConnected || IsDenied(err) {
		return fmt.Errorf("watching %s: %w", w.subject(), err)
	}
	if !w.inOutage {
		w.inOutage = true
		w.onOutage("Lost the API server, and trying again: " + view.Line(err.Error()))
	}
	return nil
}

func (w *stackWatch) subject() string {
	if len(w.stacks) == 1 {
		return "the Stack " + w.stacks[0].String()
	}
	return view.Count(len(w.stacks), "Stack")
}

// scope narrows the list and the watch. It has no label selector, because a Stack that lost its label would then look deleted.
func (w *stackWatch) scope() []client.ListOption {
	scope := []client.ListOption{client.InNamespace(sharedNamespace(w.stacks))}
	if len(w.stacks) == 1 {
		scope = append(scope, client.MatchingFields{metav1.ObjectNameField: w.stacks[0].Name})
	}
	return scope
}

// onList passes each watched Stack of a list to onVersion.
func (w *stackWatch) onList(list *unstructured.UnstructuredList) (done bool) {
	listed := map[client.ObjectKey]*unstructured.Unstructured{}
	for i := range list.Items {
		listed[client.ObjectKeyFromObject(&list.Items[i])] = &list.Items[i]
	}
	for _, key := range w.stacks {
		var stack *v1.Stack
		if stored := listed[key]; stored != nil {
			stack = lenient.Stack(stored)
		}
		if w.onVersion(key, stack) {
			return true
		}
	}
	return false
}

func (w *stackWatch) listAndWatch(ctx context.Context) (done bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	list := untypedStackList()
	if err := w.client.List(ctx, list, w.scope()...); err != nil {
		return false, err
	}
	w.everConnected, w.inOutage = true, false
	if w.onList(list) {
		return true, nil
	}

	afterList := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
	events, err := w.client.Watch(ctx, untypedStackList(), append(w.scope(), afterList)...)
	if err != nil {
		return false, err
	}
	context.AfterFunc(ctx, events.Stop)
	for event := range events.ResultChan() {
		stored, isStack := event.Object.(*unstructured.Unstructured)
		if !isStack || event.Type == watch.Error {
			break // The next attempt begins with a new list, just as if the watch had ended.
		}
		key := client.ObjectKeyFromObject(stored)
		if !slices.Contains(w.stacks, key) {
			continue
		}
		var stack *v1.Stack
		if event.Type != watch.Deleted {
			stack = lenient.Stack(stored)
		}
		if w.onVersion(key, stack) {
			return true, nil
		}
	}
	return false, nil
}
