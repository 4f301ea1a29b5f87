package forge

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stackjob/stackjob/apis/v1"
	"github.com/stackjob/stackjob/internal/decide"
	"github.com/stackjob/stackjob/internal/forge"
	"github.com/stackjob/stackjob/internal/view"
)

// The methods in this file are for the Stack controller.

// OnChange sets the function to call when Observe has something new for a Stack. OnChange must be called before the manager starts.
func (c *Controller) OnChange(changed func(types.NamespacedName)) { c.findings.changed = changed }

// Forget drops what has been found for a Stack.
func (c *Controller) Forget(key types.NamespacedName) {
	c.findings.mu.Lock()
	defer c.findings.mu.Unlock()
	delete(c.findings.byStack, key)
}

// Observe returns what is known of a Stack's forge, and never waits for the forge. If a merge could approve a plan of the source's
// revision, it asks for a poll. The argument logbook is the ConfigMap of the Stack's current run, or nil.
func (c *Controller) Observe(ctx context.Context, stack *v1.Stack, source decide.Source, logbook *corev1.ConfigMap) (decide.Forge, error) {
	key := client.ObjectKeyFromObject(stack)
	if stack.Spec.Forge == nil || stack.Deleting() {
		c.Forget(key)
		return decide.Forge{}, nil
	}
	repository, err := forge.RepositoryOf(stack)
	if err != nil {
		return decide.Forge{Tried: true, UpToDate: true, Problem: err.Error()}, nil //nolint:nilerr // the Stack shows the error
	}
	found, isNewQuestion := c.findings.edit(key, func(found *finding) {
		if stack.Spec.ApprovesOnMerge() && source.Availability == decide.SourceKnown {
			found.asked = cmp.Or(source.Equivalent, source.Revision)
		}
	})
	if isNewQuestion {
		c.requestPass(repository.ID())
	}
	seen := decide.Forge{Tried: found.tried, Problem: found.problem, UpToDate: found.tried && found.asked == found.answered}
	if !stack.Spec.ApprovesOnMerge() || len(found.merged) == 0 {
		return seen, nil
	}
	own, err := c.ownPlanRun(ctx, stack, logbook)
	if err != nil {
		return seen, err
	}
	for _, pull := range found.merged {
		if pull.For != forge.RevisionsOf(stack) {
			// The Stack's revision has changed since the poll that found this merge, so another poll is coming. The Stack waits for
			// that poll, unless the forge is failing.
			seen.UpToDate = seen.UpToDate && found.problem != ""
			continue
		}
		if !pull.Seen && !pull.Deployed {
			continue
		}
		var shown *view.Run
		if pull.Plan != nil && own.Ended() {
			if shown, err = c.previews().Run(ctx, stack.Namespace, pull.Plan.Run); err != nil {
				return seen, err
			}
		}
		seen.Merged = append(seen.Merged, decide.Merged{
			Number: pull.Number, Plan: pull.Plan, Difference: forge.Difference(shown, own), Deployed: pull.Deployed,
		})
	}
	return seen, nil
}

// ownPlanRun returns the run that made the Stack's pending plan. If there is no pending plan, it returns the current run, which may have
// just made a plan that is not in the status yet.
func (c *Controller) ownPlanRun(ctx context.Context, stack *v1.Stack, current *corev1.ConfigMap) (*view.Run, error) {
	if plan := stack.Status.PendingPlan; plan != nil {
		return c.previews().Run(ctx, stack.Namespace, plan.Run)
	}
	if current == nil {
		return nil, nil
	}
	return new(view.RunOf(current)), nil
}
