package cluster

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/protocol"
	"github.com/stackjob/stackjob/internal/view"
)

// AddPlan is like view.Run.AddPlan, but also looks for the Stacks that a pending plan affects.
func (s StackReader) AddPlan(ctx context.Context, run *view.Run, stack *v1.Stack) {
	run.AddPlan(stack)
	run.AddAffected(s.Name, func() view.Takers {
		stacks, err := s.Client.Stacks(ctx, client.InNamespace(s.Namespace))
		if err != nil { // A person who may read only this Stack can still see its plan, which then says what is unknown.
			return nil
		}
		return view.TakersAmong(stacks)
	})
}

// PendingPlan describes one of the Stack's pending plans, with the Stacks that it affects.
func (s StackReader) PendingPlan(ctx context.Context, stack *v1.Stack, plan *v1.Plan) view.Plan {
	described := view.PlanOf(stack, plan)
	if plan.Changes[protocol.OpOutputs] == 0 {
		return described
	}
	run, _ := s.Run(ctx, plan.Run) // Without the logbook, the result says that the affected Stacks are unknown.
	s.AddPlan(ctx, run, stack)
	if run == nil || run.Plan == nil {
		described.Affected.Unknown = true
		return described
	}
	return *run.Plan
}
