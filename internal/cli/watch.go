package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

const (
	// retryPause is the time between attempts to reach the API server, or a pod's log.
	retryPause = 500 * time.Millisecond
	// watchLifetime bounds how long a connection that died without a word can go unnoticed.
	watchLifetime = time.Minute
)

// stackWatch shows each version of a Stack to see, and nil if there is none, until see returns true.
type stackWatch struct {
	target
	see func(*v1.Stack) (done bool)
	// trouble is told when the API server goes out of reach.
	trouble func(error)

	reached, troubled bool
}

// run fails at once if the cluster was never reached or refuses, and outlasts everything else.
func (w *stackWatch) run(ctx context.Context) error {
	for {
		done, err := w.listAndWatch(ctx)
		switch {
		case done:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && (!w.reached || refused(err)):
			return fmt.Errorf("watching the Stack %s: %w", w.key(w.name), err)
		case err != nil && !w.troubled:
			w.troubled = true
			w.trouble(err)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (w *stackWatch) listAndWatch(ctx context.Context) (done bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchLifetime)
	defer cancel()
	namespace, name := client.InNamespace(w.namespace), client.MatchingFields{metav1.ObjectNameField: w.name}
	var list v1.StackList
	if err := w.List(ctx, &list, namespace, name); err != nil {
		return false, err
	}
	w.reached, w.troubled = true, false
	var stack *v1.Stack
	if len(list.Items) > 0 {
		stack = &list.Items[0]
	}
	if w.see(stack) {
		return true, nil
	}

	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}}
	events, err := w.Watch(ctx, &v1.StackList{}, from, namespace, name)
	if err != nil {
		return false, err
	}
	defer events.Stop()
	for {
		select {
		case <-ctx.Done():
			return false, nil
		case event := <-events.ResultChan():
			// A closed channel and an error event carry no Stack. Both call for a new list.
			stack, ok := event.Object.(*v1.Stack)
			if !ok {
				return false, nil
			}
			if event.Type == watch.Deleted {
				stack = nil
			}
			if w.see(stack) {
				return true, nil
			}
		}
	}
}

func refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryPause):
		return nil
	}
}

func timedOut(ctx context.Context) bool { return errors.Is(ctx.Err(), context.DeadlineExceeded) }
