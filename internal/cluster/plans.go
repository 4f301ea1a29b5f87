package cluster

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// AddPlan sets run.Plan to how the run's plan stands, if the run has made a plan that the Stack's status still has. If that plan is pending
// and changes outputs, it also lists the namespace's Stacks to find those that use the outputs. Under spec.promoteAfter, it compares a
// pending plan with what the Stacks named there have applied. The run and the Stack may be nil.
func (s StackReader) AddPlan(ctx context.Context, run *view.Run, stack *v1.Stack) {
	s.Client.newBatch().addPlan(ctx, run, stack)
}

func (b *batch) addPlan(ctx context.Context, run *view.Run, stack *v1.Stack) {
	if stack == nil {
		return
	}
	run.AddPlan(stack)
	run.AddAffected(stack.Name, func() view.Takers { return b.takersIn(ctx, stack.Namespace) })
	run.AddGateComparisons(stack, b.gateReader(ctx))
}

// GateReader returns what view.Run.AddGateComparisons reads with, for a caller that does not use AddPlan.
func (c *Client) GateReader(ctx context.Context) view.GateReader { return c.newBatch().gateReader(ctx) }

func (b *batch) gateReader(ctx context.Context) view.GateReader {
	return view.GateReader{
		Stack: func(name view.StackName) (*v1.Stack, error) { return b.stack(ctx, name) },
		Run:   func(stack view.StackName, run string) (*view.Run, error) { return b.run(ctx, stack, run) },
	}
}

// PendingPlan describes one of the Stack's pending plans, with all that AddPlan adds. It reads the plan's logbook only if that is needed.
func (s StackReader) PendingPlan(ctx context.Context, stack *v1.Stack, plan *v1.Plan) view.Plan {
	described := view.PlanOf(stack, plan)
	changesOutputs := plan.Changes[protocol.OpOutputs] > 0
	if !changesOutputs && !view.HasGateComparisons(stack, plan) {
		return described
	}
	run, _ := s.Run(ctx, plan.Run) // Without the logbook, the result says that the affected Stacks are unknown.
	s.AddPlan(ctx, run, stack)
	if run == nil || run.Plan == nil {
		described.Affected.Unknown = changesOutputs
		return described
	}
	return *run.Plan
}

// PlanOfStack is a pending plan, with the name of its Stack.
type PlanOfStack struct {
	Stack view.StackName
	Plan  *v1.Plan
}

// Shapes reads the logbooks of these plans, and returns what view.ShapeOnly makes of each, in the same order. A plan that cannot be read is
// marked as such, so the only error is that of a context which has ended.
func (c *Client) Shapes(ctx context.Context, plans []PlanOfStack) ([]view.Group, error) {
	var logbooks []client.ObjectKey
	for _, p := range plans {
		logbooks = append(logbooks, client.ObjectKey{Namespace: p.Stack.Namespace, Name: p.Plan.Run})
	}
	b := c.newBatch()
	b.preload(ctx, logbooks)
	var shapes []view.Group
	for _, p := range plans {
		run, err := b.run(ctx, p.Stack, p.Plan.Run)
		shapes = append(shapes, view.ShapeOnly(p.Stack, p.Plan, run, err))
	}
	return shapes, ctx.Err()
}

// Review reads the waiting plans of these Stacks, and groups them by shape. A plan that cannot be read is marked as such in the result,
// so the only error is that of a context which has ended.
func (c *Client) Review(ctx context.Context, stacks []*v1.Stack) (view.Review, error) {
	var logbooks []client.ObjectKey
	for _, stack := range stacks {
		if plan := view.WaitingPlan(stack); plan != nil {
			logbooks = append(logbooks, client.ObjectKey{Namespace: stack.Namespace, Name: plan.Run})
		}
	}
	b := c.newBatch()
	b.preload(ctx, logbooks)
	review := view.ReviewOf(stacks, func(stack *v1.Stack, plan *v1.Plan) (*view.Run, error) {
		run, err := b.run(ctx, view.NameOf(stack), plan.Run)
		b.addPlan(ctx, run, stack)
		return run, err
	})
	return review, ctx.Err()
}
