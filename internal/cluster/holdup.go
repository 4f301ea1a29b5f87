package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// AddHoldup sets run.Holdup if that is the Stack's run in progress, and something holds it up. The run and the Stack may be nil.
func (s StackReader) AddHoldup(ctx context.Context, run *view.Run, stack *v1.Stack) {
	if run.IsCurrentOf(stack) {
		run.Holdup = s.holdup(ctx, stack)
	}
}

// holdup asks the Stack's conditions first. They do not follow every run, so it then asks the run's StackOperation or its pods.
// If those cannot be read, no holdup is known.
func (s StackReader) holdup(ctx context.Context, stack *v1.Stack) *view.Holdup {
	current, record := stack.Status.CurrentUpdate, stack.Status.Operation
	if holdup := view.HoldupIn(stack.Status.Conditions); holdup != nil || current.Claim != nil {
		return holdup
	}
	switch audience := protocol.KindOf(current).For; {
	case audience == protocol.ForStackOperation && record != nil:
		if stackOp, err := s.StackOperation(ctx, record.Name); err == nil && stackOp != nil && stackOp.Status.Run == current.Name {
			return view.HoldupIn(stackOp.Status.Conditions)
		}
	case audience == protocol.ForUpkeep:
		var pods corev1.PodList
		if s.Client.List(ctx, &pods, client.InNamespace(s.Namespace), client.MatchingLabels{v1.LabelRun: current.Name}) == nil {
			return view.HoldupOfPods(current.Name, pods.Items)
		}
	}
	return nil
}
