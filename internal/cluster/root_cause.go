package cluster

import (
	"context"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/view"
)

// RootCauses returns the Stacks at the ends of the chains of prerequisites that a Stack waits for.
// It reads them one by one, so it needs no right to list, and reads nothing for a Stack that waits for none.
func (c *Client) RootCauses(ctx context.Context, stack *v1.Stack) []view.RootCause {
	return view.RootCauses(view.DependencyOf(stack), func(name string) (*view.Dependency, error) {
		prerequisite, err := c.Stack(stack.Namespace, name).Get(ctx)
		if IsNoStack(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return new(view.DependencyOf(prerequisite)), nil
	})
}
