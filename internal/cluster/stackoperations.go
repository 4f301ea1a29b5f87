package cluster

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	opv1 "github.com/stackjob/stackjob/apis/operations/v1"
)

// StackOperation reads one of the Stack's StackOperations. It returns nil if the Stack has none of that name.
func (s StackReader) StackOperation(ctx context.Context, name string) (*opv1.StackOperation, error) {
	if !isObjectName(name) {
		return nil, nil
	}
	var stackOp opv1.StackOperation
	err := s.Client.Get(ctx, s.key(name), &stackOp)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the StackOperation %s: %w", s.key(name), err)
	}
	if stackOp.Spec.Stack != s.Name {
		return nil, nil
	}
	return &stackOp, nil
}

func isObjectName(word string) bool { return len(validation.IsDNS1123Subdomain(word)) == 0 }

// OpenStackOperations lists the Stack's StackOperations that the operator has not labelled as finished.
func (s StackReader) OpenStackOperations(ctx context.Context) ([]opv1.StackOperation, error) {
	return s.stackOperations(ctx, "!"+opv1.LabelFinished)
}

func (s StackReader) finishedStackOperations(ctx context.Context) ([]opv1.StackOperation, error) {
	return s.stackOperations(ctx, opv1.LabelFinished)
}

// stackOperations gets those of all Stacks in the namespace from the API server, since no label names the Stack, and Kubernetes 1.30
// cannot select by a field of the spec.
func (s StackReader) stackOperations(ctx context.Context, labelSelector string) ([]opv1.StackOperation, error) {
	selector, err := labels.Parse(labelSelector)
	if err != nil {
		return nil, err
	}
	var list opv1.StackOperationList
	if err := s.Client.List(ctx, &list, client.InNamespace(s.Namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, fmt.Errorf("listing the operations of the Stack %s: %w", s.key(s.Name), err)
	}
	return slices.DeleteFunc(list.Items, func(stackOp opv1.StackOperation) bool { return stackOp.Spec.Stack != s.Name }), nil
}
