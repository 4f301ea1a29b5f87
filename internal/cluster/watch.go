package cluster

import (
	"context"
	"fmt"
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

// stackWatch watches one Stack, and reconnects after any outage of the API server.
type stackWatch struct {
	stack StackReader
	// onVersion gets each version of the Stack, and nil while there is no Stack. The watch ends when it returns true.
	onVersion func(*v1.Stack) (done bool)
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
		return fmt.Errorf("watching the Stack %s: %w", w.stack.key(w.stack.Name), err)
	}
	if !w.inOutage {
		w.inOutage = true
		w.onOutage("Lost the API server, and trying again: " + view.Line(err.Error()))
	}
	return nil
}

func (w *stackWatch) listAndWatch(ctx context.Context) (done bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	inNamespace := client.InNamespace(w.stack.Namespace)
	withName := client.MatchingFields{metav1.ObjectNameField: w.stack.Name}
	list := untypedStackList()
	if err := w.stack.Client.List(ctx, list, inNamespace, withName); err != nil {
		return false, err
	}
	w.everConnected, w.inOutage = true, false
	var listed *v1.Stack
	if len(list.Items) > 0 {
		listed = lenient.Stack(&list.Items[0])
	}
	if w.onVersion(listed) {
		return true, nil
	}

	afterList := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
	events, err := w.stack.Client.Watch(ctx, untypedStackList(), afterList, inNamespace, withName)
	if err != nil {
		return false, err
	}
	context.AfterFunc(ctx, events.Stop)
	for event := range events.ResultChan() {
		stored, isStack := event.Object.(*unstructured.Unstructured)
		if !isStack || event.Type == watch.Error {
			break // The next attempt begins with a new list, just as if the watch had ended.
		}
		var stack *v1.Stack
		if event.Type != watch.Deleted {
			stack = lenient.Stack(stored)
		}
		if w.onVersion(stack) {
			return true, nil
		}
	}
	return false, nil
}
