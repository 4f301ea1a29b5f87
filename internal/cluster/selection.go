package cluster

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
)

// Selection chooses Stacks by their labels, as -l and -A do.
type Selection struct {
	// Namespace is metav1.NamespaceAll for the whole cluster.
	Namespace string
	Labels    labels.Selector
}

// Where returns "the cluster" or, for example, "the namespace prod".
func (s Selection) Where() string {
	if s.Namespace == metav1.NamespaceAll {
		return "the cluster"
	}
	return "the namespace " + s.Namespace
}

// NoMatch returns the error for a selection that has no Stacks.
func (s Selection) NoMatch() error {
	if s.Labels.Empty() {
		return fmt.Errorf("there are no Stacks in %s", s.Where())
	}
	return fmt.Errorf("no Stack in %s matches the selector %s", s.Where(), s.Labels)
}

// Matching lists the Stacks that a selection matches, with one request. There may be none.
func (c *Client) Matching(ctx context.Context, s Selection) ([]*v1.Stack, error) {
	stacks, err := c.Stacks(ctx, client.InNamespace(s.Namespace), client.MatchingLabelsSelector{Selector: s.Labels})
	if err != nil {
		return nil, fmt.Errorf("listing the Stacks in %s: %w", s.Where(), err)
	}
	return stacks, nil
}

// Select returns the Stacks that a command for many Stacks works on, and fails if there are none. It leaves out the short-lived Stacks of
// previews, which belong to a pull request or to one person's command.
func (c *Client) Select(ctx context.Context, s Selection) ([]*v1.Stack, error) {
	stacks, err := c.Matching(ctx, s)
	if err != nil {
		return nil, err
	}
	stacks = slices.DeleteFunc(stacks, func(stack *v1.Stack) bool { return stack.PreviewOf() != "" })
	if len(stacks) == 0 {
		return nil, s.NoMatch()
	}
	return stacks, nil
}

// sharedNamespace returns the namespace that all these objects are in, or metav1.NamespaceAll if they are in several.
func sharedNamespace(keys []client.ObjectKey) string {
	if slices.ContainsFunc(keys, func(key client.ObjectKey) bool { return key.Namespace != keys[0].Namespace }) {
		return metav1.NamespaceAll
	}
	return keys[0].Namespace
}
