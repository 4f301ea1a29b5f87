package actions

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/cluster"
	"github.com/stackjob/stackjob/internal/view"
)

// concurrentWrites is how many Stacks a Bulk patches at a time.
const concurrentWrites = 8

// Bulk is one action for many Stacks, which has passed its checks. It is bound to the Stacks and the plans that PrepareBulk saw.
type Bulk struct {
	// Review is set if the action approves or rejects plans. The caller must show it before it asks for the confirmation.
	Review *view.Review
	// Confirmation is the text that the person has to agree to before Apply. It is empty if the action needs no confirmation.
	Confirmation string

	client    *cluster.Client
	selection cluster.Selection
	parts     []part
}

// part is what a Bulk does to one Stack.
type part struct {
	stack  *v1.Stack
	action Action
	// plan is the id of the plan that the action decides, if it decides one.
	plan string
	// refusal is set if it is known beforehand that the Stack is left as it is.
	refusal error
}

// Progress says how far a Bulk has come with one Stack.
type Progress string

const (
	// Done means that the action has been carried out.
	Done Progress = "done"
	// NotDone means that the action was refused, by its own checks or by the API server, and has had no effect.
	NotDone Progress = "not-done"
	// Unknown means that the API server has not said whether it has made the write.
	Unknown Progress = "unknown"
)

// BulkResult says what a Bulk has done to one Stack.
type BulkResult struct {
	view.StackName
	Progress Progress
	// Plan is the id of the plan that was to be approved or rejected.
	Plan string
	// Result and Warning are set if the action is Done, and Err otherwise.
	Result  Result
	Warning string
	Err     error
}

// PrepareBulk works out what an action does to the selected Stacks, and changes nothing. The action's description must have InBulk.
func PrepareBulk(ctx context.Context, c *cluster.Client, selection cluster.Selection, action Action) (*Bulk, error) {
	stacks, err := c.Select(ctx, selection)
	if err != nil {
		return nil, err
	}
	bulk := &Bulk{client: c, selection: selection}
	if decision, decidesPlans := action.(planDecision); decidesPlans {
		if err := bulk.preparePlans(ctx, stacks, decision); err != nil {
			return nil, err
		}
		return bulk, nil
	}
	for _, stack := range stacks {
		bulk.parts = append(bulk.parts, part{stack: stack, action: action})
	}
	if selection.Namespace == metav1.NamespaceAll && selection.Labels.Empty() {
		bulk.Confirmation = fmt.Sprintf("This will %s every Stack in the cluster, %d in all.", action.Describe().Verb, len(stacks))
	}
	return bulk, nil
}

// Apply carries out the action for each Stack, and goes on if it fails for some. If it returns an error, it has changed nothing.
func (b *Bulk) Apply(ctx context.Context) ([]BulkResult, error) {
	// The person may have taken long to confirm, so each action is checked against its Stack as that is now.
	stacks, err := b.client.Matching(ctx, b.selection)
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	type identity struct {
		name view.StackName
		uid  types.UID
	}
	present := map[identity]*v1.Stack{}
	for _, stack := range stacks {
		present[identity{view.NameOf(stack), stack.UID}] = stack
	}

	var now []*v1.Stack
	for _, p := range b.parts {
		now = append(now, present[identity{view.NameOf(p.stack), p.stack.UID}])
	}
	return applyParts(ctx, b.client, b.parts, now), nil
}

// applyParts carries out each part for the Stack at the same position in now.
func applyParts(ctx context.Context, c *cluster.Client, parts []part, now []*v1.Stack) []BulkResult {
	results := make([]BulkResult, len(parts))
	var writes errgroup.Group
	writes.SetLimit(concurrentWrites)
	for i, p := range parts {
		writes.Go(func() error {
			results[i] = p.apply(ctx, c, now[i])
			return nil
		})
	}
	_ = writes.Wait() // Each error is in its result.
	return results
}

// apply carries out the part. The argument now is the Stack as it is now, or nil if it is no longer selected.
func (p part) apply(ctx context.Context, c *cluster.Client, now *v1.Stack) BulkResult {
	outcome := BulkResult{StackName: view.NameOf(p.stack), Plan: p.plan, Progress: NotDone}
	prepared, err := p.prepare(ctx, c, now)
	if err != nil {
		outcome.Err = err
		return outcome
	}
	result, err := prepared.Apply(ctx)
	if err != nil {
		outcome.Progress, outcome.Err = progressAfter(err), err
		return outcome
	}
	// The plan can have been replaced just before the write, which then names a plan that has gone, and so decides nothing.
	if err := p.checkPlan(result.Stack); err != nil {
		outcome.Err = err
		return outcome
	}
	outcome.Progress, outcome.Result, outcome.Warning = Done, result, prepared.Warning
	return outcome
}

func (p part) prepare(ctx context.Context, c *cluster.Client, now *v1.Stack) (*Prepared, error) {
	switch {
	case p.refusal != nil:
		return nil, p.refusal
	case ctx.Err() != nil:
		return nil, errors.New("the command was interrupted first")
	case now == nil:
		return nil, notApplicable("the Stack %s has been deleted meanwhile, or its labels have changed", p.stack.Name)
	}
	if err := p.checkPlan(now); err != nil {
		return nil, err
	}
	return Prepare(ctx, c, now, p.action)
}

// progressAfter says what is known of a write that has failed. After a timeout or a lost connection, it may have been made all the same.
func progressAfter(err error) Progress {
	if refused, answered := errors.AsType[*apierrors.StatusError](err); answered && refused.Status().Code < http.StatusInternalServerError {
		return NotDone
	}
	return Unknown
}
