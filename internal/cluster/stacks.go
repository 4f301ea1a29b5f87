package cluster

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/lenient"
	"github.com/stackjob/stackjob/internal/view"
)

// UntypedStack returns an unstructured object with a Stack's name, to pass to a client's Get or Patch. A typed client fails on a value
// that the CRD accepts but the Go types cannot represent, such as a malformed quantity. People still need to see such a Stack, since
// its conditions name the bad value. So Stacks are fetched untyped, and decoded with lenient.Stack.
func UntypedStack(namespace, name string) *unstructured.Unstructured {
	stack := &unstructured.Unstructured{}
	stack.SetGroupVersionKind(v1.GroupVersion.WithKind("Stack"))
	stack.SetNamespace(namespace)
	stack.SetName(name)
	return stack
}

func untypedStackList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1.GroupVersion.WithKind("StackList"))
	return list
}

// Stacks lists the Stacks that the options select.
func (c *Client) Stacks(ctx context.Context, options ...client.ListOption) ([]*v1.Stack, error) {
	list := untypedStackList()
	if err := c.List(ctx, list, options...); err != nil {
		return nil, err
	}
	stacks := make([]*v1.Stack, len(list.Items))
	for i := range list.Items {
		stacks[i] = lenient.Stack(&list.Items[i])
	}
	return stacks, nil
}

// StacksNamed reads Stacks by name, which is cheaper than a list if they are few among many. The result has the order of the names,
// with nil for a Stack that does not exist.
func (c *Client) StacksNamed(ctx context.Context, names []view.StackName) ([]*v1.Stack, error) {
	const concurrentReads = 8
	stacks := make([]*v1.Stack, len(names))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(concurrentReads)
	for i, name := range names {
		reads.Go(func() error {
			stack, err := c.Stack(name.Namespace, name.Stack).Get(ctx)
			if IsNoStack(err) {
				return nil
			}
			stacks[i] = stack
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return stacks, nil
}

// StackReader reads one Stack and what belongs to it. The Stack need not exist, since the run of a destroy outlives its Stack.
type StackReader struct {
	Client          *Client
	Namespace, Name string
}

// Stack returns the reader for the named Stack.
func (c *Client) Stack(namespace, name string) StackReader {
	return StackReader{Client: c, Namespace: namespace, Name: name}
}

// key names an object in the Stack's namespace.
func (s StackReader) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.Namespace, Name: name}
}

// NoStackError says that a Stack does not exist.
type NoStackError struct{ Namespace, Name string }

func (e *NoStackError) Error() string {
	return fmt.Sprintf("there is no Stack %s in the namespace %s", e.Name, e.Namespace)
}

// IsNoStack reports whether the error is a NoStackError.
func IsNoStack(err error) bool {
	_, is := errors.AsType[*NoStackError](err)
	return is
}

// GetIfVisible reads the Stack. It returns nil and no error if the Stack does not exist or the person may not read it, for callers that can
// show the Stack's runs without the Stack.
func (s StackReader) GetIfVisible(ctx context.Context) (*v1.Stack, error) {
	stack, err := s.Get(ctx)
	if IsNoStack(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	return stack, err
}

// Get reads the Stack. It returns a NoStackError if there is none.
func (s StackReader) Get(ctx context.Context) (*v1.Stack, error) {
	stored := UntypedStack(s.Namespace, s.Name)
	err := s.Client.Get(ctx, s.key(s.Name), stored)
	if apierrors.IsNotFound(err) {
		return nil, &NoStackError{Namespace: s.Namespace, Name: s.Name}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the Stack %s: %w", s.key(s.Name), err)
	}
	return lenient.Stack(stored), nil
}
